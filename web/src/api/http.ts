import { signal } from "@preact/signals";
import { parseJson, toJson } from "./json";
import { asFields, asText, type KubeList } from "./objects";

/** A failed call. Its code is the HTTP status, or 0 if there was no answer. */
export class ApiError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

export const hasCode = (error: unknown, ...codes: number[]) => error instanceof ApiError && codes.includes(error.code);

/** The session's key, which the server wants beside its cookie. No other origin can read it. */
export const KEY = "souk.key";
export const sessionKey = () => localStorage.getItem(KEY) ?? "";

/** Set once the server has said that the session is over. */
export const sessionEnded = signal(false);

export interface Call {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** A string is sent as it is, and anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  keepalive?: boolean;
}

export async function call<T>(path: string, { body, headers, ...init }: Call = {}): Promise<T> {
  let response: Response, text: string;
  try {
    response = await fetch(path, {
      ...init,
      headers: { Accept: "application/json", "Content-Type": "application/json", "X-Souk-Key": sessionKey(), ...headers },
      body: typeof body === "string" || body === undefined ? body : toJson(body),
    });
    text = await response.text();
  } catch {
    throw new ApiError(0, "the portal does not answer; check your connection");
  }
  if (response.ok) return parseJson(text) as T;

  let status: unknown;
  try {
    status = JSON.parse(text);
  } catch {
    // A proxy on the way has answered.
  }
  const { message, reason } = asFields(status);
  if (reason === "SessionEnded") sessionEnded.value = true;
  throw new ApiError(response.status, asText(message) || `the server answered with status ${response.status}`);
}

export const post = <T>(path: string, body: unknown) => call<T>(path, { method: "POST", body });

/** Makes a call a JSON merge patch. */
export const MERGE = { method: "PATCH", headers: { "Content-Type": "application/merge-patch+json" } } as const;

const CONFLICT_TRIES = 5;

/** Repeats a change that reads an object and then writes it, as kcp's own controllers may write in between. */
export async function retryOnConflict<T>(change: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await change();
    } catch (error) {
      if (!hasCode(error, 409) || tries === CONFLICT_TRIES) throw error;
    }
  }
}

/** The URL of one of the platform's APIs in a workspace. */
export const api = (service: "kcp" | "marketplace" | "content", workspace: string, path: string) =>
  `/api/${service}/clusters/${encodeURIComponent(workspace)}${path}`;

/** The URL of something that the portal's server does in a workspace. */
export const portalApi = (workspace: string, path: string) => `/api/portal/workspaces/${encodeURIComponent(workspace)}${path}`;

export const withQuery = (path: string, query: Record<string, string>) =>
  `${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams(query).toString()}`;

interface Whole<T> {
  items: T[];
  version: string;
}

/** Reads every page of a list. */
export async function list<T>(path: string, options?: Call): Promise<Whole<T>> {
  const items: T[] = [];
  for (let next = ""; ;) {
    const page = await call<KubeList<T>>(withQuery(path, { limit: "500", ...(next && { continue: next }) }), options);
    for (const item of page.items ?? []) items.push(item);
    next = page.metadata.continue ?? "";
    if (!next) return { items, version: page.metadata.resourceVersion ?? "" };
  }
}

/** Opens one of the portal's WebSockets, and sends its first message. */
export function connect(path: string, hello: object): WebSocket {
  const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path);
  socket.binaryType = "arraybuffer";
  socket.addEventListener("open", () => socket.send(JSON.stringify({ ...hello, key: sessionKey() })));
  return socket;
}

/** Resolves after a time, or at once when the signal ends. */
export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, signal.aborted ? 0 : milliseconds);
    signal.addEventListener("abort", done);
  });
}
