import { useState } from "preact/hooks";
import { hasCode, post, remove } from "../api/http";
import type { KubeObject } from "../api/objects";
import { inPlainWords } from "../api/refusal";
import { useMay } from "../api/rights";
import { useHere } from "../shell/here";
import { childrenUrl, enter, isWorkspace, nameOf, workspaceHref } from "../shell/workspace";
import { Dialog } from "../ui/Dialog";
import { useLive, useLoad } from "../ui/hooks";
import { Icon, IconButton } from "../ui/Icon";
import { notify } from "../ui/messages";
import { Field, Pill, Section, Stepwise } from "../ui/parts";
import { Listed, Note } from "../ui/states";

interface Workspace extends KubeObject {
  status?: { phase?: string };
}

const GROUP = "tenancy.kcp.io";

/** The workspaces below this one. A user who may not list them gets no section. */
export function Children() {
  const { workspace } = useHere();
  const listing = useLive<Workspace>(childrenUrl(workspace));
  const mayCreate = useMay(workspace, { verb: "create", group: GROUP, resource: "workspaces" });
  const mayDelete = useMay(workspace, { verb: "delete", group: GROUP, resource: "workspaces" });
  const [creating, setCreating] = useState(false);
  const [doomed, setDoomed] = useState<Workspace>();
  if (hasCode(listing.error, 403, 404)) return null;
  const create = mayCreate && (
    <button aria-label="New workspace" onClick={() => setCreating(true)}>
      <Icon name="add" /> New
    </button>
  );
  const row = (child: Workspace) => {
    const { name, deletionTimestamp } = child.metadata;
    const phase = deletionTimestamp ? "Deleting" : (child.status?.phase ?? "Scheduling");
    return (
      <li key={name} class="row">
        <Icon name="folder-blank" />
        <span class="grow">{phase === "Ready" ? <Door workspace={`${workspace}:${name}`} /> : name}</span>
        {phase !== "Ready" && <Pill>{phase}</Pill>}
        {mayDelete && !deletionTimestamp && (
          <IconButton icon="delete" label={`Delete the workspace ${name}`} onClick={() => setDoomed(child)} />
        )}
      </li>
    );
  };
  return (
    <Section title="Workspaces" actions={create}>
      <Listed what="the workspaces" listing={listing}>
        {(children) =>
          children.length === 0 ? (
            <p class="muted">There is no workspace below this one.</p>
          ) : (
            <Stepwise items={children} step={50}>
              {(shown) => <ul>{shown.map(row)}</ul>}
            </Stepwise>
          )
        }
      </Listed>
      {creating && <CreateDialog parent={workspace} onClose={() => setCreating(false)} />}
      {doomed && <DeleteDialog parent={workspace} child={doomed} onClose={() => setDoomed(undefined)} />}
    </Section>
  );
}

/** A link, if the user may enter. */
function Door({ workspace }: { workspace: string }) {
  const { error } = useLoad(() => enter(workspace), [workspace]);
  return hasCode(error, 403) ? <>{nameOf(workspace)}</> : <a href={workspaceHref(workspace)}>{nameOf(workspace)}</a>;
}

interface Props {
  parent: string;
  onClose: () => void;
}

function CreateDialog({ parent, onClose }: Props) {
  const [text, setText] = useState("");
  const name = text.trim();
  const run = async () => {
    // kcp's refusal gives only a regular expression.
    if (!isWorkspace(name) || name.includes(":"))
      throw new Error("The name may have only lower-case letters, digits and hyphens, such as web-shop.");
    await post(childrenUrl(parent), { apiVersion: `${GROUP}/v1alpha1`, kind: "Workspace", metadata: { name } }).catch(
      (error: unknown) => {
        if (hasCode(error, 409)) throw new Error(`There already is a workspace ${name}. Choose another name.`);
        inPlainWords(error);
      },
    );
    void notify(`Creating ${parent}:${name}.`);
  };
  return (
    <Dialog title="New workspace" onClose={onClose} action={{ label: "Create", run }}>
      <Field
        label="Name"
        hint={`It goes below ${parent}, and you become its admin.`}
        autofocus
        required
        maxLength={63}
        autocomplete="off"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
    </Dialog>
  );
}

function DeleteDialog({ parent, child: { metadata }, onClose }: Props & { child: Workspace }) {
  const [typed, setTyped] = useState("");
  const { name, uid } = metadata;
  const run = async () => {
    await remove(`${childrenUrl(parent)}/${name}`, uid);
    void notify(`Deleting ${parent}:${name}.`);
  };
  return (
    <Dialog
      title={`Delete the workspace ${name}?`}
      onClose={onClose}
      action={{ label: "Delete", danger: true, disabled: typed.trim() !== name, run }}
    >
      <Note tone="warning">
        Every object in <code>{`${parent}:${name}`}</code> is deleted for good, and so is every workspace below it.
      </Note>
      <Field
        label="Type its name to confirm"
        autofocus
        autocomplete="off"
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
    </Dialog>
  );
}
