// What a column shows of one object.
import { base64Of, bytesOf } from "../api/base64";
import type { Served } from "../api/discovery";
import { toJson } from "../api/json";
import { asFields, asText } from "../api/objects";
import { columnsOf, valuesAt, type Column } from "./definition";
import type { Subject } from "./subject";

export function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).join(", ");
  const { type, status } = asFields(value);
  if (asText(type) && asText(status)) return `${asText(type)}: ${asText(status)}`;
  return typeof value === "string" ? value : value === null || value === undefined ? "" : toJson(value);
}

function decoded(base64: string): string {
  try {
    return new TextDecoder().decode(bytesOf(base64));
  } catch {
    return base64;
  }
}

const TRANSFORMS = new Map<string, (text: string) => string>([
  ["decode", decoded],
  ["encode", (text) => base64Of(new TextEncoder().encode(text))],
  ["uppercase", (text) => text.toUpperCase()],
  ["lowercase", (text) => text.toLowerCase()],
  ["capitalize", (text) => text.charAt(0).toUpperCase() + text.slice(1)],
]);

export function textIn(object: unknown, { path, key, transforms }: Column): string {
  const selected = valuesAt(object, path);
  const values = key ? selected.map(asFields).flatMap((fields) => (Object.hasOwn(fields, key) ? [fields[key]] : [])) : selected;
  return values.map((value) => transforms.reduce((text, name) => TRANSFORMS.get(name)?.(text) ?? text, textOf(value))).join(", ");
}

export const isSecret = ({ apiVersion, kind }: Served) => apiVersion === "v1" && kind === "Secret";

/** Of a Secret, only these are sure to hold none of its values. kubectl keeps a copy of them in an annotation. */
const HARMLESS = /^(type|immutable|metadata\.(uid|creationTimestamp|resourceVersion|labels(\.[\w-]+)?))$/;

/** Whether a column's value is hidden until the user asks for it. */
export const isMasked = (served: Served, { displayAs, path }: Column) =>
  displayAs === "secret" || (isSecret(served) && !HARMLESS.test(path));

/** Whether an object of the kind may hold a value that is masked somewhere. */
export const hasSecrets = ({ served, definition }: Subject) =>
  isSecret(served) ||
  [...columnsOf(definition, "listView"), ...columnsOf(definition, "detailView")].some((column) => isMasked(served, column));
