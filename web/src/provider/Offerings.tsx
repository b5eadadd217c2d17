import { api, call, PATIENT, portalApi } from "../api/http";
import type { Condition, KubeObject } from "../api/objects";
import { MARKETPLACE_GROUP, qualified, type ClaimReference } from "../marketplace/entry";
import { Conditions } from "../resources/activity";
import { useHere } from "../shell/here";
import { useLast, useLive, useLoad } from "../ui/hooks";
import { Fold, Page, Pill, Section, Stepwise, Table } from "../ui/parts";
import { Empty, Failed, Listed, Loading, Note } from "../ui/states";
import { age, count, sentence } from "../ui/text";
import { ConsumerRequests } from "./ConsumerRequests";

interface Offering extends KubeObject {
  spec: { apiExportName: string; displayName?: string; lifecycle?: string; version?: string };
  status?: { consumers?: { total: number; blocked: number; withOpenClaims: number }; conditions?: Condition[] };
}

/** What a provider sees in their own workspace. */
export function Offerings({ title }: { title: string }) {
  const { workspace } = useHere();
  const listing = useLive<Offering>(api("kcp", workspace, `/apis/${MARKETPLACE_GROUP}/v1alpha1/offerings`));
  return (
    <Page title={title} lead="What this workspace offers to others.">
      <ConsumerRequests />
      <Listed what="the offerings" listing={listing}>
        {(offerings) =>
          offerings.length === 0 ? (
            <Empty icon="retail-store" title="This workspace has no Offering yet">
              <p>
                To publish a CRD, run <code>souk provider publish -f FILE</code>.
              </p>
            </Empty>
          ) : (
            offerings.map((offering) => <OfferingSection key={offering.metadata.uid} offering={offering} />)
          )
        }
      </Listed>
    </Page>
  );
}

function OfferingSection({ offering }: { offering: Offering }) {
  const { metadata, spec, status: { consumers, conditions = [] } = {} } = offering;
  const ready = conditions.find(({ type }) => type === "Ready");
  const listed = ready?.status === "True" && spec.lifecycle !== "Withdrawn";
  const faults = new Set(
    conditions.filter(({ status }) => status === "False").map(({ message, reason }) => sentence(message ?? reason)),
  );
  const counts = consumers && [
    count(consumers.total, "consumer"),
    consumers.blocked > 0 && `${consumers.blocked} blocked`,
    consumers.withOpenClaims > 0 && `${consumers.withOpenClaims} with open claims`,
  ];
  return (
    <Section
      title={spec.displayName || metadata.name}
      actions={ready && <Pill tone={listed ? "good" : "warning"}>{listed ? "Listed" : "Not listed"}</Pill>}
    >
      <p class="muted">
        It offers the APIExport <code>{spec.apiExportName}</code>
        {spec.version && `, in version ${spec.version}`}.{spec.lifecycle === "Deprecated" && " It is deprecated."}
      </p>
      {spec.lifecycle === "Withdrawn" && (
        <Note>You have withdrawn it, so only the workspaces that have installed it still see it.</Note>
      )}
      {[...faults].map((fault) => (
        <Note key={fault} tone="warning">
          {fault}
        </Note>
      ))}
      <Fold summary={counts?.filter(Boolean).join(", ") ?? "Consumers"}>
        {() => <Consumers name={spec.apiExportName} version={JSON.stringify(consumers)} />}
      </Fold>
      <Fold summary="Conditions">{() => <Conditions object={offering} />}</Fold>
    </Section>
  );
}

interface Consumer {
  cluster: string;
  workspace?: string;
  confirmed: boolean;
  binding: string;
  created: string;
  phase: string;
  reason?: string;
  unacceptedClaims?: ClaimReference[];
}

/** It reads them anew when the version changes. */
function Consumers({ name, version }: { name: string; version: string | undefined }) {
  const { workspace } = useHere();
  const { value, error, retry } = useLoad(
    async () =>
      (await call<Consumer[] | null>(portalApi(workspace, `/exports/${encodeURIComponent(name)}/consumers`), PATIENT)) ?? [],
    [name, version],
  );
  const consumers = useLast(value);
  if (error !== undefined) return <Failed what="the consumers" error={error} retry={retry} />;
  if (!consumers) return <Loading what="Loading the consumers" />;
  if (consumers.length === 0) return <p class="muted">No workspace has installed it.</p>;
  return (
    <Stepwise items={consumers} step={50}>
      {(shown) => (
        <Table label={`Consumers of ${name}`} columns={["Workspace", "Logical cluster", "Phase", "Open claims", "Age"]}>
          {shown.map(({ cluster, workspace: path, confirmed, binding, created, phase, reason, unacceptedClaims }) => (
            <tr key={`${cluster}/${binding}`}>
              <td class="breakable">
                {path || "–"} {path && !confirmed && <span class="muted">(unconfirmed)</span>}
              </td>
              <td>{cluster}</td>
              <td>{reason ? `${phase}: ${reason}` : phase}</td>
              <td>{unacceptedClaims?.map(qualified).join(", ")}</td>
              <td title={created}>{age(created)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Stepwise>
  );
}
