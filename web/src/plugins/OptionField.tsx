import { useId } from "preact/hooks";
import type { Option, OptionValue } from "./objects";
import { textOf } from "./values";

interface Props {
  option: Option;
  /** What an installed plugin has for it. */
  current?: OptionValue;
  text: string;
  onInput: (text: string) => void;
}

const FORMS: Partial<Record<Option["type"], string>> = {
  int: "A whole number.",
  list: "A list, in YAML.",
  map: "A map, in YAML.",
  secret: "It is kept in a Secret.",
};

export function OptionField({ option, current, text, onInput }: Props) {
  const id = useId();
  const { name, type, description, regex } = option;
  const fallback = option.default === undefined ? undefined : textOf(option.default);
  const secret = current?.valueFrom?.secret.name;
  const required = Boolean(option.required) && fallback === undefined && !secret;
  const hint = [
    required && "Required.",
    description,
    secret ? `Leave it empty to keep the value in the Secret ${secret}.` : FORMS[type],
    regex && `It must match ${regex}`,
  ];
  const common = { id, required, value: text, "aria-describedby": `${id}-hint` };
  const typed = {
    ...common,
    placeholder: fallback,
    spellcheck: false,
    onInput: (event: { currentTarget: { value: string } }) => onInput(event.currentTarget.value),
  };
  const control = () => {
    if (type === "bool") {
      return (
        <select {...common} onChange={(event) => onInput(event.currentTarget.value)}>
          <option value="">{fallback ? `Default (${fallback})` : "Not set"}</option>
          <option>true</option>
          <option>false</option>
          {!option.required && <option>null</option>}
        </select>
      );
    }
    // An input would drop the line breaks of a value that has them, and a textarea cannot hide a secret.
    if (type === "secret" && text.includes("\n")) {
      return (
        <div class="row">
          <input {...common} class="grow" readOnly value={`${text.trim().split("\n").length} lines, hidden`} />
          <button type="button" aria-label={`Clear ${name}`} onClick={() => onInput("")}>
            Clear
          </button>
        </div>
      );
    }
    if (type !== "secret" && (type === "list" || type === "map" || option.allowRawText || text.includes("\n")))
      return <textarea {...typed} rows={3} autocapitalize="none" />;
    // Several lines, such as a key in PEM, are pasted past the input.
    const onPaste = (event: ClipboardEvent) => {
      const pasted = event.clipboardData?.getData("text") ?? "";
      if (!pasted.trim().includes("\n")) return;
      event.preventDefault();
      onInput(pasted);
    };
    if (type === "secret") return <input {...typed} onPaste={onPaste} type="password" autocomplete="new-password" />;
    return (
      <input
        {...typed}
        onPaste={onPaste}
        inputMode={type === "int" ? "numeric" : undefined}
        autocapitalize="none"
        autocomplete="off"
      />
    );
  };
  return (
    <div class="field">
      <label for={id} class="breakable">
        {name}
      </label>
      {control()}
      <small id={`${id}-hint`}>{hint.filter(Boolean).join(" ")}</small>
    </div>
  );
}
