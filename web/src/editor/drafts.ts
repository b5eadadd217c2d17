// A draft is kept in the browser, encrypted with a key that only its user's sessions are given.
import { base64Of, bytesOf } from "../api/base64";
import { parseJson, toJson } from "../api/json";
import type { KubeObject } from "../api/objects";
import type { Session } from "../auth/session";

export interface Draft {
  text: string;
  /** The object that an edit has started from. */
  base?: KubeObject;
}

/** These go with the page. */
const recent = new Map<string, Draft>();

const keyOf = ({ draftKey }: Session) =>
  crypto.subtle.importKey("raw", bytesOf(draftKey), "AES-GCM", false, ["encrypt", "decrypt"]);
const itemOf = ({ user }: Session, url: string) => `souk.draft.${user}.${url}`;

export async function readDraft(session: Session, url: string): Promise<Draft | undefined> {
  const [iv, sealed] = localStorage.getItem(itemOf(session, url))?.split(".") ?? [];
  if (recent.has(url) || !iv || !sealed) return recent.get(url);
  try {
    const plain = await crypto.subtle.decrypt({ name: "AES-GCM", iv: bytesOf(iv) }, await keyOf(session), bytesOf(sealed));
    return parseJson(new TextDecoder().decode(plain)) as Draft;
  } catch {
    // It is from before the platform was installed anew.
    return undefined;
  }
}

/** Returns whether the draft would outlast the page. One that may hold a secret does not. */
export async function keepDraft(session: Session, url: string, draft: Draft, secret: boolean): Promise<boolean> {
  recent.set(url, draft);
  try {
    if (!secret) {
      const iv = crypto.getRandomValues(new Uint8Array(12));
      const sealed = await crypto.subtle.encrypt(
        { name: "AES-GCM", iv },
        await keyOf(session),
        new TextEncoder().encode(toJson(draft)),
      );
      if (recent.get(url) === draft)
        localStorage.setItem(itemOf(session, url), `${base64Of(iv)}.${base64Of(new Uint8Array(sealed))}`);
      return true;
    }
  } catch {
    // The browser's storage is full.
  }
  localStorage.removeItem(itemOf(session, url));
  return false;
}

export function discardDraft(session: Session, url: string) {
  recent.delete(url);
  localStorage.removeItem(itemOf(session, url));
}
