import { useState } from "preact/hooks";
import { stringify } from "yaml";
import { urlOf } from "../api/discovery";
import { withQuery } from "../api/http";
import { asFields, asList, asText, type KubeObject } from "../api/objects";
import { redirect } from "../shell/route";
import { useLive } from "../ui/hooks";
import { Page, Table } from "../ui/parts";
import { Empty, Listed } from "../ui/states";
import { isMasked, isSecret } from "./column";
import { columnsOf, valuesAt } from "./definition";
import { DeleteDialog } from "./dialogs";
import type { Subject } from "./subject";
import { State, Value } from "./values";

interface Props {
  subject: Subject;
  name: string;
  namespace: string;
  back: { href: string; label: string };
}

export function ObjectPage({ subject, name, namespace, back }: Props) {
  const { workspace, served, definition } = subject;
  const listing = useLive<KubeObject>(
    withQuery(urlOf(workspace, served, namespace), { fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}` }),
  );
  const [doomed, setDoomed] = useState<KubeObject>();
  const object = listing.items?.[0];
  const actions = object && (
    <div class="row">
      <State definition={definition} object={object} />
      {served.verbs.includes("delete") && <button onClick={() => setDoomed(object)}>Delete</button>}
    </div>
  );
  return (
    <Page
      title={name}
      lead={object?.metadata.namespace ? `${served.kind} in the namespace ${object.metadata.namespace}` : served.kind}
      back={back}
      actions={actions}
    >
      <Listed what={name} listing={listing}>
        {() =>
          object ? (
            <Sections key={object.metadata.uid} subject={subject} object={object} />
          ) : (
            <Empty icon="search" title={`There is no such ${served.kind}`}>
              <p>It may have been deleted.</p>
            </Empty>
          )
        }
      </Listed>
      {doomed && (
        <DeleteDialog
          subject={subject}
          object={doomed}
          onClose={() => setDoomed(undefined)}
          onDeleted={() => redirect(back.href)}
        />
      )}
    </Page>
  );
}

function Sections({ subject: { served, definition }, object }: { subject: Subject; object: KubeObject }) {
  const own = columnsOf(definition, "detailView");
  const columns = own.length > 0 ? own : columnsOf(definition, "listView");
  const conditions = asList(valuesAt(object, "status.conditions")[0]).map(asFields);
  // What is masked in a column is in the YAML too.
  const masked = isSecret(served) || [...own, ...columnsOf(definition, "listView")].some((column) => isMasked(served, column));
  const [open, setOpen] = useState(!masked);
  const shown = {
    apiVersion: served.apiVersion,
    kind: served.kind,
    ...object,
    metadata: { ...object.metadata, managedFields: undefined },
  };
  return (
    <>
      {columns.length > 0 && (
        <section class="panel stack">
          <h2>Details</h2>
          <dl class="pairs">
            {columns.map((column, i) => (
              <div key={i}>
                <dt>{column.label}</dt>
                <dd>
                  <Value served={served} column={column} object={object} />
                </dd>
              </div>
            ))}
          </dl>
        </section>
      )}
      {conditions.length > 0 && (
        <Table label="Conditions">
          <thead>
            <tr>
              <th>Condition</th>
              <th>Status</th>
              <th>Reason</th>
              <th>Message</th>
            </tr>
          </thead>
          <tbody>
            {conditions.map((condition, i) => (
              <tr key={i}>
                {["type", "status", "reason", "message"].map((key) => (
                  <td key={key}>{asText(condition[key])}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </Table>
      )}
      <details class="panel" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>YAML</summary>
        {open && <pre>{stringify(shown, { lineWidth: 0, version: "1.1" })}</pre>}
      </details>
    </>
  );
}
