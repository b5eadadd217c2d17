// Between an instance's optionValues and the texts in its form.
import { parseDocument, stringify } from "yaml";
import { isFields } from "../api/objects";
import type { Option, OptionValue } from "./objects";

export interface Form {
  /** By option. An empty text leaves an option to its default, or to the Secret that it has. */
  texts: Record<string, string>;
  /** YAML for the values that are no options, by their dotted names. */
  other: string;
}

export const textOf = (value: unknown) => (typeof value === "string" ? value : stringify(value).trimEnd());

export function formOf(options: Option[], current: OptionValue[]): Form {
  const plain = current.filter(({ valueFrom }) => !valueFrom);
  const isDeclared = ({ name }: OptionValue) => options.some((option) => option.name === name);
  const other = plain.filter((value) => !isDeclared(value)).map(({ name, value }) => [name, value] as const);
  return {
    texts: Object.fromEntries(plain.filter(isDeclared).map(({ name, value }) => [name, textOf(value)])),
    other: other.length > 0 ? stringify(Object.fromEntries(other)) : "",
  };
}

/** An option may be named like a member of every object, such as constructor. */
export const textIn = ({ texts }: Form, name: string) => (Object.hasOwn(texts, name) ? (texts[name] ?? "") : "");

function readYaml(field: string, text: string): unknown {
  const document = parseDocument(text.replace(/^\uFEFF/, ""));
  if (document.errors[0]) throw new Error(`In ${field}: ${document.errors[0].message.replace(/:\n[^]*/, "")}`);
  return document.toJS();
}

function read({ name, type }: Option, text: string): unknown {
  switch (type) {
    case "bool":
      return text === "true";
    case "int":
      if (!/^[-+]?\d+$/.test(text.trim()) || !Number.isSafeInteger(Number(text)))
        throw new Error(`The option ${name} must be a whole number of up to 15 digits.`);
      return Number(text);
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

/** It throws, with the option and the fix, for a text that is not of its type. The texts of secret options come apart, for the named Secret. */
export function valuesOf(options: Option[], form: Form, current: OptionValue[], secret: string) {
  const secrets = new Map<string, string>();
  const values: OptionValue[] = [];
  for (const option of options) {
    const { name, type } = option;
    const text = textIn(form, name);
    if (text && type === "secret") {
      secrets.set(name, text);
      values.push({ name, valueFrom: { secret: { name: secret, key: name } } });
    } else if (text) values.push({ name, value: read(option, text) });
  }
  const other = readYaml("the other values", form.other) ?? {};
  if (!isFields(other)) throw new Error("The other values must be a map in YAML, such as {replicas: 2}.");
  for (const [name, value] of Object.entries(other)) {
    if (options.some((option) => option.name === name))
      throw new Error(`Set ${name} in its own field, not among the other values.`);
    values.push({ name, value });
  }
  // An empty field cannot show these two.
  const kept = current.filter(({ name, value, valueFrom }) => {
    const unseen = valueFrom !== undefined || (value === "" && options.some((option) => option.name === name));
    return unseen && !values.some((next) => next.name === name);
  });
  return { values: [...values, ...kept], secrets };
}

export function labelsOf(text: string): Record<string, string> {
  const pairs = text.split(/[\s,]+/).filter(Boolean);
  if (!pairs.every((pair) => /^[\w./-]+=[\w.-]*$/.test(pair))) throw new Error("Write the labels as stage=prod, region=eu.");
  return Object.fromEntries(pairs.map((pair) => pair.split("=") as [string, string]));
}
