// Between an instance's optionValues and the texts in its form.
import { parseDocument, stringify } from "yaml";
import { isFields } from "../api/objects";
import type { Option, OptionValue } from "./objects";

export interface Form {
  /** By option. An empty text leaves an option to its default, or to the Secret that it has. */
  texts: Record<string, string>;
  /** YAML for the values that are no options, by their dotted names. */
  other: string;
  /** The names whose value from a Secret is to go. */
  dropped: string[];
}

/** In any field, this removes a default, as it does in Helm. */
const NULL = "null";
const MAX_INT = 2n ** 63n - 1n;

export const textOf = (value: unknown) => (typeof value === "string" ? value : stringify(value ?? null).trimEnd());

export function formOf(options: Option[], current: OptionValue[]): Form {
  const plain = current.filter(({ valueFrom }) => !valueFrom);
  const isDeclared = ({ name }: OptionValue) => options.some((option) => option.name === name);
  const other = plain.filter((value) => !isDeclared(value)).map(({ name, value }) => [name, value ?? null] as const);
  return {
    texts: Object.fromEntries(plain.filter(isDeclared).map(({ name, value }) => [name, textOf(value)])),
    other: other.length > 0 ? stringify(Object.fromEntries(other)) : "",
    dropped: [],
  };
}

/** An option may be named like a member of every object, such as constructor. */
export const textIn = ({ texts }: Form, name: string) => (Object.hasOwn(texts, name) ? (texts[name] ?? "") : "");

/** Kubernetes would round a whole number of more than 64 bits. */
function exact(field: string, value: unknown): unknown {
  if (typeof value !== "bigint") return value;
  if (value > MAX_INT || value < -MAX_INT - 1n)
    throw new Error(`In ${field}: ${value} is too large for a number; give it as text.`);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function readYaml(field: string, text: string): unknown {
  const document = parseDocument(text.replace(/^\uFEFF/, ""), { intAsBigInt: true });
  if (document.errors[0]) throw new Error(`In ${field}: ${document.errors[0].message.replace(/:\n[^]*/, "")}`);
  return document.toJS({ reviver: (_, value) => exact(field, value) });
}

function read({ name, type }: Option, text: string): unknown {
  if (text === NULL) return null;
  switch (type) {
    case "bool":
      return text === "true";
    case "int":
      if (!/^[-+]?\d+$/.test(text.trim())) throw new Error(`The option ${name} must be a whole number.`);
      return exact(name, BigInt(text.trim()));
    case "list":
    case "map": {
      const value = readYaml(name, text);
      if (type === "list" ? Array.isArray(value) : isFields(value)) return value;
      throw new Error(`The option ${name} must be a ${type} in YAML, such as ${type === "list" ? "[a, b]" : "{key: value}"}.`);
    }
    default:
      return text;
  }
}

function otherValues(options: Option[], text: string): OptionValue[] {
  const other = readYaml("the other values", text) ?? {};
  if (!isFields(other)) throw new Error("The other values must be a map in YAML, such as {replicas: 2}.");
  return Object.entries(other).map(([name, value]) => {
    if (options.some((option) => option.name === name))
      throw new Error(`Set ${name} in its own field, not among the other values.`);
    return { name, value };
  });
}

/**
 * It throws, with the option and the fix, for a text that is not of its type. A field that is untouched keeps its very value.
 * The texts of secret options come apart, for the named Secret.
 */
export function valuesOf(options: Option[], form: Form, current: OptionValue[], secret: string) {
  const opened = formOf(options, current);
  const secrets = new Map<string, string>();
  const values: OptionValue[] = [];
  for (const option of options) {
    const { name, type } = option;
    const text = textIn(form, name);
    if (text && type === "secret" && text !== NULL) {
      secrets.set(name, text);
      values.push({ name, valueFrom: { secret: { name: secret, key: name } } });
    } else if (text === textIn(opened, name)) {
      const kept = current.find((value) => value.name === name && !value.valueFrom);
      if (kept) values.push(kept);
    } else if (text) values.push({ name, value: read(option, text) });
  }
  const isOther = ({ name, valueFrom }: OptionValue) => !valueFrom && !options.some((option) => option.name === name);
  values.push(...(form.other === opened.other ? current.filter(isOther) : otherValues(options, form.other)));
  const stays = ({ name, valueFrom }: OptionValue) =>
    valueFrom && !form.dropped.includes(name) && !values.some((next) => next.name === name);
  return { values: [...values, ...current.filter(stays)], secrets };
}

export function labelsOf(text: string): Record<string, string> {
  const pairs = text.split(/[\s,]+/).filter(Boolean);
  if (!pairs.every((pair) => /^[\w./-]+=[\w.-]*$/.test(pair))) throw new Error("Write the labels as stage=prod, region=eu.");
  return Object.fromEntries(pairs.map((pair) => pair.split("=") as [string, string]));
}
