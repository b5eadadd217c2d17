import type { NavNode } from "./node";

const isParameter = (node: NavNode) => node.segment.startsWith(":");

/**
 * Sorts the nodes of one level, and gives each a route of its own. Luigi would let a parameter hide all its
 * siblings, and one provider could so empty the navigation; here the parameter goes instead.
 */
export function settle(nodes: NavNode[], isRoot: boolean, drop: (node: NavNode, reason: string) => void): NavNode[] {
  const fixed = nodes.filter((node) => !isParameter(node));
  const parameters = nodes.filter(isParameter);
  const kept = isRoot || fixed.length > 0 ? fixed : parameters.splice(0, 1);
  for (const node of parameters) drop(node, "a parameter must be the only child of its node");

  // The portal's own pages keep their routes, whatever a provider calls its own.
  const isOwn = (node: NavNode) => Number(node.view.type === node.segment && node.view.type !== "group");
  const taken = new Set<string>();
  const named = kept
    .toSorted((a, b) => isOwn(b) - isOwn(a))
    .map((node) => {
      let { segment } = node;
      for (let n = 2; taken.has(segment); n++) segment = `${node.segment}-${n}`;
      taken.add(segment);
      return { ...node, segment };
    });
  return named.sort((a, b) => a.order - b.order || a.label.localeCompare(b.label, "en"));
}
