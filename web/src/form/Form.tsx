// The usual form libraries compile schemas with eval, which the content security policy forbids, and keep values as doubles,
// which rounds large integers. This form changes one field of the YAML at a time, and leaves validation to kcp's dry run.

// A form made from a schema. It changes one value at a time, so whatever it does not show stays as it is.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { asFields, asList, isSame, pathText, valueAt, type Path } from "../api/objects";
import type { Fault } from "../api/refusal";
import { Icon, IconButton } from "../ui/Icon";
import { Stepwise } from "../ui/parts";
import { joined, sentence } from "../ui/text";
import { Hint } from "./Hint";
import { Scalar } from "./Scalar";
import { blankOf, propertiesOf, propertyOf, shapeOf, valuesSchema, type Schema } from "./schema";
import { hintOf } from "./text";

/** What all the fields of one form share. */
export interface Form {
  value: unknown;
  /** Undefined removes the field. */
  set: (path: Path, value: unknown) => void;
  faults?: Fault[];
  /** Fields that are drawn elsewhere, or not at all. */
  omitted?: Path[];
  locked?: Path[];
}

interface Props {
  form: Form;
  schema: Schema;
  path: Path;
  label: string;
  required?: boolean;
  /** It is an item of a list or a map, which has its own button to remove it. */
  item?: boolean;
}

const STEP = 50;

const among = (paths: Path[] | undefined, path: Path) => paths?.some((other) => isSame(other, path)) ?? false;

const faultAt = ({ faults = [] }: Form, path: Path) =>
  faults
    .filter((fault) => isSame(fault.path, path))
    .map(({ text }) => sentence(/^(is|must|may) /.test(text) ? `it ${text}` : text))
    .join(" ");

export function FormField(props: Props) {
  const { form, schema, path, label, required = false, item } = props;
  const value = valueAt(form.value, path);
  const shape = shapeOf(schema, value);
  if (shape === "object" || shape === "map" || shape === "list") {
    const Content = { object: Properties, map: Entries, list: Items }[shape];
    const optional = !required && !item;
    const absent = value === undefined || value === null;
    const holdsMore = form.omitted?.some((other) => isSame(other.slice(0, path.length), path));
    const open = shape !== "object" || !optional || !absent || holdsMore;
    const fault = faultAt(form, path);
    return (
      <fieldset class="group">
        <legend>{label}</legend>
        <div class="row">
          <small class="grow">
            {fault && <strong class="fault">{fault} </strong>}
            <Hint text={hintOf(schema, required && shape !== "object")} about={label} />
          </small>
          {!open && <Add label={label} onClick={() => form.set(path, blankOf(schema))} />}
          {optional && !absent && !holdsMore && (
            <IconButton icon="delete" label={`Remove ${label}`} onClick={() => form.set(path, undefined)} />
          )}
        </div>
        {open && <Content {...props} />}
      </fieldset>
    );
  }
  // An item that is emptied stays, so that the control does not go while the user types.
  const emptied = item && value === "";
  return (
    <Scalar
      label={label}
      schema={schema}
      shape={emptied ? shapeOf(schema) : shape}
      required={required && schema.default === undefined}
      disabled={among(form.locked, path)}
      value={emptied ? undefined : value}
      fault={faultAt(form, path)}
      onChange={(next) => form.set(path, next === undefined && item ? "" : next)}
    />
  );
}

export function Properties({ form, schema, path }: Pick<Props, "form" | "schema" | "path">) {
  const shown = (key: string) => !among(form.omitted, [...path, key]);
  const others = Object.keys(asFields(valueAt(form.value, path))).filter((key) => !propertyOf(schema, key) && shown(key));
  return (
    <>
      {propertiesOf(schema)
        .filter(([key]) => shown(key))
        .map(([key, inner]) => (
          <FormField
            key={key}
            form={form}
            schema={inner}
            path={[...path, key]}
            label={inner.title ?? key}
            required={schema.required?.includes(key)}
          />
        ))}
      {others.length > 0 && (
        <small>It also has {joined(others.map((key) => pathText([...path, key])))}, which only the YAML shows.</small>
      )}
    </>
  );
}

const Add = ({ label, ...button }: { label: string; onClick: () => void; disabled?: boolean }) => (
  <button type="button" aria-label={`Add ${label}`} {...button}>
    <Icon name="add" /> Add
  </button>
);

function Rows({
  form,
  path,
  schema,
  rows,
  children,
}: Omit<Props, "label"> & { rows: [string | number, string][]; children: ComponentChildren }) {
  return (
    <>
      <Stepwise items={rows} step={STEP}>
        {(shown) =>
          shown.map(([key, label]) => (
            <div key={key} class="item">
              <FormField item form={form} schema={schema} path={[...path, key]} label={label} />
              <IconButton icon="delete" label={`Remove ${label}`} onClick={() => form.set([...path, key], undefined)} />
            </div>
          ))
        }
      </Stepwise>
      <div class="row">{children}</div>
    </>
  );
}

function Items({ form, schema: { items = {} }, path, label }: Props) {
  const list = asList(valueAt(form.value, path));
  return (
    <Rows form={form} path={path} schema={items} rows={list.map((_, i) => [i, `${label} ${i + 1}`])}>
      <Add label={`to ${label}`} onClick={() => form.set([...path, list.length], blankOf(items))} />
    </Rows>
  );
}

function Entries({ form, schema, path, label }: Props) {
  const [key, setKey] = useState("");
  const values = valuesSchema(schema) ?? {};
  const keys = Object.keys(asFields(valueAt(form.value, path)));
  const usable = key.trim() !== "" && !keys.includes(key.trim());
  const add = () => {
    if (usable) form.set([...path, key.trim()], blankOf(values));
    setKey("");
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  };
  return (
    <Rows form={form} path={path} schema={values} rows={keys.map((name) => [name, name])}>
      <input
        class="grow"
        aria-label={`New key of ${label}`}
        placeholder="New key"
        autocapitalize="none"
        value={key}
        onInput={(event) => setKey(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <Add label={`to ${label}`} disabled={!usable} onClick={add} />
    </Rows>
  );
}
