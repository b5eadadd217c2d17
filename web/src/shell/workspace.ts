import { api, call, list } from "../api/http";
import { asList, asText, type KubeObject } from "../api/objects";
import type { Session } from "../auth/session";

const MAX_RECENT = 6;
/** How many workspaces are asked whether they let the user in. */
const MAX_CANDIDATES = 40;

export const WORKSPACE_PATTERN = String.raw`[a-z0-9]([\-a-z0-9]*[a-z0-9])?(:[a-z0-9]([\-a-z0-9]*[a-z0-9])?)*`;
const isWorkspace = (text: string) => new RegExp(`^${WORKSPACE_PATTERN}$`).test(text);

export const workspaceHref = (workspace: string) => `/workspaces/${workspace}`;
export const nameOf = (workspace: string) => workspace.slice(workspace.lastIndexOf(":") + 1);

export function workspaceInAddress(): string | undefined {
  const path = /^\/workspaces\/([^/]+)$/.exec(location.pathname)?.[1]?.replace(/%3A/gi, ":");
  return path && isWorkspace(path) ? path : undefined;
}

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

/** A user who may not list them has none to choose from. */
export async function childrenOf(workspace: string): Promise<string[]> {
  const children = list<KubeObject>(api("kcp", workspace, "/apis/tenancy.kcp.io/v1alpha1/workspaces"));
  return children.then(
    ({ items }) =>
      items.filter(({ metadata }) => !metadata.deletionTimestamp).map(({ metadata }) => `${workspace}:${metadata.name}`),
    () => [],
  );
}

/**
 * kcp cannot say where a user is a member, so this tries the likely places: where they have been,
 * what lies above the current workspace, and the organizations that they can list or that their groups are named after.
 */
export async function likelyWorkspaces(session: Session, current = ""): Promise<string[]> {
  const { organizations, groups, workspace } = session;
  const above = current.split(":").map((_, i, names) => names.slice(0, i).join(":"));
  const candidates = new Set([
    ...recent(session),
    workspace,
    ...above.filter((path) => path.startsWith(`${organizations}:`)),
    ...groups.filter((group) => !group.includes(":")).map((group) => `${organizations}:${group}`),
    ...(await childrenOf(organizations)),
  ]);
  const tried = [...candidates].filter(isWorkspace).slice(0, MAX_CANDIDATES);
  const results = await Promise.allSettled(tried.map(enter));
  return tried.filter((_, i) => results[i]?.status === "fulfilled");
}
