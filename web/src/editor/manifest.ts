// The text that is edited. The form and the YAML editor both change it, and nothing else.
import { isCollection, isNode, isScalar, type Document } from "yaml";
import type { Served } from "../api/discovery";
import { asFields, asText, isSame, valueAt, withValue, type Fields, type Path } from "../api/objects";
import { documentsIn, toYaml, valueOf, WRITING } from "../api/yaml";

export const MAX_DOCUMENTS = 100;
/** The portal passes on no more in one request. */
export const MAX_TEXT = 3 << 20;

/** One object of the text. */
export interface Manifest {
  name: string;
  namespace: string;
  object: Fields;
  /** The line of a field, or of the nearest above it that is there. */
  lineOf: (path: Path) => number;
}

function parsed(text: string) {
  if (text.length > MAX_TEXT) throw new Error(`The text may have ${MAX_TEXT >> 20} MiB. Apply a larger one with kubectl.`);
  return documentsIn(text)
    .map((document) => ({ document, value: valueOf(document) }))
    .filter(({ value }) => value !== null);
}

function lineIn(text: string, document: Document, path: Path): number {
  const node = path.length > 0 ? document.getIn(path, true) : document.contents;
  if (isNode(node)) return text.slice(0, node.range?.[0]).split("\n").length;
  return path.length > 0 ? lineIn(text, document, path.slice(0, -1)) : 1;
}

/** Returns the one object that a form can show. It throws why there is none. */
export function soleObject(text: string): Fields {
  const all = parsed(text);
  if (all.length > 1) throw new Error(`The form shows one object, and the YAML has ${all.length}.`);
  return asFields(all[0]?.value);
}

function change(document: Document, path: Path, value: unknown) {
  for (const [i, key] of path.entries()) {
    const above = path.slice(0, i);
    const node = document.getIn(above, true);
    // What was written as {} or as nothing gets a line for each of its fields.
    if (isCollection(node) && node.items.length === 0) node.flow = false;
    if (isScalar(node) && node.value === null) {
      const commentBefore = [node.commentBefore, node.comment].filter(Boolean).join("\n");
      document.setIn(above, Object.assign(document.createNode(typeof key === "number" ? [] : {}), { commentBefore }));
    }
  }
  if (value === undefined) document.deleteIn(path);
  else document.setIn(path, typeof value === "object" ? document.createNode(value) : value);
}

/** Changes one field, and keeps the comments and the order of the rest. */
export function withField(text: string, path: Path, value: unknown): string {
  const [first] = parsed(text);
  const wanted = withValue(asFields(first?.value), path, value);
  try {
    if (first) change(first.document, path, value);
    const changed = first?.document.toString(WRITING) ?? "";
    if (isSame(soleObject(changed), wanted)) return changed;
  } catch {
    // The path leads through an alias.
  }
  return toYaml(wanted);
}

/** An object to start from, which may be a provider's example. It goes to the given namespace. */
export function template(served: Served, namespace: string, start: Fields = {}): string {
  const { apiVersion, kind, namespaced } = served;
  const metadata = { name: "", ...asFields(start.metadata), namespace: namespaced ? namespace : undefined };
  return toYaml(Object.assign({ apiVersion, kind, metadata }, start, { metadata }));
}

/** Splits YAML or JSON into its objects. It throws, with the line and the fix, unless each is of the served kind. */
export function readManifests(text: string, served: Served, namespace: string): Manifest[] {
  const all = parsed(text);
  if (all.length === 0) throw new Error("There is no object here.");
  if (all.length > MAX_DOCUMENTS) throw new Error(`These are ${all.length} objects; create up to ${MAX_DOCUMENTS} at a time.`);
  const lines = new Map<string, number>();
  return all.map(({ document, value }) => {
    const object = asFields(value);
    const lineOf = (path: Path) => lineIn(text, document, path);
    const wrong = (what: string) => new Error(`The object at line ${lineOf([])} ${what}.`);

    if (object.apiVersion !== served.apiVersion || object.kind !== served.kind)
      throw wrong(`must have apiVersion ${served.apiVersion} and kind ${served.kind}`);
    const { name = "", generateName, namespace: own = namespace } = asFields(object.metadata);
    if (typeof name !== "string") throw wrong("needs metadata.name as text; put it in quotes");
    if (served.namespaced && !asText(own)) throw wrong("needs metadata.namespace as text, or none");
    // A dry run notices neither of these.
    if (valueAt(object, ["metadata", "resourceVersion"])) throw wrong("has metadata.resourceVersion; delete that line");
    const key = `${served.namespaced ? asText(own) : ""}/${name}`;
    const earlier = name && lines.get(key);
    if (earlier) throw wrong(`has the same metadata.name as the one at line ${earlier}; rename one of them`);
    lines.set(key, lineOf([]));
    const prefix = asText(generateName) && `${asText(generateName)}…`;
    return { name: name || prefix, namespace: served.namespaced ? asText(own) : "", object, lineOf };
  });
}
