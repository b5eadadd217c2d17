import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { isSame } from "../api/objects";
import { sentence } from "../ui/text";
import { Hint } from "./Hint";
import { LINES, type Schema, type Shape } from "./schema";
import { hintOf, textOf, valueIn } from "./text";

interface Props {
  label: string;
  schema: Schema;
  shape: Shape;
  required: boolean;
  disabled: boolean;
  value: unknown;
  /** What kcp has against the value. */
  fault: string;
  onChange: (value: unknown) => void;
}

/** A field that has one control. A text that is no value of its type stays in the control, and keeps the form from being sent. */
export function Scalar({ label, schema, shape, required, disabled, value, fault, onChange }: Props) {
  const id = useId();
  const field = useRef<HTMLDivElement>(null);
  const [typed, setTyped] = useState<{ text: string; value: unknown; error?: string }>();
  const { text, error = "" } = typed && isSame(typed.value, value) ? typed : { text: textOf(value, shape), error: undefined };
  useLayoutEffect(() => field.current?.querySelector<HTMLInputElement>("input, select, textarea")?.setCustomValidity(error));

  // A textarea stays one, or the focus would go while the user types.
  const tall = useRef(false);
  tall.current ||= shape === "yaml" || schema.format === LINES || text.includes("\n");

  const type = (text: string) => {
    try {
      const next = valueIn(text, shape, schema);
      setTyped({ text, value: next });
      onChange(next);
    } catch (problem) {
      setTyped({ text, value, error: sentence(problem) });
    }
  };
  const common = {
    id,
    disabled,
    value: text,
    "aria-required": required,
    "aria-invalid": Boolean(error || fault),
    "aria-describedby": `${id}-hint`,
  };
  const fallback = textOf(schema.default, shape);
  const onInput = (event: { currentTarget: { value: string } }) => type(event.currentTarget.value);
  const textual = { ...common, onInput, placeholder: fallback, spellcheck: false, autocapitalize: "none" } as const;

  const control = () => {
    const choices = shape === "boolean" ? [true, false, ...(schema.nullable ? [null] : [])] : schema.enum;
    if (choices) {
      return (
        <select {...common} onChange={onInput}>
          <option value="">{fallback ? `Default (${fallback})` : required ? "Choose one" : "Not set"}</option>
          {[...new Set([...choices.map((choice) => textOf(choice, shape)), text])].filter(Boolean).map((choice) => (
            <option key={choice} value={choice}>
              {choice}
            </option>
          ))}
        </select>
      );
    }
    // An input would drop the line breaks of a value that has them, and a textarea cannot hide a secret.
    const secret = schema.format === "password";
    if (secret && text.includes("\n")) {
      return (
        <div class="row">
          <input {...common} class="grow" readOnly value={`${text.trim().split("\n").length} lines, hidden`} />
          <button type="button" aria-label={`Clear ${label}`} onClick={() => type("")}>
            Clear
          </button>
        </div>
      );
    }
    if (tall.current && !secret) return <textarea {...textual} rows={3} />;
    // Several lines, such as a key in PEM, are pasted past the input.
    const onPaste = (event: ClipboardEvent) => {
      const pasted = event.clipboardData?.getData("text") ?? "";
      if (!pasted.trim().includes("\n")) return;
      event.preventDefault();
      type(pasted);
    };
    if (secret) return <input {...textual} onPaste={onPaste} type="password" autocomplete="new-password" />;
    return <input {...textual} onPaste={onPaste} autocomplete="off" />;
  };
  return (
    <div class="field" ref={field}>
      <label for={id}>{label}</label>
      {control()}
      <small id={`${id}-hint`}>
        {(error || fault) && <strong class="fault">{error || fault} </strong>}
        <Hint text={hintOf(schema, required && !fault)} about={label} /> {shape === "yaml" && "Write it in YAML."}
      </small>
    </div>
  );
}
