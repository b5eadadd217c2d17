import { groupOf, type Served } from "../api/discovery";
import type { Fields } from "../api/objects";
import type { Action } from "../api/rights";

/** A kind in a workspace, and how its provider wants it shown. */
export interface Subject {
  workspace: string;
  served: Served;
  definition: Fields;
}

/** What the user must be allowed. It is undefined if the kind lacks the verb. */
export const actionOn = ({ served }: Subject, verb: string, namespace: string | undefined): Action | undefined =>
  served.verbs.includes(verb)
    ? { verb, group: groupOf(served), resource: served.plural, namespace: served.namespaced ? namespace : "" }
    : undefined;
