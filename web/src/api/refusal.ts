// What kcp finds wrong with an object, by field and in plain words.
import { ApiError } from "./http";
import { isFields, valueAt, type Path } from "./objects";

export interface Fault {
  /** It is empty for the object as a whole. */
  path: Path;
  /** A phrase that follows the field's name, or for the whole a sentence. */
  text: string;
}

const ENDS = "and must start and end with a letter or a digit";

const PLAIN: [RegExp, string][] = [
  [/^Required value$|^Required value: name or generateName.*/, "is required"],
  [/^Required value: /, "is required: "],
  [/.*RFC 1123 subdomain.*/s, `may have only lower-case letters, digits, hyphens and dots, ${ENDS}`],
  [/.*(RFC 1123|DNS-1035) label.*/s, `may have only lower-case letters, digits and hyphens, ${ENDS}`],
  [/ \((e\.g\. |regex used for validation).*/s, ""],
  [/^Unsupported value: .*: supported values: /s, "must be one of "],
  [/^Invalid value: .* in body (should|must) /s, "must "],
  [/^Invalid value: ("(\\.|[^"\\])*"|[^:"]*): /, ""],
  [/^must be of type integer.*/, "must be a whole number"],
  [/^must be of type string.*/, "must be text; put it in quotes"],
  [/^must be of type boolean.*/, "must be true or false"],
  [/^must be of type array.*/, "must be a list"],
  [/^must be of type object.*/, "must be a map of fields"],
  [/ chars long$/, " characters long"],
  [/^(Too long|Too many(: \d+)?|Forbidden): /, ""],
];

export const plainly = (message: string) => PLAIN.reduce((text, [pattern, plain]) => text.replace(pattern, plain), message);

/** Finds a field as kcp names it, such as spec.ports[0].name. A key may itself have dots. */
export function pathIn(value: unknown, field: string): Path {
  if (!field) return [];
  const own = isFields(value) ? Object.keys(value).sort((a, b) => b.length - a.length) : [];
  const known = own.find((key) => field === key || field.startsWith(`${key}.`) || field.startsWith(`${key}[`));
  const [taken = field, inBrackets] = known ? [known] : (/^\[([^\]]*)\]|^[^.[]+/.exec(field) ?? []);
  const key = Array.isArray(value) && inBrackets ? Number(inBrackets) : (inBrackets ?? taken);
  return [key, ...pathIn(valueAt(value, [key]), field.slice(taken.length).replace(/^\./, ""))];
}

/** Returns none if the error is not about the object's fields. */
export function faultsIn(error: unknown, object: unknown): Fault[] {
  if (!(error instanceof ApiError)) return [];
  const unknown = [...error.message.matchAll(/unknown field "([^"]+)"/g)].map(([, field = ""]) => ({
    path: pathIn(object, field),
    text: "is no field of this kind; check its spelling and indentation",
  }));
  const invalid = error.causes
    .filter(({ message }) => message && !message.includes("some validation rules were not checked"))
    .map(({ field = "", message = "" }) => ({ path: pathIn(object, field === "<nil>" ? "" : field), text: plainly(message) }));
  return [...unknown, ...(error.code === 422 ? invalid : [])];
}

/** For a form that has no place for an error at each field. It names a field by its last key. */
export function inPlainWords(error: unknown): never {
  const faults = faultsIn(error, {}).map(({ path, text }) => (path.length > 0 ? `The ${path.at(-1) ?? ""} ${text}` : text));
  throw faults.length > 0 ? new Error([...new Set(faults)].join(". ")) : error;
}
