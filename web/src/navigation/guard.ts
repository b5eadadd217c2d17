// Which right each of the portal's own pages takes. A provider's page does its own checks.
import { asText } from "../api/objects";
import type { Action } from "../api/rights";
import { MARKETPLACE_GROUP, type Kind } from "../marketplace/entry";
import { RBAC } from "../members/roles";
import { isFor, wantedBy } from "../resources/definition";
import { everyNode, type NavNode } from "./node";

export interface Guard {
  /** The workspace's API groups, and the kinds that it has installed. */
  groups: string[];
  kinds: Kind[];
  /** The chosen one, or empty. */
  namespace: string;
}

/** What the user must be allowed, for a node to have an entry. */
function neededBy({ view, hidden }: NavNode, { groups, kinds, namespace }: Guard): Action[] {
  if (hidden) return [];
  if (view.type === "members") return [{ verb: "list", group: RBAC, resource: "clusterrolebindings" }];
  if (view.type === "offerings") return [{ verb: "list", group: MARKETPLACE_GROUP, resource: "offerings" }];
  if (view.type !== "resources") return [];
  const { definition } = view;
  const { group, resource, scope } = kinds.find((kind) => isFor(definition, kind)) ?? {
    group: ["", ...groups].find(wantedBy(definition).isGroup),
    resource: (asText(definition.plural) || asText(definition.entityCollection)).toLowerCase(),
    scope: asText(definition.scope),
  };
  // A right in all namespaces is one in this too.
  return resource ? [{ verb: "list", group, resource, namespace: scope === "Cluster" ? "" : namespace || "default" }] : [];
}

export const actionsFor = (nodes: NavNode[], guard: Guard) => everyNode(nodes).flatMap((node) => neededBy(node, guard));

/** Its route stays, and says why it is refused. */
export function hideRefused(nodes: NavNode[], guard: Guard, may: (action: Action) => boolean | undefined): NavNode[] {
  return nodes.map((node) => ({
    ...node,
    hidden: node.hidden || !neededBy(node, guard).every(may),
    children: hideRefused(node.children, guard, may),
  }));
}
