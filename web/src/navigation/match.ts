import { sectionsOf } from "./sections";
import type { NavNode } from "./node";

export interface Match {
  node: NavNode;
  /** The nodes on the way, with that one last. */
  trail: NavNode[];
  parameters: Map<string, string>;
  /** The segments beyond it, for a page that has routes of its own. */
  rest: string[];
}

export function match(nodes: NavNode[], segments: string[]): Match | undefined {
  const trail: NavNode[] = [];
  const parameters = new Map<string, string>();
  for (const segment of segments) {
    const node = (trail.at(-1)?.children ?? nodes).find((node) => node.segment === segment || node.segment.startsWith(":"));
    if (!node) return undefined;
    if (node.segment.startsWith(":")) parameters.set(node.segment.slice(1), segment);
    trail.push(node);
    if (node.view.type === "marketplace" || (node.view.type === "frame" && node.luigi.virtualTree)) break;
  }
  const node = trail.at(-1);
  return node && { node, trail, parameters, rest: segments.slice(trail.length) };
}

/** The route of the topmost page among nodes. One that is hidden counts only if there is no other. */
export function firstPage(nodes: NavNode[], parent: string[]): string[] | undefined {
  const shown = sectionsOf(nodes).flatMap((section) => section.nodes);
  // A provider must not get to choose what a workspace opens with.
  const home = parent.length === 0 ? ["home", "marketplace"].flatMap((own) => nodes.filter(({ view }) => view.type === own)) : [];
  for (const node of [...home, ...shown, ...nodes.filter(({ hidden }) => hidden)]) {
    const path = [...parent, node.segment];
    if (node.segment.startsWith(":") || node.view.type === "external" || node.view.type === "link") continue;
    const found = node.view.type === "group" ? firstPage(node.children, path) : [...path, ...(node.start ?? [])];
    if (found) return found;
  }
  return undefined;
}
