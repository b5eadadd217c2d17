import { useState } from "preact/hooks";
import { withValue, type Path } from "../api/objects";
import { FormField } from "../form/Form";
import { titleOf } from "../marketplace/entry";
import { Dialog } from "../ui/Dialog";
import { notify } from "../ui/messages";
import { Field, Option } from "../ui/parts";
import { Note } from "../ui/states";
import { sentence } from "../ui/text";
import { save, uninstall } from "./changes";
import { faultOf, isCentral, placeOf, type Instance } from "./objects";
import type { PluginOffer } from "./offers";
import { SecretValues } from "./SecretValues";
import { formOf, labelsOf, schemaOf, type Values } from "./values";

interface Props {
  workspace: string;
  offer: PluginOffer;
  onClose: () => void;
}

/** The choice of a cluster that stands for a PluginPreset. No Cluster can have this name. */
const BY_LABELS = "*";

interface Placement {
  /** Until the user gives one, it follows the cluster. */
  name?: string;
  cluster: string;
  labels: string;
  releaseNamespace: string;
}

const nameFor = ({ definition }: PluginOffer, { name, cluster }: Placement) =>
  name ??
  [definition.metadata.name, !isCentral(definition) && cluster !== BY_LABELS && cluster]
    .filter(Boolean)
    .join("-")
    .replaceAll(".", "-");

function newInstance(offer: PluginOffer, placement: Placement): Instance {
  const { name: definition, namespace } = offer.definition.metadata;
  const { cluster, labels, releaseNamespace } = placement;
  const metadata = { name: nameFor(offer, placement).trim(), namespace };
  if (!namespace) return { kind: "AdminPlugin", metadata, spec: { definition } };
  return cluster === BY_LABELS
    ? {
        kind: "PluginPreset",
        metadata,
        spec: { definition, releaseNamespace, clusterSelector: { matchLabels: labelsOf(labels) } },
      }
    : { kind: "Plugin", metadata, spec: { definition, releaseNamespace, cluster } };
}

function PlacementFields({
  offer,
  value,
  onChange,
}: {
  offer: PluginOffer;
  value: Placement;
  onChange: (next: Placement) => void;
}) {
  const chosen = offer.clusters.find(({ metadata }) => metadata.name === value.cluster);
  const fault = chosen && faultOf(chosen);
  const text = (key: keyof Placement) => ({
    autocomplete: "off",
    onInput: (event: { currentTarget: { value: string } }) => onChange({ ...value, [key]: event.currentTarget.value }),
  });
  return (
    <>
      {!isCentral(offer.definition) && (
        <>
          <label class="field">
            Cluster
            <select
              required
              value={value.cluster}
              onChange={(event) => onChange({ ...value, cluster: event.currentTarget.value })}
            >
              {value.cluster === "" && <option value="">Choose one</option>}
              {offer.clusters.map((cluster) => (
                <option key={cluster.metadata.name} value={cluster.metadata.name}>
                  {cluster.metadata.name}
                  {faultOf(cluster) && " (not ready)"}
                </option>
              ))}
              <option value={BY_LABELS}>Each cluster with certain labels, now and later</option>
            </select>
          </label>
          {fault && <Note tone="warning">Nothing is installed until the cluster is ready. {sentence(fault)}</Note>}
          {value.cluster === BY_LABELS && (
            <Field
              label="Labels"
              hint="Such as stage=prod. Leave it empty for all clusters."
              value={value.labels}
              {...text("labels")}
            />
          )}
          <Field label="Namespace on the cluster" required value={value.releaseNamespace} {...text("releaseNamespace")} />
        </>
      )}
      <Field label="Name" required maxLength={53} value={nameFor(offer, value)} {...text("name")} />
    </>
  );
}

/** Installs a plugin, or changes the values of an instance. */
export function ValuesDialog({ workspace, offer, instance, onClose }: Props & { instance?: Instance }) {
  const { options = [], helmChart, singleton } = offer.definition.spec;
  const central = isCentral(offer.definition);
  const current = instance?.spec.optionValues ?? [];
  const [form, setForm] = useState(() => formOf(options, current));
  const [placement, setPlacement] = useState<Placement>({
    cluster: offer.clusters.find((cluster) => !faultOf(cluster))?.metadata.name ?? (offer.clusters.length > 0 ? "" : BY_LABELS),
    labels: "",
    releaseNamespace: "default",
  });
  const fields = { value: form, set: (path: Path, value: unknown) => setForm((form) => withValue(form, path, value) as Values) };

  const title = titleOf(offer);
  const run = async () => {
    await save(workspace, instance ?? newInstance(offer, placement), options, form);
    void notify(instance ? `Upgrading ${instance.metadata.name}.` : `Installing ${title}.`);
  };
  const heading = instance ? `Change the values of ${instance.metadata.name}` : `Install ${title}?`;
  return (
    <Dialog title={heading} onClose={onClose} action={{ label: instance ? "Save" : "Install", run }}>
      <p>
        It runs the chart {helmChart?.name} {helmChart?.version}
        {central
          ? " on the platform, in your organization's namespace."
          : ` on ${instance ? placeOf(instance) : "your own clusters"}.`}
        {singleton && !instance && " An organization can install it once."} An empty field keeps the default, and{" "}
        <code>null</code> removes it.
      </p>
      {!central && !instance && offer.clusters.length === 0 && (
        <Note tone="warning">
          The namespace {offer.definition.metadata.namespace} has no Cluster yet, so nothing runs until it has one.
        </Note>
      )}
      {!instance && <PlacementFields offer={offer} value={placement} onChange={setPlacement} />}
      {options.map((option) => {
        const { name, required } = option;
        const secret = current.find((value) => value.name === name && !form.dropped.includes(name))?.valueFrom?.secret.name;
        return (
          <FormField
            key={name}
            form={fields}
            path={["options", name]}
            label={name}
            schema={schemaOf(option, secret)}
            required={required && !secret}
          />
        );
      })}
      <SecretValues current={current} dropped={form.dropped} onChange={(dropped) => setForm((form) => ({ ...form, dropped }))} />
      {(!central || current.some(({ name, valueFrom }) => !valueFrom && !options.some((option) => option.name === name))) && (
        <FormField
          form={fields}
          path={["other"]}
          label="Other values"
          schema={{ type: "object", description: "Any of the chart's, such as image.tag: v2." }}
        />
      )}
    </Dialog>
  );
}

export function RemoveDialog({ workspace, instance, onClose }: Props & { instance: Instance }) {
  const { name, deletionTimestamp } = instance.metadata;
  const [orphan, setOrphan] = useState(Boolean(deletionTimestamp));
  const run = async () => {
    await uninstall(workspace, instance, orphan);
    void notify(`${orphan ? "Deleting" : "Uninstalling"} ${name}.`);
  };
  return (
    <Dialog title={`Uninstall ${name}?`} onClose={onClose} action={{ label: orphan ? "Delete" : "Uninstall", danger: true, run }}>
      <p>Its release goes from {placeOf(instance)}. Its volumes, namespaces and CustomResourceDefinitions stay.</p>
      {!isCentral(instance) && (
        <fieldset class="options">
          <legend>If the cluster is gone</legend>
          <Option type="checkbox" label="Leave the release" checked={orphan} onChange={() => setOrphan(!orphan)}>
            Only the {instance.kind} is deleted, and the cluster is not asked.
          </Option>
        </fieldset>
      )}
    </Dialog>
  );
}
