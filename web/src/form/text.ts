// Between a field's value and the text in its control.
import { isFields } from "../api/objects";
import { exact, fromYaml, toYaml } from "../api/yaml";
import type { Schema, Shape } from "./schema";

export function textOf(value: unknown, shape: Shape): string {
  if (value === undefined) return "";
  return typeof value === "string" && shape !== "yaml" ? value : toYaml(value).trimEnd();
}

const WHOLE = /^\s*[-+]?\d+\s*$/;

/** An empty text is no value. It throws, with the fix, for a text that is not of the shape. */
export function valueIn(text: string, shape: Shape, { nullable, type }: Schema): unknown {
  if (text === "") return undefined;
  if (text === "null" && nullable) return null;
  if (shape === "string") return text;
  if (shape === "boolean") return text === "true";
  if (shape === "yaml") {
    const value = fromYaml(text);
    if (type === "array" && !Array.isArray(value)) throw new Error("it must be a list in YAML, such as [a, b]");
    if (type === "object" && !isFields(value)) throw new Error("it must be a map in YAML, such as {key: value}");
    return value;
  }
  if (WHOLE.test(text)) return exact(BigInt(text.trim()));
  if (shape === "intOrString") return text;
  if (shape === "number" && text.trim() && Number.isFinite(Number(text))) return Number(text);
  throw new Error(shape === "number" ? "it must be a number, such as 1.5" : "it must be a whole number");
}

/** What a field's schema says, for the line below it. */
export function hintOf(schema: Schema, required: boolean): string {
  const { description, minimum, maximum, pattern } = schema;
  const bounds = [minimum !== undefined && `at least ${minimum}`, maximum !== undefined && `at most ${maximum}`].filter(Boolean);
  return [
    required && "Required.",
    description?.trim().replace(/[^.!?:]$/, "$&."),
    bounds.length > 0 && `It is ${bounds.join(", and ")}.`,
    schema.default !== undefined && typeof schema.default !== "object" && `The default is ${textOf(schema.default, "string")}.`,
    pattern && pattern.length < 60 && `It must match ${pattern}`,
  ]
    .filter(Boolean)
    .join(" ");
}
