import type { Fields } from "../api/objects";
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
  /** The author's settings that Luigi gets. */
  luigi: Fields;
  /** The name of its ContentConfiguration, and of the export that this comes with. */
  source: string;
  contentFor: string;
  children: NavNode[];
}
