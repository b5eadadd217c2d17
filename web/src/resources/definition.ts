// A resourceDefinition has two dialects: group, plural and kind; or the GraphQL gateway's apiGroup, entity and entityCollection.
import { jsonpath, type JSONValue } from "json-p3";
import type { Wanted } from "../api/discovery";
import { asFields, asList, asText, valueAt, type Fields } from "../api/objects";

/** A value to show of each object. */
export interface Column {
  label: string;
  path: string;
  /** Such as link, boolIcon or secret. */
  displayAs: string;
  /** The one key to show of what the path selects, if any. */
  key: string;
  /** What to do to its value, such as decode. */
  transforms: string[];
  copyable: boolean;
}

const MAX_COLUMNS = 24;

/** The gateway's name for a group. */
const underscored = (group: string) => group.replace(/\W/g, "_");

export const kindOf = (definition: Fields) => asText(definition.kind) || asText(definition.entity) || asText(definition.plural);

export function wantedBy(definition: Fields): Wanted {
  const group = underscored(asText(definition.group) || asText(definition.apiGroup));
  const [kind, plural] = [asText(definition.kind) || asText(definition.entity), asText(definition.plural).toLowerCase()];
  return {
    isGroup: (name) => underscored(name) === group || (name === "" && group === "core"),
    isResource: (resource) => (kind ? resource.kind.toLowerCase() === kind.toLowerCase() : resource.name === plural),
    version: asText(definition.version),
  };
}

/** Whether a definition is that of a kind. */
export function isFor(
  definition: Fields,
  { group = "", resource, kind = "" }: { group?: string; resource: string; kind?: string },
) {
  const { isGroup, isResource } = wantedBy(definition);
  return isGroup(group) && isResource({ name: resource, kind });
}

export const fieldsOf = (definition: Fields, view: "listView" | "detailView" | "createView") =>
  asList(asFields(asFields(definition.ui)[view]).fields).map(asFields);

/** Leaves out buttons, and what every list and page shows anyway. */
export function columnsOf(definition: Fields, view: "listView" | "detailView"): Column[] {
  return fieldsOf(definition, view)
    .map(({ label, property, jsonPathExpression, propertyField, uiSettings, labelDisplay }) => {
      const path = asText(jsonPathExpression) || asText(property) || asText(asList(property)[0]);
      const { key, transform } = asFields(propertyField);
      const settings = asFields(uiSettings);
      const displayAs = asText(settings.displayAs) || ((labelDisplay ?? settings.labelDisplay) ? "label" : "");
      return {
        label: asText(label) || asText(key) || path,
        path,
        displayAs,
        key: asText(key),
        transforms: asList(transform).map(asText),
        copyable: settings.withCopyButton === true,
      };
    })
    .filter(({ path }) => path && path !== "metadata.name" && path !== "metadata.namespace")
    .slice(0, MAX_COLUMNS);
}

/** What could keep a browser busy for good: descent, unions, functions, a second filter, and the root within one. */
const COSTLY = /\.\.|,|\w\s*\(|\?[^]*\?|[^]\$/;

/** All that a path selects. It is a list of keys with dots, or else JSONPath, with or without its $. */
export function valuesAt(object: unknown, path: string): unknown[] {
  if (/^[\w-]+(\.[\w-]+)*$/.test(path)) {
    const value = valueAt(object, path.split("."));
    return value === undefined ? [] : [value];
  }
  if (path.length > 256 || path.includes("\\") || COSTLY.test(path.replace(/'[^']*'|"[^"]*"/g, "''"))) return [];
  try {
    return jsonpath.query(path.startsWith("$") ? path : `$.${path.replace(/^\./, "")}`, object as JSONValue).values();
  } catch {
    return [];
  }
}

/** Gives undefined if neither the definition nor the object says how to tell. */
export function isReady(definition: Fields, object: unknown): boolean | undefined {
  const path = asText(asFields(definition.readyCondition).jsonPathExpression);
  const values = valuesAt(object, path || "status.conditions[?(@.type=='Ready')].status");
  if (!path && values.length === 0) return undefined;
  return values.some((value) => Boolean(value) && !/^(false|unknown)$/i.test(asText(value)));
}
