// What the user may do, as kcp says. All that is on the screen is asked about again every few seconds, so that it follows a change of role.
import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { call, hasCode, PATIENCE, portalApi } from "./http";

export interface Action {
  verb: string;
  group?: string;
  resource: string;
  subresource?: string;
  namespace?: string;
}

const INTERVAL = 10_000;
/** The server takes this many at a time. */
const BATCH = 200;

/** Why the server has not answered the last time, if it has not. As this is asked regularly, it tells of an outage. */
export const outage = signal<unknown>();

const answers = signal(new Map<string, boolean>());
/** By each action as JSON, how many components want to know. */
const wanted = new Map<string, number>();
let fresh: string[] = [];
let polling = false;

async function ask(workspace: string, keys: string[]) {
  for (let i = 0; i < keys.length; i += BATCH) {
    const batch = keys.slice(i, i + BATCH);
    const request = { method: "POST", body: `[${batch.join()}]`, patience: PATIENCE } as const;
    const allowed = await call<boolean[]>(portalApi(workspace, "/rights"), request);
    const known = answers.value;
    const next = batch.map((key, j) => [key, allowed[j] === true] as const);
    if (next.some(([key, answer]) => known.get(key) !== answer)) answers.value = new Map([...known, ...next]);
  }
}

/** Without an answer, each right stays as kcp last said, or unknown, until the next poll. */
function refresh(workspace: string, keys: string[]) {
  if (keys.length === 0) return;
  ask(workspace, keys).then(
    () => (outage.value = undefined),
    // A login that is refused is no outage, and each page says so itself.
    (error: unknown) => (outage.value = hasCode(error, 401) ? undefined : error),
  );
}

function want(workspace: string, keys: string[]) {
  if (fresh.length === 0) setTimeout(() => refresh(workspace, [...new Set(fresh.splice(0))]));
  fresh = fresh.concat(keys.filter((key) => !wanted.has(key)));
  for (const key of keys) wanted.set(key, (wanted.get(key) ?? 0) + 1);
  if (!polling) {
    polling = true;
    const poll = () => !document.hidden && refresh(workspace, [...wanted.keys()]);
    setInterval(poll, INTERVAL);
    document.addEventListener("visibilitychange", poll);
  }
  return () => {
    for (const key of keys) {
      const left = (wanted.get(key) ?? 1) - 1;
      if (left > 0) wanted.set(key, left);
      else wanted.delete(key);
    }
  };
}

const keyOf = ({ verb, group, resource, subresource, namespace }: Action) =>
  JSON.stringify({ verb, group, resource, subresource, namespace: namespace || undefined });

/** Returns a function that says whether one of the actions is allowed, or undefined until kcp has said. A page is in one workspace for all its life. */
export function useRights(workspace: string, actions: Action[]): (action: Action) => boolean | undefined {
  const keys = [...new Set(actions.map(keyOf))];
  useEffect(() => want(workspace, keys), [keys.join()]);
  const known = answers.value;
  return (action) => known.get(keyOf(action));
}

export const useMay = (workspace: string, action: Action | undefined) => {
  const may = useRights(workspace, action ? [action] : []);
  return action && may(action);
};
