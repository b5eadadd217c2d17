import { discover, urlOf } from "../api/discovery";
import { asFields, asList, asText, isSame, valueAt, type Fields, type Path } from "../api/objects";
import { FormField, Properties, type Form } from "../form/Form";
import { schemaAt, type Schema } from "../form/schema";
import { isSecret } from "../resources/column";
import { fieldsOf, valuesAt, wantedBy } from "../resources/definition";
import type { Subject } from "../resources/subject";
import { namespacesUrl } from "../shell/NamespacePicker";
import { useLive, useLoad } from "../ui/hooks";
import { Fold } from "../ui/parts";

const NAME = ["metadata", "name"];
const NAMESPACE = ["metadata", "namespace"];
const TEXT: Schema = { type: "string" };
const TEXTS: Schema = { type: "object", additionalProperties: TEXT };

/** A field at the top of the form. */
interface Chosen {
  path: Path;
  label: string;
  schema: Schema;
  required: boolean;
  /** The objects to choose a value from, as a dynamicValuesDefinition. */
  source?: Fields;
}

/** The provider's createView, after the name and the namespace unless it has those itself. */
function chosenFields({ served, definition }: Subject, root: Schema): Chosen[] {
  const own = fieldsOf(definition, "createView").flatMap(({ property, label, values, required, dynamicValuesDefinition }) => {
    const path = asText(property).split(".");
    if (!path.every(Boolean)) return [];
    const schema = schemaAt(root, path) ?? TEXT;
    const bySchema = schemaAt(root, path.slice(0, -1))?.required?.includes(path.at(-1) ?? "") ?? false;
    return {
      path,
      label: asText(label) || asText(property),
      schema: asList(values).length > 0 ? { ...schema, enum: asList(values) } : schema,
      required: required === true || required === "true" || bySchema,
      source: asFields(dynamicValuesDefinition),
    };
  });
  const usual = [
    { path: NAME, label: "Name", schema: TEXT, required: true },
    ...(served.namespaced ? [{ path: NAMESPACE, label: "Namespace", schema: TEXT, required: true }] : []),
  ];
  return [...usual.filter(({ path }) => !own.some((field) => isSame(field.path, path))), ...own];
}

export function ObjectForm({
  subject,
  schema,
  form,
  editing,
}: {
  subject: Subject;
  schema: Schema;
  form: Form;
  editing: boolean;
}) {
  const root = { ...schema, required: [...(schema.required ?? []), "spec"] };
  const chosen = chosenFields(subject, root);
  const omitted = [["apiVersion"], ["kind"], ["metadata"], ["status"], ...chosen.map(({ path }) => path)];
  const whole = { ...form, locked: editing ? [NAME, NAMESPACE] : [] };
  return (
    <div class="panel stack">
      {chosen.map((field, i) => (
        <ChosenField key={i} workspace={subject.workspace} form={whole} field={field} />
      ))}
      <Properties form={{ ...whole, omitted }} schema={root} path={[]} />
      <Fold
        summary="Labels and annotations"
        open={form.faults?.some(({ path }) => path[1] === "labels" || path[1] === "annotations")}
      >
        {() =>
          ["labels", "annotations"].map((key) => (
            <FormField key={key} form={whole} schema={TEXTS} path={["metadata", key]} label={key} />
          ))
        }
      </Fold>
    </div>
  );
}

/** A user who may not list the choices types one. */
function ChosenField({
  workspace,
  form,
  field: { source = {}, schema, ...field },
}: {
  workspace: string;
  form: Form;
  field: Chosen;
}) {
  // The gateway's name for a list, such as example_com.Clusters, which may have a version in between.
  const operation = asText(source.operation).split(".");
  const wanted = wantedBy({
    apiGroup: operation.length > 1 && operation[0] !== "v1" ? operation[0] : "",
    plural: operation.at(-1),
  });
  const { value: served } = useLoad(async () => (source.operation ? discover(workspace, wanted) : undefined), [source.operation]);
  const namespace = asText(valueAt(form.value, NAMESPACE));
  const isNamespace = isSame(field.path, NAMESPACE) && !schema.enum;
  const { items } = useLive(isNamespace ? namespacesUrl(workspace) : served && urlOf(workspace, served, namespace));
  // Of a Secret, only its name can be a choice.
  const choices = items?.flatMap((item) =>
    valuesAt(item, (served && !isSecret(served) && asText(source.value)) || "metadata.name"),
  );
  return <FormField form={form} {...field} schema={choices?.length ? { ...schema, enum: choices } : schema} />;
}
