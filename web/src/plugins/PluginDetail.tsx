import { useState } from "preact/hooks";
import { toJson } from "../api/json";
import { useMay } from "../api/rights";
import { Badges, Emblem } from "../marketplace/Card";
import { titleOf } from "../marketplace/entry";
import { ExternalLink, Page, Pill, Section, Table } from "../ui/parts";
import { sentence } from "../ui/text";
import { RemoveDialog, ValuesDialog } from "./dialogs";
import { isCentral, onInstances, placeOf, presetOf, stateOf, type Instance, type Option } from "./objects";
import type { PluginOffer } from "./offers";

interface Props {
  workspace: string;
  offer: PluginOffer;
  back: { href: string; label: string };
  /** It is absent if the user may not. */
  onInstall?: () => void;
}

interface Edit {
  type: "values" | "remove";
  instance: Instance;
}

export function PluginDetail({ workspace, offer, back, onInstall }: Props) {
  const [edit, setEdit] = useState<Edit>();
  const { definition, instances } = offer;
  const { description, version, helmChart, docMarkDownUrl, singleton, options = [] } = definition.spec;
  const central = isCentral(definition);
  const EditDialog = edit?.type === "remove" ? RemoveDialog : ValuesDialog;
  return (
    <Page
      title={titleOf(offer)}
      lead={central ? "A plugin that the platform has approved" : "A plugin of this workspace's own"}
      back={back}
      media={<Emblem entry={offer} />}
      actions={
        <>
          <Badges entry={offer} />
          {onInstall && helmChart && !(singleton && instances.length > 0) && (
            <button class={instances.length > 0 ? undefined : "primary"} onClick={onInstall}>
              {instances.length > 0 ? "Install another" : "Install"}
            </button>
          )}
        </>
      }
    >
      <div class="columns">
        <div class="stack">
          {instances.length > 0 && (
            <Section title="Installed">
              {instances.map((instance) => (
                <Installed key={instance.metadata.uid} workspace={workspace} instance={instance} onEdit={setEdit} />
              ))}
            </Section>
          )}
          <Section title="About">
            <p class="prose">{description || "Its definition has no description."}</p>
          </Section>
          <Section title="Options">
            {options.length > 0 && <Options options={options} />}
            <p>{central ? "Nothing else in the chart can be set." : "Any other of the chart's values can be set too."}</p>
          </Section>
        </div>
        <Section title="Details">
          <dl>
            <dt>Runs on</dt>
            <dd>
              {central ? "The platform" : `Your clusters in the namespace ${definition.metadata.namespace ?? ""}`}
              {singleton && ", once for each organization"}
            </dd>
            {version && <dt>Version</dt>}
            {version && <dd>{version}</dd>}
            {helmChart && <dt>Chart</dt>}
            {helmChart && (
              <dd class="breakable">
                {helmChart.name} {helmChart.version}, from <code>{helmChart.repository}</code>
              </dd>
            )}
            {docMarkDownUrl && <dt>Documentation</dt>}
            {docMarkDownUrl && (
              <dd>
                <ExternalLink url={docMarkDownUrl}>Manual</ExternalLink>
              </dd>
            )}
          </dl>
        </Section>
      </div>
      {edit && <EditDialog workspace={workspace} offer={offer} instance={edit.instance} onClose={() => setEdit(undefined)} />}
    </Page>
  );
}

function Installed({ workspace, instance, onEdit }: { workspace: string; instance: Instance; onEdit: (edit: Edit) => void }) {
  const { name, deletionTimestamp } = instance.metadata;
  const { phase, message } = stateOf(instance);
  const preset = presetOf(instance);
  const mayChange = useMay(workspace, onInstances(instance, "update"));
  const mayRemove = useMay(workspace, onInstances(instance, "delete"));
  const tone = phase === "Blocked" ? "danger" : undefined;
  return (
    <div class="instance">
      <div class="row wrap">
        <p class="grow breakable">
          <strong>{name}</strong> on {placeOf(instance)}
          {preset && `, by the preset ${preset}`}
        </p>
        <Pill tone={phase === "Installed" ? "good" : tone}>{phase}</Pill>
        {mayChange && !preset && !deletionTimestamp && (
          <button aria-label={`Change values of ${name}`} onClick={() => onEdit({ type: "values", instance })}>
            Change values
          </button>
        )}
        {mayRemove && (deletionTimestamp ? !isCentral(instance) : !preset) && (
          <button aria-label={`Uninstall ${name}`} onClick={() => onEdit({ type: "remove", instance })}>
            Uninstall
          </button>
        )}
      </div>
      {message && <p class="muted small prose breakable">{sentence(message)}</p>}
    </div>
  );
}

const Options = ({ options }: { options: Option[] }) => (
  <Table label="The options" columns={["Name", "Type", "Default", "Description"]}>
    {options.map((option) => (
      <tr key={option.name}>
        <td class="breakable">
          <code>{option.name}</code>
        </td>
        <td>{option.type}</td>
        <td class="breakable">
          {option.default === undefined ? option.required && "None; required" : <code>{toJson(option.default)}</code>}
        </td>
        <td>{option.description}</td>
      </tr>
    ))}
  </Table>
);
