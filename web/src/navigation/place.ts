/** The entity type of organizations, and that of all other workspaces. */
export const ORGANIZATION = "main";
export const ACCOUNT = "main.core_platform-mesh_io_account";

export const ACCOUNT_PARAMETER = /:(core_platform-mesh_io_)?accountId\b/g;

/** Where, and for whom, a navigation is built. */
export interface Place {
  entity: string;
  /** How far below its organization the workspace is. */
  depth: number;
  /** The portal's own. */
  origin: string;
  locales: readonly string[];
  /** What every page is told. No content can override it. */
  context: Record<string, unknown>;
}

export function placeOf(
  workspace: string,
  { organizations, user, gatewayURL }: { organizations: string; user: string; gatewayURL: string },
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
      // It is there also without a gateway, as a page sends its token to this URL, and no content must be able to set one.
      portalContext: gatewayURL ? { crdGatewayApiUrl: `${gatewayURL}/${workspace}/graphql` } : {},
    },
  };
}
