import { useState } from "preact/hooks";
import { api, call, hasCode, portalApi } from "../api/http";
import type { KubeObject } from "../api/objects";
import { inPlainWords } from "../api/refusal";
import { useMay } from "../api/rights";
import { MARKETPLACE_GROUP, type RequestSummary } from "../marketplace/entry";
import { Phase, whom } from "../marketplace/requests";
import { useHere } from "../shell/here";
import { Dialog } from "../ui/Dialog";
import { useLast, useLive, useLoad } from "../ui/hooks";
import { notify } from "../ui/messages";
import { Field, Section, Stepwise } from "../ui/parts";
import { Failed, Note } from "../ui/states";
import { joined } from "../ui/text";

interface Request extends KubeObject {
  spec: { apiExportName: string; workspace: string; subject: RequestSummary["subject"]; reason: string };
  status?: { decision?: string; message?: string };
  /** It is set where the answer and the RBAC differ. */
  mismatch?: "NoGrant" | "Granted";
  /** The other requests whose grants cover the same subject. */
  alsoBy?: string[];
}

const VERBS = { Approved: "Approve", Denied: "Deny", Revoked: "Revoke" } as const;
type Decision = keyof typeof VERBS;

const MISMATCHES = {
  NoGrant: "Its grant is missing. Approve it again to write that.",
  Granted: "Its grant is in force all the same. Revoke it to end that.",
};

function choicesFor({ status, mismatch }: Request): Decision[] {
  if (mismatch) return ["Approved", "Revoked"];
  if (status?.decision === "Approved") return ["Revoked"];
  return status?.decision ? ["Approved"] : ["Approved", "Denied"];
}

/** The requests for access that tenants have sent, the unanswered ones first. */
export function ConsumerRequests() {
  const { workspace } = useHere();
  const { items, error: unlisted } = useLive(api("kcp", workspace, `/apis/${MARKETPLACE_GROUP}/v1alpha1/consumerrequests`));
  const { value, error, retry } = useLoad(
    async (signal) => (items?.length ? call<Request[]>(portalApi(workspace, "/requests"), { signal }) : []),
    [items],
  );
  const requests = useLast(value)?.toSorted((a, b) => Number(Boolean(a.status?.decision)) - Number(Boolean(b.status?.decision)));
  const may = useMay(workspace, {
    verb: "update",
    group: MARKETPLACE_GROUP,
    resource: "consumerrequests",
    subresource: "status",
  });
  const [answer, setAnswer] = useState<{ request: Request; decision: Decision }>();
  const trouble = unlisted ?? error;
  if (hasCode(trouble, 403) || (trouble === undefined && !requests?.length && !answer)) return null;
  const row = (request: Request) => {
    const { metadata, spec, status, mismatch } = request;
    return (
      <li key={metadata.uid} class="row wrap instance">
        <p class="grow">
          <code>{spec.workspace}</code> asks for <code>{spec.apiExportName}</code>, for {whom(spec.subject)}: <q>{spec.reason}</q>{" "}
          {mismatch && <strong class="caution">{MISMATCHES[mismatch]}</strong>}
        </p>
        <Phase phase={status?.decision ?? "Pending"} />
        {may &&
          choicesFor(request).map((decision) => (
            <button
              key={decision}
              aria-label={`${VERBS[decision]} ${whom(spec.subject)}`}
              onClick={() => setAnswer({ request, decision })}
            >
              {VERBS[decision]}
            </button>
          ))}
      </li>
    );
  };
  return (
    <Section title="Requests for access">
      {trouble !== undefined && <Failed what="the requests" error={trouble} retry={unlisted === undefined ? retry : undefined} />}
      <Stepwise items={requests ?? []} step={20}>
        {(shown) => <ul class="stack">{shown.map(row)}</ul>}
      </Stepwise>
      {answer && <AnswerDialog {...answer} onAnswered={retry} onClose={() => setAnswer(undefined)} />}
    </Section>
  );
}

function AnswerDialog({
  request,
  decision,
  onAnswered,
  onClose,
}: {
  request: Request;
  decision: Decision;
  onAnswered: () => void;
  onClose: () => void;
}) {
  const { workspace } = useHere();
  const [message, setMessage] = useState("");
  const { metadata, spec, alsoBy } = request;
  const run = async () => {
    const body = { decision, message, resourceVersion: metadata.resourceVersion };
    await call(portalApi(workspace, `/requests/${encodeURIComponent(metadata.name)}`), { method: "PUT", body }).catch(
      inPlainWords,
    );
    onAnswered();
    void notify(`${decision} the request of ${spec.workspace}.`);
  };
  return (
    <Dialog
      title={`${VERBS[decision]} the request of ${spec.workspace}?`}
      onClose={onClose}
      action={{ label: VERBS[decision], danger: decision !== "Approved", run }}
    >
      {decision === "Approved" && (
        <p>
          This lets <strong>{whom(spec.subject)}</strong> install <code>{spec.apiExportName}</code> in every workspace where they
          may install, and not only in this one. The name is the tenant's own word.
        </p>
      )}
      {decision === "Revoked" && (
        <p>This ends the right of {whom(spec.subject)} to install it. Where it is installed already, it stays.</p>
      )}
      {decision !== "Approved" && alsoBy && <Note tone="warning">They can still install it, by {joined(alsoBy)}.</Note>}
      <Field
        label="Message"
        hint="The tenant sees it."
        value={message}
        onInput={(event) => setMessage(event.currentTarget.value)}
      />
    </Dialog>
  );
}
