import { useState } from "preact/hooks";
import { Dialog } from "../ui/Dialog";
import { useAction, useLoad, type Loaded } from "../ui/hooks";
import { notify } from "../ui/messages";
import { Failed, Loading, Note, Problem } from "../ui/states";
import { count, joined, sentence } from "../ui/text";
import { Access } from "./Access";
import { planInstall, planUninstall, sameLosses, type Loss, type Plan } from "./changes";
import { providerOf, publisherOf, qualified, titleOf, type Entry } from "./entry";

export interface Change {
  type: "install" | "uninstall";
  entry: Entry;
}

interface Props {
  workspace: string;
  entry: Entry;
  onClose: () => void;
}

/** The dialog's button, which works once kcp has agreed to the plan. */
function actionOf({ value: plan }: Loaded<Plan>, label: string, done: string) {
  if (plan?.refusal !== undefined) return undefined;
  const run = async () => {
    await plan?.carryOut();
    void notify(done);
  };
  return { label, disabled: !plan, run };
}

function Verdict({ plan: { value, error, retry } }: { plan: Loaded<Plan> }) {
  if (error !== undefined) return <Failed what="kcp's answer" error={error} retry={retry} />;
  if (!value) return <Loading what="Checking with kcp" />;
  if (value.refusal === undefined) return null;
  return (
    <Note tone="danger">
      <p>{value.refusal}</p>
      {value.detail !== undefined && <p class="detail">{sentence(value.detail)}</p>}
    </Note>
  );
}

export function InstallDialog({ workspace, entry, onClose }: Props) {
  const plan = useLoad(() => planInstall(workspace, entry), [entry]);
  const { apiBindingName, kinds = [], lifecycle, deprecationMessage, suspension } = entry.spec;
  const title = titleOf(entry);
  const action = apiBindingName
    ? actionOf(plan, "Grant the access", `${title} has the access that it asked for.`)
    : actionOf(plan, "Install", `Installing ${title}. Any pages that it has will appear in the navigation.`);
  return (
    <Dialog title={apiBindingName ? `Grant access to ${title}?` : `Install ${title}?`} onClose={onClose} action={action}>
      <p>
        From {providerOf(entry).displayName}, published in <code>{publisherOf(entry)}</code>, for <code>{workspace}</code>.
      </p>
      {!apiBindingName && kinds.length > 0 && (
        <p>
          It adds the {kinds.length === 1 ? "kind" : "kinds"}{" "}
          <strong>{joined(kinds.map((kind) => kind.kind ?? qualified(kind)))}</strong>. The provider can read and change every
          such object that you make.
        </p>
      )}
      <Access entry={entry} />
      {apiBindingName && <p>Granting it leaves your objects as they are.</p>}
      {lifecycle === "Deprecated" && <Note tone="warning">The provider has deprecated this offering. {deprecationMessage}</Note>}
      {suspension && <Note tone="danger">The platform's operator has suspended this provider. The reason is: {suspension}</Note>}
      <Verdict plan={plan} />
    </Dialog>
  );
}

function download(name: string, text: string) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/yaml" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function UninstallDialog({ workspace, entry, onClose }: Props) {
  const plan = useLoad(() => planUninstall(workspace, entry), [entry]);
  const removal = plan.value?.refusal === undefined ? plan.value : undefined;
  const [latest, setLatest] = useState<{ losses: Loss[]; file?: string }>();
  const losses = latest?.losses ?? removal?.losses;
  const saving = useAction();
  const title = titleOf(entry);

  const save = async () => {
    const saved = await removal?.save();
    if (!saved) return;
    const file = `${entry.spec.apiBindingName ?? "objects"}.yaml`;
    download(file, saved.yaml);
    setLatest({ losses: saved.losses, file });
  };
  const run = async () => {
    if (!removal || !losses) return;
    const now = await removal.recount();
    if (!sameLosses(losses, now)) {
      setLatest({ losses: now });
      const since = latest?.file ? "since you saved them" : "since it was shown";
      throw new Error(`The number of objects has changed ${since}, so nothing was deleted. Look again, and confirm.`);
    }
    await removal.carryOut();
    void notify(`Uninstalling ${title}.`);
  };
  const action = { label: "Uninstall", danger: true, disabled: !removal || saving.busy, run };
  const empty = losses?.every((loss) => loss.count === 0);
  return (
    <Dialog title={`Uninstall ${title}?`} onClose={onClose} action={plan.value?.refusal === undefined ? action : undefined}>
      <p>
        Its API and its pages go from <code>{workspace}</code>, and the provider loses its access.
      </p>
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
      <Problem error={saving.error} />
      <Verdict plan={plan} />
    </Dialog>
  );
}
