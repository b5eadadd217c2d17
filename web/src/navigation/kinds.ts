// The pages that the portal makes itself, from what is installed.
import { qualified, titleOf, type Entry, type Kind } from "../marketplace/entry";
import { isFor } from "../resources/definition";
import { definitionOf, everyNode, withObjectRoute, type NavNode } from "./node";

/** After providers' own pages, and before the settings. */
const ORDER = 5000;

/** The plural with the kind's capitals, such as PluginPresets. */
export function labelOf({ kind = "", resource }: Kind): string {
  let shared = 0;
  while (shared < kind.length && kind.charAt(shared).toLowerCase() === resource.charAt(shared)) shared++;
  return kind.slice(0, shared) + resource.slice(shared);
}

/** Whether a node is the page for one of an export's kinds. Another provider's node is not. */
function isPageFor(node: NavNode, kind: Kind, exportName: string) {
  const definition = definitionOf(node);
  return definition !== undefined && isFor(definition, kind) && (!node.contentFor || node.contentFor === exportName);
}

/** Returns a node for each installed kind that none of the given ones is the page for. A blocked entry's objects are still there. */
export function kindNodes(given: NavNode[], installed: Entry[]): NavNode[] {
  const all = everyNode(given).filter(definitionOf);
  const taken = new Set(given.map(({ segment }) => segment));
  return installed.flatMap((entry) =>
    (entry.status?.phase === "Installed" || entry.status?.phase === "Blocked" ? (entry.spec.kinds ?? []) : [])
      .filter((kind) => !all.some((node) => isPageFor(node, kind, entry.spec.apiExport.metadata.name)))
      .map((kind) => {
        let segment = qualified(kind);
        while (taken.has(segment)) segment += "~";
        taken.add(segment);
        return withObjectRoute({
          segment,
          label: labelOf(kind),
          icon: "list",
          hidden: false,
          order: ORDER,
          // No category of a provider's has this ID by chance.
          category: { id: `souk:${entry.metadata.name}`, label: titleOf(entry), icon: "", collapsible: true },
          view: { type: "resources", definition: { group: kind.group, plural: kind.resource, kind: kind.kind } },
          luigi: {},
          source: entry.metadata.name,
          contentFor: entry.spec.apiExport.metadata.name,
          children: [],
        });
      }),
  );
}

/** The route of a kind's page, if it has one that needs no parameter. */
export function routeTo(nodes: NavNode[], kind: Kind, exportName: string): string[] | undefined {
  for (const node of nodes.filter(({ segment }) => !segment.startsWith(":"))) {
    const below = isPageFor(node, kind, exportName) ? [] : routeTo(node.children, kind, exportName);
    if (below) return [node.segment, ...below];
  }
  return undefined;
}
