// Where a kind's schema and examples come from.
import { groupOf, openApiUrl, type Served } from "../api/discovery";
import { call, unlessAbsent } from "../api/http";
import { asFields, asList, asText, isFields, type Fields } from "../api/objects";
import type { Schema } from "../form/schema";
import { examplesOf, qualified, schemasOf, type Entry, type Example } from "../marketplace/entry";

/** Puts each schema in the place of its references. One that refers to itself is left open there. */
function inlined(schema: unknown, all: Fields, above: string[] = []): unknown {
  if (!isFields(schema)) return schema;
  const { $ref, allOf, properties, items, additionalProperties, ...own } = schema;
  const name = asText($ref ?? asFields(asList(allOf)[0]).$ref).replace("#/components/schemas/", "");
  if (name) return above.includes(name) ? own : { ...asFields(inlined(all[name], all, [...above, name])), ...own };
  const inner = (part: unknown) => inlined(part, all, above);
  return {
    ...own,
    items: inner(items),
    additionalProperties: inner(additionalProperties),
    properties: isFields(properties)
      ? Object.fromEntries(Object.entries(properties).map(([key, part]) => [key, inner(part)]))
      : undefined,
  };
}

async function fromOpenApi(workspace: string, served: Served): Promise<Schema | undefined> {
  const all = asFields((await call<{ components?: Fields }>(openApiUrl(workspace, served))).components?.schemas);
  const isKind = (schema: unknown) =>
    asList(asFields(schema)["x-kubernetes-group-version-kind"])
      .map(asFields)
      .some(({ group, kind }) => group === groupOf(served) && kind === served.kind);
  return inlined(Object.values(all).find(isKind), all) as Schema | undefined;
}

export interface Sources {
  schema?: Schema;
  examples: Example[];
}

/** The marketplace has the schema of an offered kind by itself, while kcp's OpenAPI document has all of a group's. */
export async function sourcesOf(workspace: string, served: Served, installed: Entry[]): Promise<Sources> {
  const kind = { group: groupOf(served), resource: served.plural };
  const entry = installed.find(({ spec }) => spec.kinds?.some((other) => qualified(other) === qualified(kind)));
  const [versions, examples = []] = entry
    ? await Promise.all([schemasOf(workspace, entry, kind).catch(unlessAbsent), examplesOf(workspace, entry).catch(unlessAbsent)])
    : [];
  const offered = versions?.find(({ name }) => served.apiVersion.endsWith(`/${name}`))?.schema;
  return {
    schema: offered ?? (await fromOpenApi(workspace, served).catch(unlessAbsent)),
    examples: examples.filter(({ object }) => object.apiVersion === served.apiVersion && object.kind === served.kind),
  };
}
