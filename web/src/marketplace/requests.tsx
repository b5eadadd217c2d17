// Asking a provider for access.
import { useState } from "preact/hooks";
import { inPlainWords } from "../api/refusal";
import { useMay } from "../api/rights";
import { useHere } from "../shell/here";
import { Dialog } from "../ui/Dialog";
import { notify } from "../ui/messages";
import { Field, Pill } from "../ui/parts";
import { Note } from "../ui/states";
import { requestAccess } from "./changes";
import { MARKETPLACE_GROUP, providerOf, titleOf, type Entry, type RequestSummary } from "./entry";

export const Phase = ({ phase }: { phase: string }) => (
  <Pill tone={phase === "Approved" ? "good" : phase === "Pending" ? undefined : "warning"}>{phase}</Pill>
);

export const whom = ({ kind, name }: RequestSummary["subject"]) => (kind === "Group" ? `the group ${name}` : name);

export function Requests({ requests }: { requests: RequestSummary[] }) {
  return (
    <ul class="stack" aria-label="Requests for access">
      {requests.map(({ name, subject, phase, message }) => (
        <li key={name}>
          <Phase phase={phase} /> For {whom(subject)}. <span class="muted">{message}</span>
        </li>
      ))}
    </ul>
  );
}

export function RequestDialog({ entry, onClose }: { entry: Entry; onClose: () => void }) {
  const { workspace, session } = useHere();
  const [reason, setReason] = useState("");
  const [group, setGroup] = useState("");
  const may = useMay(workspace, { verb: "create", group: MARKETPLACE_GROUP, resource: "accessrequests" });
  const provider = providerOf(entry).displayName;
  const requests = entry.status?.accessRequests ?? [];
  const run = async () => {
    await requestAccess(workspace, entry.metadata.name, reason, group).catch(inPlainWords);
    void notify(`You have asked ${provider}. The answer will appear on the offering's page.`);
  };
  return (
    <Dialog
      title={`Ask for access to ${titleOf(entry)}?`}
      onClose={onClose}
      action={may ? { label: "Ask the provider", run } : undefined}
    >
      <p>You may not install this yet: {provider} gives access on request.</p>
      {requests.length > 0 && <Requests requests={requests} />}
      {may === false && <Note tone="danger">You may not ask for access in this workspace. Ask one of its admins.</Note>}
      {may && (
        <>
          <Field
            label="Reason"
            hint={`The provider sees it, with the path ${workspace}.`}
            required
            maxLength={1024}
            value={reason}
            onInput={(event) => setReason(event.currentTarget.value)}
          />
          <label class="field">
            For
            <select value={group} onChange={(event) => setGroup(event.currentTarget.value)}>
              <option value="">You ({session.user})</option>
              {session.groups
                .filter((name) => !name.startsWith("system:"))
                .map((name) => (
                  <option key={name} value={name}>
                    The group {name}
                  </option>
                ))}
            </select>
          </label>
          <p class="muted">An approval holds for that user or group, in every workspace where they may install.</p>
        </>
      )}
    </Dialog>
  );
}
