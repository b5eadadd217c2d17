/** The entity type of organizations, and that of all other workspaces. */
export const ORGANIZATION = "main";
export const ACCOUNT = "main.core_platform-mesh_io_account";

/** Where, and for whom, a navigation is built. */
export interface Place {
  entity: string;
  /** How far below its organization the workspace is. */
  depth: number;
  /** The portal's own. */
  origin: string;
  locales: readonly string[];
  /** What every page is told. No content can override it. */
  context: Record<string, string>;
}

export function placeOf(
  workspace: string,
  { organizations, user }: { organizations: string; user: string },
  origin: string,
  locales: readonly string[],
): Place {
  const inside = workspace.startsWith(`${organizations}:`);
  const [organization = "", ...accounts] = inside ? workspace.slice(organizations.length + 1).split(":") : ["", workspace];
  const accountId = accounts.at(-1)?.replace(/.*:/, "") ?? "";
  return {
    entity: accounts.length > 0 ? ACCOUNT : ORGANIZATION,
    depth: accounts.length,
    origin,
    locales,
    context: {
      kcpPath: workspace,
      organization,
      accountPath: inside ? accounts.join(":") : "",
      accountId,
      "core_platform-mesh_io_accountId": accountId,
      userId: user,
      portalBaseUrl: origin,
    },
  };
}
