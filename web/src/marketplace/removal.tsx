// Taking an API, or a part of its access, away again.
import { useState } from "preact/hooks";
import { useHere } from "../shell/here";
import { Dialog } from "../ui/Dialog";
import { download } from "../ui/files";
import { useAction, useLoad } from "../ui/hooks";
import { notify } from "../ui/messages";
import { Loading, Note, Problem } from "../ui/states";
import { count, joined, sentence } from "../ui/text";
import { planUninstall, revoke, saveObjects, uninstall, type Loss } from "./changes";
import { describeClaim } from "./claims";
import { qualified, titleOf, type ClaimStatus, type Entry } from "./entry";

interface Props {
  entry: Entry;
  onClose: () => void;
}

export function UninstallDialog({ entry, onClose }: Props) {
  const { workspace, leftovers } = useHere();
  const { value: plan, error } = useLoad(() => planUninstall(workspace, entry), [entry]);
  const removal = plan?.refusal ? undefined : plan;
  const [latest, setLatest] = useState<{ losses: Loss[]; file?: string }>();
  const losses = latest?.losses ?? removal?.losses;
  const saving = useAction();
  const title = titleOf(entry);

  const save = async () => {
    const saved = await saveObjects(workspace, entry);
    const file = `${entry.spec.apiBindingName ?? "objects"}.yaml`;
    download(file, saved.yaml);
    setLatest({ losses: saved.losses, file });
  };
  const run = async () => {
    if (!removal || !losses) return;
    const { changed } = await uninstall(workspace, entry, { uid: removal.uid, losses });
    if (changed) {
      setLatest({ losses: changed });
      const since = latest?.file ? "since you saved them" : "since it was shown";
      throw new Error(`The number of objects has changed ${since}, so nothing was deleted. Look again, and confirm.`);
    }
    void notify(`Uninstalling ${title}.`);
  };
  const action = { label: "Uninstall", danger: true, disabled: !removal || saving.busy, run };
  const empty = losses?.every((loss) => loss.count === 0);
  const final = entry.spec.lifecycle === "Withdrawn" || leftovers.some(({ metadata }) => metadata.name === entry.metadata.name);
  return (
    <Dialog title={`Uninstall ${title}?`} onClose={onClose} action={plan?.refusal || error !== undefined ? undefined : action}>
      <p>
        Its API and its pages go from <code>{workspace}</code>, and the provider loses its access.
      </p>
      {final && <Note tone="warning">This is no longer on offer, so you cannot install it again.</Note>}
      {removal && removal.dependents.length > 0 && (
        <Note tone="warning">
          {joined(removal.dependents)} {removal.dependents.length === 1 ? "needs" : "need"} this API, and may stop working.
        </Note>
      )}
      {losses?.length === 0 && <p>It has no kinds, so no objects are deleted.</p>}
      {losses && losses.length > 0 && (
        <Note tone={empty ? "info" : "warning"}>
          <p>Every object of its kinds is deleted, for good:</p>
          <ul class="bullets">
            {losses.map((loss) => (
              <li key={loss.name}>
                <strong>{loss.count === undefined ? "All objects" : count(loss.count, "object")}</strong> of {loss.name}
                {loss.count === undefined && ", which could not be counted"}
              </li>
            ))}
          </ul>
          {!empty && (
            <button type="button" aria-busy={saving.busy} onClick={() => saving.run(save)}>
              Save them first
            </button>
          )}
          {latest?.file && (
            <p role="status">
              Your browser is saving them as <code>{latest.file}</code>. After a new install, <code>kubectl apply -f</code>{" "}
              restores them.
            </p>
          )}
        </Note>
      )}
      <Problem error={saving.error ?? error} />
      {plan?.refusal && <Note tone="danger">{sentence(plan.refusal)}</Note>}
      {!plan && error === undefined && <Loading what="Checking with kcp" />}
    </Dialog>
  );
}

export function RevokeDialog({ entry, claim, onClose }: Props & { claim: ClaimStatus }) {
  const { workspace } = useHere();
  const run = async () => {
    await revoke(workspace, entry, qualified(claim));
    void notify(`You have taken back the access of ${titleOf(entry)} to ${qualified(claim)}.`);
  };
  return (
    <Dialog
      title={`Take back access from ${titleOf(entry)}?`}
      onClose={onClose}
      action={{ label: "Take it back", danger: true, run }}
    >
      <p>The provider may then no longer:</p>
      <ul class="bullets">
        <li>{claim.granted && describeClaim(claim, claim.granted).text}</li>
      </ul>
      <p>Your objects stay, and you can grant it again. What the provider has already read, it may still have.</p>
      {!claim.optional && claim.requested && (
        <Note tone="warning">The provider says that it needs this, so its service may stop working.</Note>
      )}
    </Dialog>
  );
}
