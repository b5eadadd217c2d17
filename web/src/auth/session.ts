import { call, hasCode, KEY, post, sessionKey } from "../api/http";

export interface Session {
  user: string;
  groups: string[];
  /** Where the user asked to start, or empty. */
  workspace: string;
  /** The workspace whose children are organizations. */
  organizations: string;
  tokenOrigins: string[];
  /** The GraphQL gateway's, or empty. */
  gatewayURL: string;
  /** In base64. It encrypts the user's drafts, and is the same at each of their sign-ins. */
  draftKey: string;
}

export interface Methods {
  token: boolean;
  oidc: boolean;
  askOrganization: boolean;
  needOrganization: boolean;
  /** Why it is not known whether there is single sign-on. */
  problem?: string;
}

const FLOW = "souk.flow";
const RETURN = "souk.return";

/** Gives null for a visitor who is not signed in. */
export async function readSession(): Promise<Session | null> {
  if (!sessionKey()) return null;
  try {
    return await call<Session>("/api/session");
  } catch (error) {
    if (hasCode(error, 401)) return null;
    throw error;
  }
}

/** The page that the visitor came for, if it is in a workspace. */
const wanted = () => (location.pathname.startsWith("/workspaces/") ? location.pathname + location.hash : "");

/** The page loads anew after a sign-in, so that nothing of another user's stays in it. */
async function signIn(method: string, body: object, destination: string): Promise<never> {
  const { key } = await post<{ key: string }>(`/auth/${method}`, body);
  localStorage.setItem(KEY, key);
  history.replaceState(null, "", destination || "/");
  location.reload();
  return new Promise(() => undefined);
}

export function signInWithToken(token: string, workspace: string) {
  return signIn("token", { token, workspace }, wanted().startsWith(`/workspaces/${workspace}#`) ? wanted() : "");
}

export async function startOIDC(organization: string) {
  const { url, flow } = await post<{ url: string; flow: object }>("/auth/oidc/start", { organization });
  sessionStorage.setItem(FLOW, JSON.stringify(flow));
  sessionStorage.setItem(RETURN, wanted());
  location.assign(url);
}

/** Completes a sign-in that this page's address is part of, and first takes its secret out of the history. */
export async function finishSignIn(): Promise<void> {
  const { pathname, search, hash } = location;
  if (pathname === "/auth/callback") {
    const flow: unknown = JSON.parse(sessionStorage.getItem(FLOW) ?? "{}");
    sessionStorage.removeItem(FLOW);
    history.replaceState(null, "", "/");
    await signIn("oidc/finish", { flow, query: search }, sessionStorage.getItem(RETURN) ?? "");
  } else if (pathname === "/sign-in") {
    history.replaceState(null, "", "/");
    if (hash) await signIn("link", { code: hash.slice(1) }, "");
  }
}

export async function signOut() {
  await call("/api/session", { method: "DELETE" }).catch((error: unknown) => {
    if (!hasCode(error, 401)) throw error;
  });
  localStorage.removeItem(KEY);
  location.assign("/");
}

/** All tabs share one session, so each follows another's sign-in or sign-out. */
export function followOtherTabs() {
  addEventListener("storage", ({ key }) => {
    if (key === KEY) location.reload();
  });
}
