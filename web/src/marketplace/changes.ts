// Installing and uninstalling. Each plan has kcp check by a dry run, and changes nothing until it is carried out.
import { byResource, discover, urlOf } from "../api/discovery";
import { api, call, hasCode, list, MERGE, post, retryOnConflict, withQuery } from "../api/http";
import { newBinding, obstacle, versionFor, withAccepted, type Binding, type Version } from "./binding";
import { claimsOf, publisherOf, qualified, sameClaim, type Claim, type Entry } from "./entry";

/** Either why it cannot be done, or how to do it. */
export type Plan = { refusal: string; detail?: unknown } | { refusal?: undefined; carryOut: () => Promise<unknown> };

const DRY_RUN = { dryRun: "All" };

const bindingsUrl = (workspace: string, apiVersion: string, name = "") =>
  urlOf(workspace, { apiVersion, plural: "apibindings", namespaced: false }, "", name);

async function newestVersion(workspace: string): Promise<Version> {
  const { versions } = await call<{ versions: { version: string }[] }>(api("kcp", workspace, "/apis/apis.kcp.io"));
  return versions.some(({ version }) => version === "v1alpha2") ? "v1alpha2" : "v1alpha1";
}

/** The claims that installing would accept. */
export const openClaims = (entry: Entry): Claim[] =>
  claimsOf(entry).filter(
    (claim) => !entry.spec.apiBindingName || entry.status?.unacceptedClaims?.some((open) => sameClaim(open, claim)),
  );

async function unlessForbidden(refusal: string, plan: () => Promise<Plan>): Promise<Plan> {
  return plan().catch((detail: unknown) => {
    if (hasCode(detail, 403)) return { refusal, detail };
    throw detail;
  });
}

export async function planInstall(workspace: string, entry: Entry): Promise<Plan> {
  const newest = await newestVersion(workspace);
  if (entry.spec.apiBindingName) return planAccept(workspace, newest, entry.spec.apiBindingName, openClaims(entry));

  const others = await list<Binding>(bindingsUrl(workspace, `apis.kcp.io/${newest}`)).then(
    ({ items }) => items,
    (error: unknown) => {
      if (hasCode(error, 403)) return [];
      throw error;
    },
  );
  const refusal = obstacle(newest, entry, others);
  if (refusal) return { refusal };
  const binding = newBinding(newest, entry, others);
  const url = bindingsUrl(workspace, binding.apiVersion);
  try {
    await post(withQuery(url, DRY_RUN), binding);
  } catch (detail) {
    if (!hasCode(detail, 403)) throw detail;
    // Only the provider's refusal comes from admission, which names the export.
    const byProvider = String(detail).includes("permission to bind");
    const refusal = byProvider
      ? `You may not install this: its provider has not allowed you to. Ask them for the verb bind on the APIExport ${entry.spec.apiExport.metadata.name} in ${publisherOf(entry)}.`
      : "You may not install anything in this workspace. Ask one of its admins to install this, or to make you one.";
    return { refusal, detail };
  }
  return { carryOut: () => post(url, binding) };
}

function planAccept(workspace: string, newest: Version, name: string, claims: Claim[]): Promise<Plan> {
  const version = versionFor(newest, claims);
  const url = bindingsUrl(workspace, `apis.kcp.io/${version}`, name);
  const patch = (query: Record<string, string>) =>
    retryOnConflict(async () => {
      const { metadata, spec } = await call<Binding>(url);
      return call(withQuery(url, query), {
        ...MERGE,
        body: {
          metadata: { resourceVersion: metadata.resourceVersion },
          spec: { permissionClaims: withAccepted(version, spec.permissionClaims ?? [], claims) },
        },
      });
    });
  return unlessForbidden("You may not change what is installed in this workspace. Ask one of its admins.", async () => {
    await patch(DRY_RUN);
    return { carryOut: () => patch({}) };
  });
}

/** How many objects of a resource would be deleted, if they could be counted. */
export interface Loss {
  name: string;
  count?: number;
}

export async function planUninstall(workspace: string, entry: Entry): Promise<Plan & { losses?: Loss[] }> {
  const url = bindingsUrl(workspace, `apis.kcp.io/${await newestVersion(workspace)}`, entry.spec.apiBindingName);
  return unlessForbidden("You may not uninstall anything in this workspace. Ask one of its admins.", async () => {
    const { metadata, status } = await call<Binding>(url);
    // The user agrees to lose this binding's objects, not those of a later one of its name.
    const remove = (options: object) =>
      call(url, {
        method: "DELETE",
        body: { apiVersion: "v1", kind: "DeleteOptions", preconditions: { uid: metadata.uid }, ...options },
      });
    await remove({ dryRun: ["All"] });
    const losses = await Promise.all((status?.boundResources ?? []).map((bound) => lossOf(workspace, bound)));
    return { losses, carryOut: () => remove({}) };
  });
}

async function lossOf(workspace: string, bound: { group: string; resource: string }): Promise<Loss> {
  const name = qualified(bound);
  try {
    const served = await discover(workspace, byResource(bound.group, bound.resource));
    const headers = { Accept: "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json" };
    return { name, count: served && (await list(urlOf(workspace, served), { headers })).items.length };
  } catch {
    return { name };
  }
}
