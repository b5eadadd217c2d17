// Between an instance's optionValues and its form.
import { asFields, valueAt, type Fields } from "../api/objects";
import { LINES, type Schema } from "../form/schema";
import type { Option, OptionValue } from "./objects";

export interface Values {
  /** By name. One that is absent keeps its default, or the Secret that it has. As in Helm, null removes a default. */
  options?: Fields;
  /** The values that are no options, by their dotted names. */
  other?: Fields | null;
  /** The names whose value from a Secret is to go. */
  dropped: string[];
}

const TYPES = { string: "string", secret: "string", bool: "boolean", int: "integer", list: "array", map: "object" } as const;

/** The secret is the one that an instance has for the option. */
export function schemaOf(
  { type, description = "", regex, allowRawText, required, default: fallback }: Option,
  secret?: string,
): Schema {
  const kept = secret
    ? `Leave it empty to keep the value in the Secret ${secret}.`
    : type === "secret"
      ? "It is kept in a Secret."
      : "";
  return {
    type: TYPES[type],
    format: type === "secret" ? "password" : allowRawText ? LINES : undefined,
    description: `${description} ${kept}`.trim(),
    default: fallback,
    pattern: regex,
    nullable: type !== "bool" || !required,
  };
}

export function formOf(options: Option[], current: OptionValue[]): Values {
  const plain = current.filter(({ valueFrom }) => !valueFrom).map(({ name, value }) => [name, value ?? null] as const);
  const other = plain.filter(([name]) => !options.some((option) => option.name === name));
  return {
    options: Object.fromEntries(plain.filter((value) => !other.includes(value))),
    other: other.length > 0 ? Object.fromEntries(other) : undefined,
    dropped: [],
  };
}

/** The texts of secret options come apart, for the named Secret. */
export function valuesOf(options: Option[], form: Values, current: OptionValue[], secret: string) {
  const secrets = new Map<string, string>();
  const values = options.flatMap(({ name, type }): OptionValue[] => {
    const value = valueAt(form.options, [name]);
    if (type !== "secret" || typeof value !== "string") return value === undefined ? [] : [{ name, value }];
    secrets.set(name, value);
    return [{ name, valueFrom: { secret: { name: secret, key: name } } }];
  });
  for (const [name, value] of Object.entries(asFields(form.other))) {
    if (options.some((option) => option.name === name))
      throw new Error(`Set ${name} in its own field, not among the other values.`);
    values.push({ name, value });
  }
  const stays = ({ name, valueFrom }: OptionValue) =>
    valueFrom && !form.dropped.includes(name) && !values.some((next) => next.name === name);
  return { values: [...values, ...current.filter(stays)], secrets };
}

export function labelsOf(text: string): Record<string, string> {
  const pairs = text.split(/[\s,]+/).filter(Boolean);
  if (!pairs.every((pair) => /^[\w./-]+=[\w.-]*$/.test(pair))) throw new Error("Write the labels as stage=prod, region=eu.");
  return Object.fromEntries(pairs.map((pair) => pair.split("=") as [string, string]));
}
