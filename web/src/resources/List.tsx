import { useState } from "preact/hooks";
import { urlOf } from "../api/discovery";
import { hasCode } from "../api/http";
import type { KubeObject } from "../api/objects";
import { useMay, useRights } from "../api/rights";
import type { PrinterColumn } from "../api/table";
import { NamespacePicker } from "../shell/NamespacePicker";
import { href, route } from "../shell/route";
import { useLive } from "../ui/hooks";
import { Icon, IconButton } from "../ui/Icon";
import { Page, SearchBox, Stepwise, Table } from "../ui/parts";
import { Empty, Listed } from "../ui/states";
import { age, count } from "../ui/text";
import { columnsOf, isReady } from "./definition";
import { DeleteDialog } from "./DeleteDialog";
import { actionOn, type Subject } from "./subject";
import { Cell, KindLogo, ownColumns, State, Value } from "./values";

const STEP = 50;

interface Props {
  subject: Subject;
  title: string;
  hrefOf: (object: KubeObject) => string;
}

/** It has the provider's columns, or else those that kubectl would show. */
export function List({ subject, title, namespace, hrefOf }: Props & { namespace: string }) {
  const { workspace, served, definition } = subject;
  const listing = useLive<KubeObject>(urlOf(workspace, served, namespace), columnsOf(definition, "listView").length === 0);
  const printed = ownColumns(listing.columns).filter(({ priority }) => priority === 0);
  const [doomed, setDoomed] = useState<KubeObject>();
  const [search, setSearch] = useState("");
  const mayCreate = useMay(workspace, actionOn(subject, "create", namespace || "default"));
  const create = mayCreate && (
    <button
      class="primary"
      onClick={() =>
        location.assign(href(route.value.segments, { create: "1", namespace: served.namespaced ? namespace || "default" : "" }))
      }
    >
      <Icon name="add" /> Create
    </button>
  );
  return (
    <Page
      title={title}
      lead={`${served.kind}, ${served.apiVersion}`}
      media={<KindLogo definition={definition} />}
      actions={create}
    >
      <div class="filters" role="search">
        <SearchBox label="Filter by name" value={search} onInput={setSearch} />
        {served.namespaced && <NamespacePicker value={namespace} />}
      </div>
      {served.namespaced && !namespace && hasCode(listing.error, 403) && (
        <p>If you have access to one namespace only, choose it above.</p>
      )}
      <Listed what={title} listing={listing}>
        {(objects) => {
          const wanted = search.trim().toLowerCase();
          const found = objects.filter(({ metadata }) => metadata.name.includes(wanted));
          if (found.length === 0) {
            const none = `No ${served.kind} objects ${namespace ? `in the namespace ${namespace}` : "yet"}`;
            return (
              <Empty icon="inbox" title={objects.length > 0 ? "No name matches" : none}>
                {objects.length === 0 && mayCreate && <p>Choose Create to make the first one.</p>}
              </Empty>
            );
          }
          return (
            <>
              <p class="muted small" role="status">
                {found.length < objects.length && `${found.length.toLocaleString("en")} of `}
                {count(objects.length, "object")}
              </p>
              <Stepwise filter={search} items={found} step={STEP}>
                {(shown) => (
                  <Rows subject={subject} title={title} objects={shown} printed={printed} hrefOf={hrefOf} onDelete={setDoomed} />
                )}
              </Stepwise>
            </>
          );
        }}
      </Listed>
      {doomed && <DeleteDialog subject={subject} object={doomed} onClose={() => setDoomed(undefined)} />}
    </Page>
  );
}

interface RowsProps extends Props {
  objects: KubeObject[];
  printed: PrinterColumn[];
  onDelete: (object: KubeObject) => void;
}

function Rows({ subject, title, objects, printed, hrefOf, onDelete }: RowsProps) {
  const { workspace, served, definition } = subject;
  const columns = columnsOf(definition, "listView");
  const deletionOf = ({ metadata }: KubeObject) => actionOn(subject, "delete", metadata.namespace);
  const may = useRights(
    workspace,
    objects.flatMap((object) => deletionOf(object) ?? []),
  );
  const printsState = printed.some(({ name }) => /^(ready|state)$/i.test(name));
  const hasState = objects.some(
    (object) => object.metadata.deletionTimestamp ?? (!printsState && isReady(definition, object) !== undefined),
  );
  const headings = [
    "Name",
    ...(served.namespaced ? ["Namespace"] : []),
    ...(hasState ? ["State"] : []),
    ...columns.map(({ label }) => label),
    ...printed.map(({ name }) => name),
    "Age",
  ];
  return (
    <Table label={title} columns={headings} actions>
      {objects.map((object) => {
        const { uid, name, namespace, creationTimestamp, deletionTimestamp } = object.metadata;
        const deletion = deletionOf(object);
        return (
          <tr key={uid}>
            <td>
              <a href={hrefOf(object)}>{name}</a>
            </td>
            {served.namespaced && <td>{namespace}</td>}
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
            {printed.map((column) => (
              <td key={column.name}>
                <Cell column={column} object={object} />
              </td>
            ))}
            <td title={creationTimestamp}>{age(creationTimestamp)}</td>
            <td class="actions">
              {deletion && may(deletion) && !deletionTimestamp && (
                <IconButton icon="delete" label={`Delete ${name}`} onClick={() => onDelete(object)} />
              )}
            </td>
          </tr>
        );
      })}
    </Table>
  );
}
