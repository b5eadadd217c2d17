/** What every Kubernetes object has. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: {
    name: string;
    namespace?: string;
    uid?: string;
    resourceVersion?: string;
    creationTimestamp?: string;
    deletionTimestamp?: string;
    finalizers?: string[];
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
}

export interface KubeList<T> {
  metadata: { resourceVersion?: string; continue?: string };
  items: T[] | null;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

/** Fields are those of JSON that nobody has checked. */
export type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields => typeof value === "object" && value !== null && !Array.isArray(value);

// Each of these gives an empty value for one of another type.
export const asFields = (value: unknown): Fields => (isFields(value) ? value : {});
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const asText = (value: unknown): string => (typeof value === "string" ? value : "");

/** The keys and indexes that lead to a value. */
export type Path = (string | number)[];

/** It reads only an object's own keys. */
export const valueAt = (value: unknown, path: Path): unknown =>
  path.reduce(
    (parent, key) => (typeof parent === "object" && parent && Object.hasOwn(parent, key) ? (parent as Fields)[key] : undefined),
    value,
  );

/** Returns a copy that has a value at a path, or for undefined none. */
export function withValue(parent: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const inner = withValue(valueAt(parent, [key]), rest, value);
  if (typeof key === "number") return asList(parent).toSpliced(key, 1, ...(inner === undefined ? [] : [inner]));
  return Object.fromEntries(Object.entries({ ...asFields(parent), [key]: inner }).filter(([, kept]) => kept !== undefined));
}

/** Compares JSON, whatever the order of its keys. */
export function isSame(a: unknown, b: unknown): boolean {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, i) => isSame(item, b[i]));
  if (!isFields(a) || !isFields(b)) return a === b;
  return Object.keys({ ...a, ...b }).every((key) => isSame(valueAt(a, [key]), valueAt(b, [key])));
}

export const pathText = (path: Path) =>
  path.map((key, i) => (typeof key === "number" ? `[${key}]` : i > 0 ? `.${key}` : key)).join("");
