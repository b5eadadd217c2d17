import { isFields, type Fields } from "../api/objects";
import type { View } from "./view";

export interface Category {
  id: string;
  label: string;
  icon: string;
  collapsible: boolean;
  order?: number;
}

export interface NavNode {
  /** It is unique among its siblings. One that starts with a colon is a parameter, and has no siblings. */
  segment: string;
  label: string;
  icon: string;
  hidden: boolean;
  order: number;
  category?: Category;
  view: View;
  /** Only a frame has one. */
  context?: Fields;
  /** Whether its entry stays the selected one on its children's pages, which then get none. */
  keepSelected?: boolean;
  /** The route within a virtual tree that its entry leads to. */
  start?: string[];
  /** The author's settings that Luigi gets. */
  luigi: Fields;
  /** The name of its ContentConfiguration, and of the export that this comes with. */
  source: string;
  contentFor: string;
  children: NavNode[];
}

/** Gives a list that has no children a route for each of its objects, such as /databases/orders. */
export function withObjectRoute(node: NavNode): NavNode {
  const { view } = node;
  if (view.type !== "resources" || view.name || node.children.length > 0) return node;
  return {
    ...node,
    children: [{ ...node, segment: ":name", hidden: true, keepSelected: undefined, luigi: {}, view: { ...view, name: "name" } }],
  };
}

export const everyNode = (nodes: NavNode[]): NavNode[] => nodes.flatMap((node) => [node, ...everyNode(node.children)]);

/** The resourceDefinition of the kind that a node is the page for, if it names one. */
export function definitionOf({ view, context }: NavNode): Fields | undefined {
  if (view.type === "resources") return view.definition;
  return isFields(context?.resourceDefinition) ? context.resourceDefinition : undefined;
}
