import { Dialog } from "../ui/Dialog";
import { useLoad, type Loaded } from "../ui/hooks";
import { notify } from "../ui/messages";
import { Failed, Loading, Note } from "../ui/states";
import { count, joined, sentence } from "../ui/text";
import { openClaims, planInstall, planUninstall, type Plan } from "./changes";
import { describeClaim } from "./claims";
import { providerOf, publisherOf, qualified, titleOf, type Claim, type Entry } from "./entry";

export interface Change {
  type: "install" | "uninstall";
  entry: Entry;
}

interface Props {
  workspace: string;
  entry: Entry;
  onClose: () => void;
}

export function Claims({ claims }: { claims: Claim[] }) {
  if (claims.length === 0) return <p>The provider asks for no access to your other objects.</p>;
  return (
    <>
      <p>The provider asks to:</p>
      <ul class="bullets">
        {claims.map(describeClaim).map(({ text, caution }) => (
          <li key={text}>
            {text} {caution && <strong class="caution">{caution}</strong>}
          </li>
        ))}
      </ul>
    </>
  );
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
  const { apiBindingName, kinds = [], lifecycle } = entry.spec;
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
      <Claims claims={openClaims(entry)} />
      {lifecycle === "Deprecated" && <Note tone="warning">The provider has deprecated this offering.</Note>}
      <Verdict plan={plan} />
    </Dialog>
  );
}

export function UninstallDialog({ workspace, entry, onClose }: Props) {
  const plan = useLoad(() => planUninstall(workspace, entry), [entry]);
  const title = titleOf(entry);
  const action = actionOf(plan, "Uninstall", `Uninstalling ${title}.`);
  const losses = plan.value?.losses;
  return (
    <Dialog title={`Uninstall ${title}?`} onClose={onClose} action={action && { ...action, danger: true }}>
      <p>
        Its API and its pages go from <code>{workspace}</code>, and the provider loses its access.
      </p>
      {losses?.length === 0 && <p>It has no kinds, so no objects are deleted.</p>}
      {losses && losses.length > 0 && (
        <Note tone={losses.every((loss) => loss.count === 0) ? "info" : "warning"}>
          <p>Every object of its kinds is deleted, for good:</p>
          <ul class="bullets">
            {losses.map((loss) => (
              <li key={loss.name}>
                <strong>{loss.count === undefined ? "All objects" : count(loss.count, "object")}</strong> of {loss.name}
                {loss.count === undefined && ", which could not be counted"}
              </li>
            ))}
          </ul>
        </Note>
      )}
      <Verdict plan={plan} />
    </Dialog>
  );
}
