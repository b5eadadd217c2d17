// YAML as kubectl and Helm read it: version 1.1, in which a date or a time is text. No whole number is rounded.
import { parseAllDocuments, parseDocument, stringify, type Document, type ScalarTag, type Tags } from "yaml";

const isJson = (tag: Tags[number]) =>
  typeof tag !== "string" && tag.format !== "TIME" && /:(map|seq|str|null|bool|int|float|merge)$/.test(tag.tag);

/** Works around the library, which takes texts such as . and e5 for numbers. */
const withDigit = (tag: Tags[number]) =>
  typeof tag !== "string" && tag.tag.endsWith(":float") && tag.test
    ? { ...tag, test: new RegExp(`(?=^[-+]?\\.?(\\d|inf|nan))${tag.test.source}`, "i") }
    : tag;

/** Go reads this form of YAML 1.2 too. */
const OCTAL: ScalarTag = {
  tag: "tag:yaml.org,2002:int",
  format: "OCT",
  default: true,
  test: /^0o[0-7]+$/,
  resolve: (text) => BigInt(text),
};

const READING = {
  version: "1.1",
  intAsBigInt: true,
  customTags: (tags: Tags) => [...tags.filter(isJson).map(withDigit), OCTAL],
} as const;
export const WRITING = { lineWidth: 0 };

const MAX_INT = 2n ** 63n - 1n;

/** It throws for a number that Kubernetes would round, or that JSON lacks. */
export function exact(value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${value} is no number that can be stored`);
  if (typeof value !== "bigint") return value;
  if (value > MAX_INT || value < -MAX_INT - 1n) throw new Error(`${value} is too large for a number; put it in quotes`);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

export const documentsIn = (text: string): Document.Parsed[] => parseAllDocuments(text, READING);

/** It throws what is wrong with the document's syntax, with the line. */
export function valueOf(document: Document): unknown {
  if (document.errors[0]) throw new Error(document.errors[0].message.replace(/:\n[^]*/, ""));
  return document.toJS({ reviver: (_, value) => exact(value) });
}

export const fromYaml = (text: string) => valueOf(parseDocument(text, READING));

/** Works around the library, which writes the text << as a merge key. With this in that tag's place, it puts it in quotes. */
const unmerged = (tag: Tags[number]): Tags[number] =>
  typeof tag !== "string" && tag.tag.endsWith(":merge") ? { ...tag, identify: () => false } : tag;

export const toYaml = (value: unknown) =>
  stringify(value, {
    version: "1.1",
    customTags: (tags) => [...tags.map(unmerged), OCTAL],
    aliasDuplicateObjects: false,
    ...WRITING,
  });
