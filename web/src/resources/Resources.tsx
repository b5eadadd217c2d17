import { useState } from "preact/hooks";
import { discover, urlOf } from "../api/discovery";
import { hasCode, pause } from "../api/http";
import type { Fields, KubeObject } from "../api/objects";
import type { Match } from "../navigation/match";
import { href, route, setQuery } from "../shell/route";
import { useLive, useLoad } from "../ui/hooks";
import { Icon, IconButton } from "../ui/Icon";
import { Page, Stepwise, Table } from "../ui/parts";
import { Empty, Failed, Listed, Loading } from "../ui/states";
import { age } from "../ui/text";
import { columnsOf, isReady, kindOf, wantedBy } from "./definition";
import { CreateDialog, DeleteDialog } from "./dialogs";
import { ObjectPage } from "./ObjectPage";
import type { Subject } from "./subject";
import { State, Value } from "./values";

/** A page can be in the navigation a moment before kcp serves its kind. */
async function awaitServed(workspace: string, definition: Fields, stop: AbortSignal) {
  for (let tries = 1; !stop.aborted; tries++) {
    const served = await discover(workspace, wantedBy(definition));
    if (served || tries === 5) return served ?? null;
    await pause(200 * tries, stop);
  }
  return null;
}

export function Resources({
  workspace,
  current,
  view,
}: {
  workspace: string;
  current: Match;
  view: { definition: Fields; name?: string };
}) {
  const { definition } = view;
  const {
    value: served,
    error,
    retry,
  } = useLoad((stop) => awaitServed(workspace, definition, stop), [JSON.stringify(definition)]);
  const { segments, query } = route.value;
  const listDepth = view.name ? current.trail.findLastIndex(({ segment }) => segment === `:${view.name ?? ""}`) : segments.length;
  const title = current.trail[listDepth - 1]?.label ?? kindOf(definition);

  if (!served) {
    return (
      <Page title={title}>
        {error !== undefined && <Failed what={title} error={error} retry={retry} />}
        {error === undefined && served === undefined && <Loading what={`Loading ${title}`} />}
        {served === null && (
          <Empty icon="search" title={`This workspace does not serve ${kindOf(definition) || "this kind"}`}>
            <p>Install the offering that has it, or ask the page's provider to check its resourceDefinition.</p>
            <button onClick={retry}>Look again</button>
          </Empty>
        )}
      </Page>
    );
  }
  const subject = { workspace, served, definition };
  const name = view.name ? current.parameters.get(view.name) : query.get("name");
  if (name) {
    const back = { href: href(segments.slice(0, listDepth)), label: title };
    return <ObjectPage subject={subject} name={name} namespace={query.get("namespace") ?? ""} back={back} />;
  }
  // If the provider has pages for each object, they are below the route of its name.
  const byRoute = current.node.children.some((child) =>
    child.view.type === "frame" ? child.segment.startsWith(":") : "name" in child.view,
  );
  const hrefOf = ({ metadata: { name, namespace = "" } }: KubeObject) =>
    byRoute ? href([...segments, name], { namespace }) : href(segments, { name, namespace });
  return <List subject={subject} title={title} hrefOf={hrefOf} />;
}

function List({ subject, title, hrefOf }: { subject: Subject; title: string; hrefOf: (object: KubeObject) => string }) {
  const { workspace, served } = subject;
  const namespace = served.namespaced ? (route.value.query.get("namespace") ?? "") : "";
  const listing = useLive<KubeObject>(urlOf(workspace, served, namespace));
  const [creating, setCreating] = useState(false);
  const [doomed, setDoomed] = useState<KubeObject>();
  const [search, setSearch] = useState("");
  const canCreate = served.verbs.includes("create");
  const create = canCreate && (
    <button class="primary" onClick={() => setCreating(true)}>
      <Icon name="add" /> Create
    </button>
  );
  return (
    <Page title={title} lead={`${served.kind}, ${served.apiVersion}`} actions={create}>
      <div class="filters" role="search">
        <label class="search">
          <Icon name="search" />
          <input
            type="search"
            aria-label="Filter by name"
            placeholder="Filter by name"
            value={search}
            onInput={(event) => setSearch(event.currentTarget.value)}
          />
        </label>
        {served.namespaced && (
          <input
            key={namespace}
            aria-label="Namespace"
            placeholder="All namespaces"
            defaultValue={namespace}
            onChange={(event) => setQuery({ namespace: event.currentTarget.value.trim() })}
          />
        )}
      </div>
      {served.namespaced && !namespace && hasCode(listing.error, 403) && (
        <p>If you have access to one namespace only, enter its name above.</p>
      )}
      <Listed what={title} listing={listing}>
        {(objects) => {
          const found = objects.filter(({ metadata }) => metadata.name.includes(search.trim().toLowerCase()));
          if (found.length > 0)
            return <Rows key={search} subject={subject} title={title} objects={found} hrefOf={hrefOf} onDelete={setDoomed} />;
          return (
            <Empty icon="inbox" title={objects.length > 0 ? "No name matches" : `No ${served.kind} objects yet`}>
              {objects.length === 0 && canCreate && <p>Choose Create, and paste or edit the YAML of the first one.</p>}
            </Empty>
          );
        }}
      </Listed>
      {creating && <CreateDialog subject={subject} namespace={namespace || "default"} onClose={() => setCreating(false)} />}
      {doomed && <DeleteDialog subject={subject} object={doomed} onClose={() => setDoomed(undefined)} />}
    </Page>
  );
}

interface RowsProps {
  subject: Subject;
  title: string;
  objects: KubeObject[];
  hrefOf: (object: KubeObject) => string;
  onDelete: (object: KubeObject) => void;
}

function Rows({ subject: { served, definition }, title, objects, hrefOf, onDelete }: RowsProps) {
  const columns = columnsOf(definition, "listView");
  return (
    <Stepwise items={objects} step={100}>
      {(shown) => {
        const hasState = shown.some((object) => object.metadata.deletionTimestamp ?? isReady(definition, object) !== undefined);
        return (
          <Table label={title}>
            <thead>
              <tr>
                <th>Name</th>
                {served.namespaced && <th>Namespace</th>}
                {hasState && <th>State</th>}
                {columns.map(({ label }, i) => (
                  <th key={i}>{label}</th>
                ))}
                <th>Age</th>
                <th>
                  <span class="unseen">Actions</span>
                </th>
              </tr>
            </thead>
            <tbody>
              {shown.map((object) => (
                <tr key={object.metadata.uid}>
                  <td>
                    <a href={hrefOf(object)}>{object.metadata.name}</a>
                  </td>
                  {served.namespaced && <td>{object.metadata.namespace}</td>}
                  {hasState && (
                    <td>
                      <State definition={definition} object={object} />
                    </td>
                  )}
                  {columns.map((column, i) => (
                    <td key={i}>
                      <Value served={served} column={column} object={object} />
                    </td>
                  ))}
                  <td title={object.metadata.creationTimestamp}>{age(object.metadata.creationTimestamp)}</td>
                  <td class="actions">
                    {served.verbs.includes("delete") && (
                      <IconButton icon="delete" label={`Delete ${object.metadata.name}`} onClick={() => onDelete(object)} />
                    )}
                  </td>
                </tr>
              ))}
            </tbody>
          </Table>
        );
      }}
    </Stepwise>
  );
}
