import { asFields, asText, type Fields } from "../api/objects";
import type { Category, NavNode } from "./node";

/** A category and its nodes, or a run of nodes that have none. */
export interface Section {
  category?: Category;
  nodes: NavNode[];
}

const DEFAULT_ORDER = 999;

const givenOrder = ({ order, dxpOrder }: Fields) => [order, dxpOrder].find((value) => typeof value === "number");

export const orderOf = (node: Fields) => givenOrder(node) ?? DEFAULT_ORDER;

/** A category that is only a name refers to one that another node describes, or else is its own label. */
export function categoryOf(written: unknown): Category | undefined {
  const fields = asFields(written);
  const id = asText(written) || asText(fields.id) || asText(fields.label);
  if (!id) return undefined;
  const collapsible = (fields.collapsible ?? fields.collapsable) === true;
  return { id, label: asText(fields.label), icon: asText(fields.icon), collapsible, order: givenOrder(fields) };
}

/** Groups sorted nodes. A category stands at its own order, or else at its first node's. */
export function sectionsOf(nodes: NavNode[]): Section[] {
  const parts = new Map<string | NavNode, Section & { order: number }>();
  for (const node of nodes.filter(({ hidden }) => !hidden)) {
    const key = node.category?.id ?? node;
    const part = parts.get(key) ?? { nodes: [], order: node.order };
    if (node.category && !part.category?.label) part.category = node.category;
    part.nodes.push(node);
    parts.set(key, part);
  }
  const sections: Section[] = [];
  for (const { category, nodes } of [...parts.values()].sort(
    (a, b) => (a.category?.order ?? a.order) - (b.category?.order ?? b.order),
  )) {
    const last = sections.at(-1);
    if (category) sections.push({ category: { ...category, label: category.label || category.id }, nodes });
    else if (last && !last.category) last.nodes.push(...nodes);
    else sections.push({ nodes });
  }
  return sections;
}
