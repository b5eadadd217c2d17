import { api, call, hasCode, list } from "../api/http";
import { asList, asText, type KubeObject } from "../api/objects";
import type { Session } from "../auth/session";

const MAX_RECENT = 6;
/** How many workspaces at a time are asked whether they let the user in. */
export const MAX_CANDIDATES = 50;

const NAME = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
export const isWorkspace = (text: string) => new RegExp(`^${NAME}(:${NAME})*$`).test(text);

export const workspaceHref = (workspace: string) => `/workspaces/${workspace}`;
export const nameOf = (workspace: string) => workspace.slice(workspace.lastIndexOf(":") + 1);

/** It may be any text. */
export const workspaceInAddress = () =>
  /^\/workspaces\/(.*?)\/*$/.exec(location.pathname)?.[1]?.replace(/%3A/gi, ":") || undefined;

export function recent({ user }: Session): string[] {
  try {
    return asList(JSON.parse(localStorage.getItem(`souk.recent.${user}`) ?? "[]")).map(asText);
  } catch {
    return [];
  }
}

export function remember(session: Session, workspace: string) {
  localStorage.setItem(
    `souk.recent.${session.user}`,
    JSON.stringify([...new Set([workspace, ...recent(session)])].slice(0, MAX_RECENT)),
  );
}

/** Fails unless the user may enter. */
export const enter = (workspace: string) => call(api("kcp", workspace, "/apis"));

export interface Found {
  paths: string[];
  /** Why there may be more. A refusal is an answer, and so no such reason. */
  error?: unknown;
}

const none = (error: unknown): Found => ({ paths: [], error: hasCode(error, 400, 401, 403, 404) ? undefined : error });

export const merged = (all: Found[]): Found => ({
  paths: [...new Set(all.flatMap(({ paths }) => paths))],
  error: all.find(({ error }) => error !== undefined)?.error,
});

const doors = new Map<string, Promise<Found>>();

/** Returns those that kcp lets the user enter. It asks about each once for each opening of the switcher. */
export async function enterable(workspaces: string[]): Promise<Found> {
  const tryDoor = (workspace: string) => {
    const known = doors.get(workspace) ?? enter(workspace).then(() => ({ paths: [workspace] }), none);
    doors.set(workspace, known);
    return known;
  };
  return merged(await Promise.all(workspaces.map(tryDoor)));
}

export const forgetDoors = () => doors.clear();

export const childrenUrl = (workspace: string) => api("kcp", workspace, "/apis/tenancy.kcp.io/v1alpha1/workspaces");

/** A user who may not list them has none to choose from. */
export function childrenOf(workspace: string): Promise<Found> {
  const pathOf = ({ metadata }: KubeObject) => (metadata.deletionTimestamp ? [] : `${workspace}:${metadata.name}`);
  return list<KubeObject>(childrenUrl(workspace)).then(({ items }) => ({ paths: items.flatMap(pathOf) }), none);
}

/** A group's name may have its identity provider's prefix, as in oidc:acme or /acme. */
export const namesIn = (groups: string[]) =>
  groups.filter((group) => !group.startsWith("system:")).map((group) => group.replace(/^.*[:/]/, "").toLowerCase());

/**
 * kcp cannot say where a user is a member, so these are the likely places: where they have been,
 * what lies above the current workspace, and the organizations that they can list or that their groups are named after.
 */
export async function candidates(session: Session, current = ""): Promise<Found> {
  const { organizations, groups, workspace } = session;
  const above = current.split(":").map((_, i, names) => names.slice(0, i).join(":"));
  const guessed = [
    ...recent(session),
    workspace,
    ...above.filter((path) => path.startsWith(`${organizations}:`)),
    ...namesIn(groups).map((name) => `${organizations}:${name}`),
  ];
  return merged([{ paths: guessed.filter(isWorkspace) }, await childrenOf(organizations)]);
}

/** The candidates that a text may mean, best first. It may be a whole path, or one that starts at an organization. */
export function matching(known: string[], text: string, { organizations }: Pick<Session, "organizations">): string[] {
  const typed = text.trim().toLowerCase();
  const named = [typed.includes(":") ? typed : "", `${organizations}:${typed}`].filter(isWorkspace);
  const found = known.filter((path) => path.includes(typed));
  return [...new Set([...found.filter((path) => `:${path}`.endsWith(`:${typed}`)), ...named, ...found])];
}
