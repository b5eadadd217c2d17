import { Document, parseAllDocuments } from "yaml";
import type { Served } from "../api/discovery";
import { asFields, asList, asText, type Fields } from "../api/objects";
import { fieldsOf } from "./definition";

export const MAX_DOCUMENTS = 100;

/** One object to create. Its text is the user's own, so that kcp reads it just as kubectl would. */
export interface Manifest {
  name: string;
  namespace: string;
  text: string;
}

/** A start for the user, with the fields that the provider's form would ask for. */
export function template(served: Served, definition: Fields, namespace: string): string {
  const document = new Document({
    apiVersion: served.apiVersion,
    kind: served.kind,
    metadata: { name: "example", ...(served.namespaced && { namespace }) },
  });
  for (const { property, values, required } of fieldsOf(definition, "createView")) {
    const path = asText(property).split(".");
    if (required !== true || path[0] === "metadata" || !path.every(Boolean)) continue;
    try {
      document.setIn(path, asList(values)[0] ?? "");
    } catch {
      // An earlier field has taken its parent.
    }
  }
  return document.toString();
}

/** Splits YAML or JSON into its objects. It throws, with the line and the fix, unless each is of the served kind. */
export function readManifests(input: string, served: Served, namespace: string): Manifest[] {
  const text = input.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const manifests: Manifest[] = [];
  const lines = new Map<string, number>();
  for (const document of parseAllDocuments(text)) {
    if (document.errors[0]) throw new Error(document.errors[0].message.replace(/:\n[^]*/, ""));
    const value: unknown = document.toJS();
    if (value === null) continue;
    const line = text.slice(0, document.contents?.range[0]).split("\n").length;
    const wrong = (what: string) => new Error(`The object at line ${line} ${what}.`);

    const { apiVersion, kind, metadata } = asFields(value);
    if (apiVersion !== served.apiVersion || kind !== served.kind)
      throw wrong(`must have apiVersion ${served.apiVersion} and kind ${served.kind}`);
    const { name, generateName, resourceVersion, namespace: own = namespace } = asFields(metadata);
    if (!asText(name) && !asText(generateName)) throw wrong("needs metadata.name, as text");
    if (served.namespaced && !asText(own)) throw wrong("needs metadata.namespace as text, or none");
    // A dry run notices neither of these.
    if (resourceVersion) throw wrong("has metadata.resourceVersion, which a new object must not; delete that line");
    const key = `${served.namespaced ? asText(own) : ""}/${asText(name)}`;
    const earlier = asText(name) && lines.get(key);
    if (earlier) throw wrong(`has the same metadata.name as the one at line ${earlier}; rename one of them`);
    lines.set(key, line);
    manifests.push({
      name: asText(name) || `${asText(generateName)}…`,
      namespace: served.namespaced ? asText(own) : "",
      text: text.slice(document.range[0], document.range[2]),
    });
  }
  if (manifests.length === 0) throw new Error("There is no object here to create.");
  if (manifests.length > MAX_DOCUMENTS)
    throw new Error(`These are ${manifests.length} objects; create up to ${MAX_DOCUMENTS} at a time.`);
  return manifests;
}
