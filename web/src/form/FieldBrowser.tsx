import { Fold } from "../ui/parts";
import { joined } from "../ui/text";
import { propertiesOf, typeName, valuesSchema, type Schema } from "./schema";
import { hintOf, textOf } from "./text";

/** The schema whose properties a field leads to, through any lists and maps. */
function innermost(schema: Schema): Schema {
  const inner = schema.items ?? valuesSchema(schema);
  return inner ? innermost(inner) : schema;
}

/** A kind's fields to read, as kubectl explain gives them. */
export function FieldBrowser({ schema, top }: { schema: Schema; top?: boolean }) {
  const fields = propertiesOf(schema).filter(([key]) => !top || !["apiVersion", "kind", "metadata"].includes(key));
  if (fields.length === 0) return <p class="muted">Its schema names no fields.</p>;
  return (
    <ul class="fields">
      {fields.map(([key, field]) => {
        const inner = innermost(field);
        const name = (
          <>
            <code>{key}</code> <span class="muted small">{typeName(field)}</span>
          </>
        );
        const about = (
          <p class="muted small">
            {hintOf(field, schema.required?.includes(key) ?? false)}
            {inner.enum &&
              ` It is ${joined(
                inner.enum.map((choice) => textOf(choice, "string")),
                "disjunction",
              )}.`}
          </p>
        );
        return (
          <li key={key}>
            {inner.properties ? (
              <Fold summary={name} open={top && key === "spec"}>
                {() => (
                  <>
                    {about}
                    <FieldBrowser schema={inner} />
                  </>
                )}
              </Fold>
            ) : (
              <>
                {name}
                {about}
              </>
            )}
          </li>
        );
      })}
    </ul>
  );
}
