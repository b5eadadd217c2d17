import { urlOf } from "../api/discovery";
import { call, hasCode, MERGE, portalApi, post, retryOnConflict } from "../api/http";
import { sameSubject, type Grant, type RoleBinding, type Subject } from "./grants";
import { RBAC, VIEWER, type Role } from "./roles";

const apiVersion = `${RBAC}/v1`;

export const rbacUrl = (workspace: string, plural: "clusterroles" | "clusterrolebindings", name = "") =>
  urlOf(workspace, { apiVersion, plural, namespaced: false }, "", name);

/** Lets the workspace's Viewers read all that is installed. A user who may not change roles leaves that to the next admin. */
export const updateViewers = (workspace: string) =>
  call(portalApi(workspace, "/viewer"), { method: "PATCH" }).catch(() => undefined);

/** Each grant gets a binding of its own, so that no two admins' changes collide. */
export async function grant(workspace: string, subject: Subject, { name, rules }: Role) {
  if (name === VIEWER) await call(portalApi(workspace, "/viewer"), { method: "PUT" });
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

const changed = () => new Error("Someone has just changed this member. Close this, and look again.");

/**
 * The binding's other subjects keep their role, even those who got it since it was shown.
 * The version that was shown is no precondition: kcp annotates an admin's binding some time after it is made.
 */
export async function revoke(workspace: string, { binding, subject }: Grant) {
  const url = rbacUrl(workspace, "clusterrolebindings", binding.metadata.name);
  await retryOnConflict(async () => {
    const { metadata, subjects: all = [] } = await call<RoleBinding>(url);
    const { uid, resourceVersion } = metadata;
    const subjects = all.filter((other) => !sameSubject(other, subject));
    // A later binding of the same name may give another role.
    if (uid !== binding.metadata.uid || subjects.length === all.length) throw changed();
    return subjects.length > 0
      ? call(url, { ...MERGE, body: { metadata: { resourceVersion }, subjects } })
      : call(url, { method: "DELETE", body: { apiVersion: "v1", kind: "DeleteOptions", preconditions: { resourceVersion } } });
  }).catch((error: unknown) => {
    throw hasCode(error, 404, 409) ? changed() : error;
  });
}
