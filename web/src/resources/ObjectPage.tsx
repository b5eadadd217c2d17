import { useState } from "preact/hooks";
import { urlOf } from "../api/discovery";
import { withQuery } from "../api/http";
import { valueAt, withValue, type KubeObject } from "../api/objects";
import { useMay } from "../api/rights";
import type { PrinterColumn } from "../api/table";
import { toYaml } from "../api/yaml";
import { KubeconfigButton } from "../home/KubeconfigButton";
import { href, redirect, route } from "../shell/route";
import { useLive } from "../ui/hooks";
import { Fold, Page, Section } from "../ui/parts";
import { Empty, Listed, Note } from "../ui/states";
import { joined } from "../ui/text";
import { Conditions, Events } from "./activity";
import { columnsOf } from "./definition";
import { DeleteDialog } from "./DeleteDialog";
import { actionOn, type Subject } from "./subject";
import { Cell, KindLogo, ownColumns, State, Value } from "./values";

interface Props {
  subject: Subject;
  name: string;
  /** A provider's link may lack it. */
  namespace: string;
  back: { href: string; label: string };
  hrefOf: (object: KubeObject) => string;
}

export function ObjectPage({ subject, name, namespace, back, hrefOf }: Props) {
  const { workspace, served, definition } = subject;
  const named = withQuery(urlOf(workspace, served, namespace), {
    fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`,
  });
  const listing = useLive<KubeObject>(named, true);
  const [doomed, setDoomed] = useState<KubeObject>();
  const object = listing.items?.length === 1 ? listing.items[0] : undefined;
  const { namespace: own = "", deletionTimestamp } = object?.metadata ?? {};
  const mayEdit = useMay(workspace, object && actionOn(subject, "update", own));
  const mayDelete = useMay(workspace, object && actionOn(subject, "delete", own));
  const { segments, query } = route.value;
  const actions = object && (
    <>
      <State definition={definition} object={object} />
      {valueAt(definition, ["ui", "detailView", "showDownloadKubeconfig"]) === true && (
        // Each of these kinds stands for the child workspace of its name.
        <KubeconfigButton workspace={["Account", "Workspace"].includes(served.kind) ? `${workspace}:${name}` : workspace} />
      )}
      {mayEdit && (
        <button onClick={() => location.assign(href(segments, { ...Object.fromEntries(query), namespace: own, edit: "1" }))}>
          Edit
        </button>
      )}
      {mayDelete && !deletionTimestamp && <button onClick={() => setDoomed(object)}>Delete</button>}
    </>
  );
  return (
    <Page
      title={name}
      lead={own ? `${served.kind} in the namespace ${own}` : served.kind}
      back={back}
      media={<KindLogo definition={definition} />}
      actions={actions}
    >
      <Listed what={name} listing={listing}>
        {(objects) =>
          object ? (
            <Sections key={object.metadata.uid} subject={subject} object={object} printed={ownColumns(listing.columns)} />
          ) : objects.length > 0 ? (
            <Empty icon="search" title="Several namespaces have one of this name">
              {objects.map((other) => (
                <a key={other.metadata.uid} href={hrefOf(other)}>
                  {other.metadata.namespace}
                </a>
              ))}
            </Empty>
          ) : (
            <Empty icon="search" title={`There is no such ${served.kind}`}>
              <p>It may have been deleted.</p>
            </Empty>
          )
        }
      </Listed>
      {doomed && (
        <DeleteDialog subject={subject} object={doomed} onClose={() => setDoomed(undefined)} onGone={() => redirect(back.href)} />
      )}
    </Page>
  );
}

function Sections({ subject, object, printed }: { subject: Subject; object: KubeObject; printed: PrinterColumn[] }) {
  const { workspace, served, definition } = subject;
  const own = columnsOf(definition, "detailView");
  const columns = own.length > 0 ? own : columnsOf(definition, "listView");
  const details =
    columns.length > 0
      ? columns.map((column) => [column.label, <Value served={served} column={column} object={object} />] as const)
      : printed.map((column) => [column.name, <Cell column={column} object={object} />] as const);
  const { deletionTimestamp, finalizers = [] } = object.metadata;
  const whole = withValue(
    { apiVersion: served.apiVersion, kind: served.kind, ...object },
    ["metadata", "managedFields"],
    undefined,
  );
  return (
    <>
      {deletionTimestamp && finalizers.length > 0 && (
        <Note>It is being deleted, and stays until {joined(finalizers)} has cleaned up.</Note>
      )}
      {details.length > 0 && (
        <Section title="Details">
          <dl class="pairs">
            {details.map(([label, value], i) => (
              <div key={i}>
                <dt>{label}</dt>
                <dd>{value}</dd>
              </div>
            ))}
          </dl>
        </Section>
      )}
      <Conditions object={object} />
      <Events workspace={workspace} object={object} />
      <div class="panel">
        {/* It may have a password, or what is masked in a column. */}
        <Fold summary="YAML">{() => <pre>{toYaml(whole)}</pre>}</Fold>
      </div>
    </>
  );
}
