import { useState } from "preact/hooks";
import { toJson } from "../api/json";
import { Badges, Emblem } from "../marketplace/Card";
import { titleOf } from "../marketplace/entry";
import { ExternalLink, Page, Pill, Table } from "../ui/parts";
import { sentence } from "../ui/text";
import { RemoveDialog, ValuesDialog } from "./dialogs";
import { isCentral, placeOf, presetOf, stateOf, type Instance, type Option } from "./objects";
import type { PluginOffer } from "./offers";

interface Props {
  workspace: string;
  offer: PluginOffer;
  back: { href: string; label: string };
  onInstall: () => void;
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
        <div class="row">
          <Badges entry={offer} />
          {helmChart && !(singleton && instances.length > 0) && (
            <button class={instances.length > 0 ? undefined : "primary"} onClick={onInstall}>
              {instances.length > 0 ? "Install another" : "Install"}
            </button>
          )}
        </div>
      }
    >
      <div class="columns">
        <div class="stack">
          {instances.length > 0 && (
            <section class="panel stack">
              <h2>Installed</h2>
              {instances.map((instance) => (
                <Installed key={instance.metadata.uid} instance={instance} onEdit={setEdit} />
              ))}
            </section>
          )}
          <section class="panel stack">
            <h2>About</h2>
            <p class="prose">{description || "Its definition has no description."}</p>
          </section>
          <section class="panel stack">
            <h2>Options</h2>
            {options.length > 0 && <Options options={options} />}
            <p>{central ? "Nothing else in the chart can be set." : "Any other of the chart's values can be set too."}</p>
          </section>
        </div>
        <section class="panel stack">
          <h2>Details</h2>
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
        </section>
      </div>
      {edit && <EditDialog workspace={workspace} offer={offer} instance={edit.instance} onClose={() => setEdit(undefined)} />}
    </Page>
  );
}

function Installed({ instance, onEdit }: { instance: Instance; onEdit: (edit: Edit) => void }) {
  const { name, deletionTimestamp } = instance.metadata;
  const { phase, message } = stateOf(instance);
  const preset = presetOf(instance);
  const tone = phase === "Blocked" ? "danger" : undefined;
  return (
    <div class="instance">
      <div class="row wrap">
        <p class="grow breakable">
          <strong>{name}</strong> on {placeOf(instance)}
          {preset && `, by the preset ${preset}`}
        </p>
        <Pill tone={phase === "Installed" ? "good" : tone}>{phase}</Pill>
        {!preset && !deletionTimestamp && (
          <button aria-label={`Change values of ${name}`} onClick={() => onEdit({ type: "values", instance })}>
            Change values
          </button>
        )}
        {(deletionTimestamp ? !isCentral(instance) : !preset) && (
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
  <Table label="The options">
    <thead>
      <tr>
        <th>Name</th>
        <th>Type</th>
        <th>Default</th>
        <th>Description</th>
      </tr>
    </thead>
    <tbody>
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
    </tbody>
  </Table>
);
