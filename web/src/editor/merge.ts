import { asFields, isFields, isSame, valueAt, withValue, type Fields, type Path } from "../api/objects";

/** kcp and the provider write these, so the editor leaves them out, and sends them back as they are. */
const MANAGED: Path[] = [
  ["status"],
  ...[
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
  ].map((key) => ["metadata", key]),
];

export const editable = (object: unknown) => asFields(MANAGED.reduce((rest, path) => withValue(rest, path, undefined), object));

export const withManaged = (edited: Fields, live: unknown) =>
  MANAGED.reduce<unknown>((whole, path) => withValue(whole, path, valueAt(whole, path) ?? valueAt(live, path)), edited);

/** A field that both sides have changed, in different ways. */
export interface Conflict {
  path: Path;
  mine: unknown;
  theirs: unknown;
}

/** Returns theirs with the changes that lead from base to mine. A list counts as one value. */
export function merge(
  base: unknown,
  mine: unknown,
  theirs: unknown,
  settle: (conflict: Conflict) => unknown,
  path: Path = [],
): unknown {
  if (isSame(base, mine)) return theirs;
  if (isSame(base, theirs) || isSame(mine, theirs)) return mine;
  if (!isFields(mine) || !isFields(theirs)) return settle({ path, mine, theirs });
  return Object.fromEntries(
    Object.keys({ ...theirs, ...mine })
      .map((key) => [key, merge(valueAt(base, [key]), valueAt(mine, [key]), valueAt(theirs, [key]), settle, [...path, key])])
      .filter(([, value]) => value !== undefined),
  ) as Fields;
}
