import { useState } from "preact/hooks";
import { may } from "../api/discovery";
import { titleOf } from "../marketplace/entry";
import { Dialog } from "../ui/Dialog";
import { useLoad } from "../ui/hooks";
import { notify } from "../ui/messages";
import { Field } from "../ui/parts";
import { Note } from "../ui/states";
import { save, uninstall } from "./changes";
import { isCentral, placeOf, PLUGINS_GROUP, type Instance } from "./objects";
import type { PluginOffer } from "./offers";
import { OptionField } from "./OptionField";
import { SecretValues } from "./SecretValues";
import { formOf, labelsOf, textIn } from "./values";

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
            <select value={value.cluster} onChange={(event) => onChange({ ...value, cluster: event.currentTarget.value })}>
              {offer.clusters.map(({ metadata: { name } }) => (
                <option key={name}>{name}</option>
              ))}
              <option value={BY_LABELS}>Each cluster with certain labels, now and later</option>
            </select>
          </label>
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
    cluster: offer.clusters[0]?.metadata.name ?? BY_LABELS,
    labels: "",
    releaseNamespace: "default",
  });
  // The right to the other kinds may be for one namespace, which kcp checks when they are saved.
  const { value: allowed } = useLoad(
    async () => !central || may(workspace, instance ? "patch" : "create", PLUGINS_GROUP, "adminplugins"),
    [],
  );

  const title = titleOf(offer);
  const run = async () => {
    await save(workspace, instance ?? newInstance(offer, placement), options, form);
    void notify(instance ? `Upgrading ${instance.metadata.name}.` : `Installing ${title}.`);
  };
  const heading = instance ? `Change the values of ${instance.metadata.name}` : `Install ${title}?`;
  if (allowed === false) {
    return (
      <Dialog title={heading} onClose={onClose}>
        <Note tone="danger">You may not manage the plugins that run on the platform. Ask an admin of this workspace.</Note>
      </Dialog>
    );
  }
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
      {options.map((option) => (
        <OptionField
          key={option.name}
          option={option}
          current={current.find(({ name }) => name === option.name && !form.dropped.includes(name))}
          text={textIn(form, option.name)}
          onInput={(text) => setForm((form) => ({ ...form, texts: { ...form.texts, [option.name]: text } }))}
        />
      ))}
      <SecretValues current={current} dropped={form.dropped} onChange={(dropped) => setForm((form) => ({ ...form, dropped }))} />
      {(!central || current.some(({ name, valueFrom }) => !valueFrom && !options.some((option) => option.name === name))) && (
        <label class="field">
          Other values, in YAML
          <textarea
            rows={3}
            placeholder="image.tag: v2"
            spellcheck={false}
            autocapitalize="none"
            value={form.other}
            onInput={(event) => setForm({ ...form, other: event.currentTarget.value })}
          />
        </label>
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
          <label>
            <input type="checkbox" aria-label="Leave the release" checked={orphan} onChange={() => setOrphan(!orphan)} />
            <span>
              <strong>Leave the release</strong>
              <small>Only the {instance.kind} is deleted, and the cluster is not asked.</small>
            </span>
          </label>
        </fieldset>
      )}
    </Dialog>
  );
}
