import { signal } from "@preact/signals";
import { parseJson, toJson } from "./json";
import { asFields, asList, asText, type KubeList } from "./objects";

/** A failed call. Its code is the HTTP status, or 0 if there was no answer. */
export class ApiError extends Error {
  constructor(
    readonly code: number,
    message: string,
    /** What kcp finds wrong with each field of an object. */
    readonly causes: { field?: string; message?: string }[] = [],
  ) {
    super(message);
  }
}

export const hasCode = (error: unknown, ...codes: number[]) => error instanceof ApiError && codes.includes(error.code);

/** Catches the failure to read what is not there, or not for this user to see. */
export function unlessAbsent(error: unknown): undefined {
  if (!hasCode(error, 403, 404)) throw error;
}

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
  /** How many milliseconds the answer may take to start. A change has no limit here, as giving up would not undo it. */
  patience?: number;
}

export const PATIENCE = 10_000;
/** For a reading that takes the server long, such as a count of all objects. The server has a limit of its own. */
export const PATIENT = { patience: 0 };

/** Nothing has come in time. */
export class Timeout extends ApiError {
  constructor() {
    super(0, "the server takes too long to answer");
  }
}

export async function call<T>(path: string, { body, headers, signal, patience, ...init }: Call = {}): Promise<T> {
  const late = new AbortController();
  const limit = patience ?? (init.method ? 0 : PATIENCE);
  const timer = limit ? setTimeout(() => late.abort(), limit) : undefined;
  let response: Response, text: string;
  try {
    response = await fetch(path, {
      ...init,
      signal: signal ? AbortSignal.any([signal, late.signal]) : late.signal,
      headers: { Accept: "application/json", "Content-Type": "application/json", "X-Souk-Key": sessionKey(), ...headers },
      body: typeof body === "string" || body === undefined ? body : toJson(body),
    }).finally(() => clearTimeout(timer));
    text = await response.text();
  } catch {
    throw late.signal.aborted ? new Timeout() : new ApiError(0, "the portal does not answer; check your connection");
  }
  if (response.ok) return parseJson(text) as T;

  let status: unknown;
  try {
    status = JSON.parse(text);
  } catch {
    // A proxy on the way has answered.
  }
  const { message, reason, details } = asFields(status);
  if (reason === "SessionEnded") sessionEnded.value = true;
  const causes = asList(asFields(details).causes).map(asFields);
  throw new ApiError(response.status, asText(message) || `the server answered with status ${response.status}`, causes);
}

export const post = <T>(path: string, body: unknown) => call<T>(path, { method: "POST", body });

/** Deletes that very object, and not a later one of its name. */
export const remove = <T>(path: string, uid: string | undefined) =>
  call<T>(path, { method: "DELETE", body: { apiVersion: "v1", kind: "DeleteOptions", preconditions: { uid } } });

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
export async function list<T>(
  path: string,
  options?: Call,
  itemsOf = (page: KubeList<T>) => page.items ?? [],
): Promise<Whole<T>> {
  const items: T[] = [];
  for (let next = ""; ;) {
    const page = await call<KubeList<T>>(withQuery(path, { limit: "500", ...(next && { continue: next }) }), options);
    for (const item of itemsOf(page)) items.push(item);
    next = page.metadata.continue ?? "";
    if (!next) return { items, version: page.metadata.resourceVersion ?? "" };
  }
}

/** The server sends something on each socket every 20 seconds. */
const SILENCE = 45_000;

/** Opens one of the portal's WebSockets, and sends its first message. One that falls silent closes, which a browser would not notice for minutes. */
export function connect(path: string, hello: object): WebSocket {
  const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path);
  socket.binaryType = "arraybuffer";
  socket.addEventListener("open", () => socket.send(JSON.stringify({ ...hello, key: sessionKey() })));
  const giveUp = () => {
    socket.close();
    socket.dispatchEvent(new CloseEvent("close", { code: 1006 }));
  };
  let timer = setTimeout(giveUp, PATIENCE);
  const heard = () => {
    clearTimeout(timer);
    timer = setTimeout(giveUp, SILENCE);
  };
  socket.addEventListener("open", heard);
  socket.addEventListener("message", heard);
  socket.addEventListener("close", () => clearTimeout(timer));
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
