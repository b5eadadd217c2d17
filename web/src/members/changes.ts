import { urlOf } from "../api/discovery";
import { call, hasCode, post } from "../api/http";
import { sameSubject, type Grant, type Subject } from "./grants";
import { RBAC, type Role } from "./roles";

const apiVersion = `${RBAC}/v1`;

export const rbacUrl = (workspace: string, plural: "clusterroles" | "clusterrolebindings", name = "") =>
  urlOf(workspace, { apiVersion, plural, namespaced: false }, "", name);

/** Each grant gets a binding of its own, so that no two admins' changes collide. */
export async function grant(workspace: string, subject: Subject, { name, rules }: Role) {
  if (rules) {
    // One that exists is the workspace's own to edit.
    await call(rbacUrl(workspace, "clusterroles", name)).catch(async (error: unknown) => {
      if (hasCode(error, 404))
        await post(rbacUrl(workspace, "clusterroles"), { apiVersion, kind: "ClusterRole", metadata: { name }, rules });
    });
  }
  await post(rbacUrl(workspace, "clusterrolebindings"), {
    apiVersion,
    kind: "ClusterRoleBinding",
    metadata: { generateName: "member-" },
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name },
    subjects: [subject],
  });
}

/** The binding's other subjects keep their role. It fails if someone has changed the binding since it was shown. */
export async function revoke(workspace: string, { binding, subject }: Grant) {
  const { name, resourceVersion } = binding.metadata;
  const url = rbacUrl(workspace, "clusterrolebindings", name);
  const subjects = (binding.subjects ?? []).filter((other) => !sameSubject(other, subject));
  const change =
    subjects.length > 0
      ? call(url, {
          method: "PATCH",
          headers: { "Content-Type": "application/merge-patch+json" },
          body: { metadata: { resourceVersion }, subjects },
        })
      : call(url, { method: "DELETE", body: { apiVersion: "v1", kind: "DeleteOptions", preconditions: { resourceVersion } } });
  await change.catch((error: unknown) => {
    throw hasCode(error, 404, 409) ? new Error("Someone has just changed this member. Close this, and look again.") : error;
  });
}
