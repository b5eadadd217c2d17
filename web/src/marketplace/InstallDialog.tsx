import { useState } from "preact/hooks";
import { hasCode } from "../api/http";
import { useHere } from "../shell/here";
import { Dialog } from "../ui/Dialog";
import { useLast, useLoad } from "../ui/hooks";
import { notify } from "../ui/messages";
import { Field, Fold } from "../ui/parts";
import { Failed, Loading, Note } from "../ui/states";
import { joined, sentence } from "../ui/text";
import { Access } from "./Access";
import { install, planInstall, type InstallPlan } from "./changes";
import { providerOf, publisherOf, qualified, titleOf, type ClaimStatus, type Dependency, type Entry } from "./entry";
import { RequestDialog } from "./requests";

interface Props {
  /** As it was when the user chose it. */
  opened: Entry;
  /** All that are on offer now. */
  entries: Entry[];
  /** The claims to grant although the workspace has withheld them. */
  accept: string[];
  /** Opens the dialog of an entry that this one needs. */
  onFirst: (needed: Entry) => void;
  onClose: () => void;
}

/** Installs an entry, or grants an installed one what it asks for. */
export function InstallDialog({ opened, entries, accept, onFirst, onClose }: Props) {
  const { workspace } = useHere();
  const { name } = opened.metadata;
  const live = entries.find(({ metadata }) => metadata.name === name);
  const answers = JSON.stringify(live?.status?.accessRequests);
  const { value: plan, error, retry } = useLoad(() => planInstall(workspace, name, accept), [answers]);
  const shown = useLast(plan);
  const [decline, setDecline] = useState<string[]>([]);
  const [narrow, setNarrow] = useState<Record<string, string>>({});
  const [sending, setSending] = useState(false);

  const entry = shown?.entry ?? opened;
  const { kinds = [], lifecycle, deprecationMessage, suspension } = entry.spec;
  const title = titleOf(entry);
  const granting = Boolean(opened.spec.apiBindingName);
  const heading = granting ? `Grant access to ${title}?` : `Install ${title}?`;
  const overtaken = !sending && whatHappened(granting, hasCode(error, 404) ? undefined : live, shown?.entry);
  if (overtaken) {
    return (
      <Dialog title={heading} onClose={onClose}>
        <Note tone="warning">{overtaken}</Note>
      </Dialog>
    );
  }
  if (shown?.refusedBy === "provider" && !granting) return <RequestDialog entry={live ?? entry} onClose={onClose} />;

  const run = async () => {
    const narrowed = Object.entries(narrow).filter(([resource, labels]) => labels.trim() && !decline.includes(resource));
    setSending(true);
    try {
      await install(workspace, name, { digest: plan?.digest ?? "", accept, decline, narrow: Object.fromEntries(narrowed) });
    } catch (error) {
      setSending(false);
      if (hasCode(error, 404, 412)) retry();
      throw error;
    }
    void notify(
      granting ? `${title} has the access that you granted.` : `Installing ${title}. Its pages will appear in the navigation.`,
    );
  };
  const needs = shown?.needs.filter(({ claim }) => !claim || !decline.includes(qualified(claim))) ?? [];
  const label = granting ? "Grant the access" : needs.some(({ optional }) => !optional) ? "Install anyway" : "Install";

  const terms = (claim: ClaimStatus) => {
    const resource = qualified(claim);
    const declined = decline.includes(resource);
    const toggle = () => setDecline(declined ? decline.filter((other) => other !== resource) : [...decline, resource]);
    return (
      <>
        {claim.optional && (
          <label class="row">
            <input
              type="checkbox"
              aria-label={`Grant the optional access to ${resource}`}
              checked={!declined}
              onChange={toggle}
            />
            Grant this. It is optional.
          </label>
        )}
        {shown?.canNarrow && !declined && (
          <Fold summary="Limit this by labels" open={Boolean(narrow[resource])}>
            {() => (
              <Field
                label={`Labels for ${resource}`}
                hint="The provider then gets only the objects that have them, such as team=web. It may not work with fewer than it asks for."
                value={narrow[resource] ?? ""}
                onInput={(event) => setNarrow({ ...narrow, [resource]: event.currentTarget.value })}
              />
            )}
          </Fold>
        )}
      </>
    );
  };
  return (
    <Dialog title={heading} onClose={onClose} action={shown?.refusedBy ? undefined : { label, disabled: !plan, run }}>
      <p>
        From {providerOf(entry).displayName}, published in <code>{publisherOf(entry)}</code>, for <code>{workspace}</code>.
      </p>
      {!granting && kinds.length > 0 && (
        <p>
          It adds the {kinds.length === 1 ? "kind" : "kinds"}{" "}
          <strong>{joined(kinds.map((kind) => kind.kind ?? qualified(kind)))}</strong>. The provider can read and change every
          such object that you make.
        </p>
      )}
      <Access
        entry={entry}
        asks={shown?.refusedBy ? undefined : shown?.asks}
        afterAsked={shown && !shown.refusedBy ? terms : undefined}
      />
      {granting && <p>Granting it leaves your objects as they are.</p>}
      {needs.map((need, i) => (
        <Need key={i} need={need} entry={entries.find(({ metadata }) => metadata.name === need.entryName)} onFirst={onFirst} />
      ))}
      {lifecycle === "Deprecated" && <Note tone="warning">The provider has deprecated this offering. {deprecationMessage}</Note>}
      {suspension && <Note tone="danger">The platform's operator has suspended this provider. The reason is: {suspension}</Note>}
      {error !== undefined ? <Failed what="kcp's answer" error={error} retry={retry} /> : <Verdict plan={plan} />}
    </Dialog>
  );
}

/** Says why the question no longer stands, if it does not. */
function whatHappened(granting: boolean, live: Entry | undefined, planned: Entry | undefined): string | undefined {
  if (!live) return "This is no longer on offer here. Its provider may have withdrawn it.";
  if ([live, planned ?? live].every(({ spec }) => Boolean(spec.apiBindingName) === granting)) return undefined;
  return granting ? "Someone has uninstalled this in the meantime." : "Someone has installed this in the meantime.";
}

function Verdict({ plan }: { plan: InstallPlan | undefined }) {
  if (!plan) return <Loading what="Checking with kcp" />;
  if (!plan.refusedBy) return null;
  return (
    <Note tone="danger">
      {plan.refusedBy === "workspace" && <p>You may not change what is installed in this workspace. Ask one of its admins.</p>}
      <p class={plan.refusedBy === "workspace" ? "detail" : undefined}>{sentence(plan.refusal)}</p>
    </Note>
  );
}

function Need({
  need: { claim, optional },
  entry,
  onFirst,
}: {
  need: Dependency;
  entry: Entry | undefined;
  onFirst: (needed: Entry) => void;
}) {
  const needs = optional ? "can use" : "needs";
  if (!entry) {
    return (
      <Note tone="warning">
        It {needs} {claim ? `the API of ${qualified(claim)}` : "another API"}, which this workspace is not offered. Ask the
        provider.
      </Note>
    );
  }
  return (
    <Note tone={optional ? "info" : "warning"}>
      <p>
        It {needs} {titleOf(entry)}, which is not installed here.
      </p>
      <button type="button" aria-label={`Install ${titleOf(entry)} first`} onClick={() => onFirst(entry)}>
        Install that first
      </button>
    </Note>
  );
}
