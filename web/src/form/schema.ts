import { isFields, valueAt, type Fields, type Path } from "../api/objects";

/** The part of an OpenAPI schema that a form shows. */
export interface Schema {
  type?: string;
  format?: string;
  title?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  nullable?: boolean;
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  minimum?: number;
  maximum?: number;
  pattern?: string;
  "x-kubernetes-int-or-string"?: boolean;
}

/** The format of a text that may have several lines. */
export const LINES = "lines";

export const propertyOf = (schema: Schema, key: string) => valueAt(schema.properties, [key]) as Schema | undefined;

export const valuesSchema = ({ additionalProperties: values }: Schema) => (typeof values === "object" ? values : undefined);

export const schemaAt = (schema: Schema | undefined, path: Path) =>
  path.reduce((at, key) => at && (typeof key === "number" ? at.items : (propertyOf(at, key) ?? valuesSchema(at))), schema);

/** The required ones come first. */
export function propertiesOf(schema: Schema): [string, Schema][] {
  const rank = (key: string) => Number(!schema.required?.includes(key));
  return Object.entries(schema.properties ?? {}).sort(([a], [b]) => rank(a) - rank(b));
}

export type Shape = "object" | "map" | "list" | "string" | "integer" | "number" | "boolean" | "intOrString" | "yaml";

const isNumber = (value: unknown) => typeof value === "number" || typeof value === "bigint";

const FITS: Record<Shape, (value: unknown) => boolean> = {
  object: isFields,
  map: isFields,
  list: Array.isArray,
  string: (value) => typeof value === "string",
  integer: isNumber,
  number: isNumber,
  boolean: (value) => typeof value === "boolean",
  intOrString: (value) => isNumber(value) || typeof value === "string",
  yaml: () => true,
};

function declaredShape(schema: Schema): Shape {
  const { type } = schema;
  if (schema["x-kubernetes-int-or-string"]) return "intOrString";
  if (type === "string" || type === "integer" || type === "number" || type === "boolean") return type;
  if (type === "array") return schema.items ? "list" : "yaml";
  return schema.properties ? "object" : valuesSchema(schema) ? "map" : "yaml";
}

/** Which control a field gets. A value that does not fit its schema is shown as YAML, so that it is not lost. */
export function shapeOf(schema: Schema, value?: unknown): Shape {
  const shape = declaredShape(schema);
  return value === undefined || value === null || FITS[shape](value) ? shape : "yaml";
}

/** What a field or an item starts with when it is added. */
export function blankOf(schema: Schema): unknown {
  if (schema.default !== undefined) return schema.default;
  const blanks: Fields = { object: {}, array: [], integer: schema.minimum ?? 0, number: schema.minimum ?? 0, boolean: false };
  return schema.enum?.[0] ?? valueAt(blanks, [schema.type ?? ""]) ?? "";
}

export function typeName(schema: Schema): string {
  const inner = schema.items ?? valuesSchema(schema);
  if (inner) return `${schema.items ? "list" : "map"} of ${typeName(inner)}`;
  return schema["x-kubernetes-int-or-string"] ? "integer or string" : (schema.type ?? "any");
}

export const hasPassword = (schema: Schema | undefined): boolean =>
  schema !== undefined &&
  (schema.format === "password" ||
    [schema.items, valuesSchema(schema), ...Object.values(schema.properties ?? {})].some(hasPassword));
