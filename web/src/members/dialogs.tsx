import { useState } from "preact/hooks";
import { list } from "../api/http";
import type { Session } from "../auth/session";
import { Dialog } from "../ui/Dialog";
import { useLoad } from "../ui/hooks";
import { notify } from "../ui/messages";
import { Field, Option } from "../ui/parts";
import { Note } from "../ui/states";
import { count, joined } from "../ui/text";
import { grant as give, rbacUrl, revoke } from "./changes";
import { nameOf, namesIn, sameSubject, warningFor, type Grant, type Subject } from "./grants";
import { rolesOf, STANDARD, titleOf, type ClusterRole, type Role } from "./roles";

interface Props {
  workspace: string;
  session: Session;
  /** All of them, as they are now. */
  grants: Grant[];
  onClose: () => void;
}

const has = (grants: Grant[], subject: Subject, role: string) =>
  grants.some((grant) => grant.role === role && sameSubject(grant.subject, subject));

function RoleChoice({ workspace, value, onChange }: { workspace: string; value: string; onChange: (role: Role) => void }) {
  const { value: own } = useLoad(() => list<ClusterRole>(rbacUrl(workspace, "clusterroles")), []);
  return (
    <fieldset class="options">
      <legend>Role</legend>
      {rolesOf(own?.items ?? []).map((role) => (
        <Option
          key={role.name}
          type="radio"
          name="role"
          label={role.title}
          checked={role.name === value}
          onChange={() => onChange(role)}
        >
          {role.description}
        </Option>
      ))}
    </fieldset>
  );
}

export function AddDialog({ workspace, grants, onClose }: Props) {
  const [kind, setKind] = useState("User");
  const [name, setName] = useState("");
  const [role, setRole] = useState(STANDARD.at(-1));
  const names = namesIn(name);
  const add = async () => {
    if (names.length === 0 || !role) throw new Error("Enter a name.");
    // Those that an earlier try has added are left out.
    const added = names.filter((name) => !has(grants, { kind, name }, role.name));
    if (added.length === 0)
      throw new Error(`${joined(names)} already ${names.length > 1 ? "have" : "has"} the role ${role.title}.`);
    for (const name of added) await give(workspace, { kind, name }, role);
    void notify(`Added ${joined(added)} as ${role.title}.`);
  };
  return (
    <Dialog title="Add a member" onClose={onClose} action={{ label: "Add", run: add }}>
      <Field
        label="Name"
        hint="Exactly as kcp knows it, which is often an email address. Put commas between several. Nobody is notified."
        autofocus
        required
        autocomplete="off"
        value={name}
        onInput={(event) => setName(event.currentTarget.value)}
      />
      <label class="field">
        Type
        <select value={kind} onChange={(event) => setKind(event.currentTarget.value)}>
          <option>User</option>
          <option>Group</option>
        </select>
      </label>
      {names.length > 1 && (
        <p role="status">
          This adds {count(names.length, kind.toLowerCase())}: {joined(names)}.
        </p>
      )}
      {kind === "Group" && names.includes("system:authenticated") && (
        <Note tone="warning">That is everyone on the platform, in every organization.</Note>
      )}
      <RoleChoice workspace={workspace} value={role?.name ?? ""} onChange={setRole} />
    </Dialog>
  );
}

export function RoleDialog({ workspace, session, grants, grant, onClose }: Props & { grant: Grant }) {
  const [role, setRole] = useState<Role>();
  const next = role?.name === grant.role ? undefined : role;
  const warning = next && warningFor(grant, grants, session);
  const name = nameOf(grant.subject);
  const change = async () => {
    if (!next) return;
    // The new role comes first, so that a failure halfway locks nobody out.
    if (!has(grants, grant.subject, next.name)) await give(workspace, grant.subject, next);
    await revoke(workspace, grant);
    void notify(`${name} is now ${next.title}.`);
  };
  return (
    <Dialog
      title={`Change the role of ${name}`}
      onClose={onClose}
      action={{ label: warning ? "Change anyway" : "Change", danger: Boolean(warning), disabled: !next, run: change }}
    >
      <RoleChoice workspace={workspace} value={role?.name ?? grant.role} onChange={setRole} />
      {warning && <Note tone="danger">{warning}</Note>}
    </Dialog>
  );
}

export function RemoveDialog({ workspace, session, grants, grant, onClose }: Props & { grant: Grant }) {
  const warning = warningFor(grant, grants, session);
  const name = nameOf(grant.subject);
  const kept = grants.filter(
    (other) => sameSubject(other.subject, grant.subject) && other.binding.metadata.name !== grant.binding.metadata.name,
  );
  const remove = async () => {
    await revoke(workspace, grant);
    void notify(`Took the role ${titleOf(grant.role)} from ${name}.`);
  };
  return (
    <Dialog
      title={`Remove ${name}?`}
      onClose={onClose}
      action={{ label: warning ? "Remove anyway" : "Remove", danger: true, run: remove }}
    >
      <p>
        {name} loses the role {titleOf(grant.role)} in <code>{workspace}</code>
        {kept.length > 0 && `, and keeps ${joined(kept.map(({ role }) => titleOf(role)))}`}.
      </p>
      {warning && <Note tone="danger">{warning}</Note>}
    </Dialog>
  );
}
