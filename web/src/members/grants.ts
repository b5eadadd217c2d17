import type { KubeObject } from "../api/objects";
import { ADMIN } from "./roles";

export interface Subject {
  kind: string;
  name: string;
  namespace?: string;
}

export interface RoleBinding extends KubeObject {
  roleRef: { name: string };
  subjects?: Subject[];
}

/** One subject of one ClusterRoleBinding. */
export interface Grant {
  subject: Subject;
  role: string;
  binding: RoleBinding;
  /** kcp keeps this binding for whoever made the workspace, and undoes any change to it. */
  isCreator: boolean;
}

export const sameSubject = (a: Subject, b: Subject) => a.kind === b.kind && a.name === b.name && a.namespace === b.namespace;

export const nameOf = ({ name, namespace }: Subject) => (namespace ? `${namespace}/${name}` : name);

/** Splits a list of names, also as a mail program has it. A directory's name, such as cn=dana,ou=dev, has commas of its own. */
export function namesIn(text: string): string[] {
  const mailboxes = [...text.matchAll(/<([^<>\s]+@[^<>\s]+)>|([^<>\s,;"]+@[^<>\s,;"]+)/g)].map(
    ([, inner, bare]) => inner ?? bare ?? "",
  );
  const listed = text.includes("=") ? [text] : text.split(/[,;]/);
  // Between addresses, a space is enough.
  const allAddresses =
    !text.includes("=") && (text.includes("<") || text.split(/[\s,;]+/).every((word) => !word || word.includes("@")));
  return [...new Set((allAddresses && mailboxes.length > 0 ? mailboxes : listed).map((name) => name.trim()).filter(Boolean))];
}

export function grantsOf(bindings: RoleBinding[]): Grant[] {
  return bindings
    .flatMap((binding) =>
      (binding.subjects ?? []).map((subject) => ({
        subject,
        role: binding.roleRef.name,
        binding,
        isCreator: binding.metadata.name === "workspace-admin",
      })),
    )
    .sort((a, b) => nameOf(a.subject).localeCompare(nameOf(b.subject), "en") || a.role.localeCompare(b.role, "en"));
}

export const isUser = ({ kind, name, namespace = "" }: Subject, { user, groups }: { user: string; groups: string[] }) =>
  kind === "Group" ? groups.includes(name) : user === (kind === "User" ? name : `system:serviceaccount:${namespace}:${name}`);

/** What to tell the user before a grant goes. */
export function warningFor(grant: Grant, all: Grant[], me: { user: string; groups: string[] }): string | undefined {
  if (grant.role !== ADMIN) return undefined;
  const left = all.filter(
    (other) =>
      other.role === ADMIN &&
      !(other.binding.metadata.name === grant.binding.metadata.name && sameSubject(other.subject, grant.subject)),
  );
  if (left.some((other) => sameSubject(other.subject, grant.subject))) return undefined;
  // A service account will not let anyone back in, and the creator is often the platform itself.
  if (!left.some(({ isCreator, subject }) => subject.kind !== "ServiceAccount" && (!isCreator || isUser(subject, me)))) {
    const creator = left.find(({ isCreator }) => isCreator);
    const who = creator ? `its creator, ${creator.subject.name}, or the platform's operator` : "the platform's operator";
    return `This is the last admin of this workspace. Afterwards, only ${who} can manage its members.`;
  }
  if (isUser(grant.subject, me) && !left.some(({ subject }) => isUser(subject, me)))
    return "You will no longer be an admin here, and cannot undo this yourself.";
  return undefined;
}
