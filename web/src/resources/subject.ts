import type { Served } from "../api/discovery";
import type { Fields } from "../api/objects";

/** A kind in a workspace, and how its provider wants it shown. */
export interface Subject {
  workspace: string;
  served: Served;
  definition: Fields;
}
