// Installing and uninstalling. Each plan has kcp check by a dry run, and changes nothing until it is carried out.
import { byResource, discover, urlOf } from "../api/discovery";
import { api, call, hasCode, list, MERGE, portalApi, post, retryOnConflict, withQuery } from "../api/http";
import { neededBy, newBinding, obstacle, targetOf, withAccepted, type Binding, type Version } from "./binding";
import { claimsOf, lacksAccount, publisherOf, qualified, sameClaim, type Claim, type Entry } from "./entry";

interface Refusal {
  refusal: string;
  detail?: unknown;
}

/** Either why it cannot be done, or how to do it. */
export type Plan = Refusal | { refusal?: undefined; carryOut: () => Promise<unknown> };

const DRY_RUN = { dryRun: "All" };

export const bindingsUrl = (workspace: string, apiVersion: string, name = "") =>
  urlOf(workspace, { apiVersion, plural: "apibindings", namespaced: false }, "", name);

async function newestVersion(workspace: string): Promise<Version> {
  const { versions } = await call<{ versions: { version: string }[] }>(api("kcp", workspace, "/apis/apis.kcp.io"));
  return versions.some(({ version }) => version === "v1alpha2") ? "v1alpha2" : "v1alpha1";
}

/** The open claims. One that the workspace has narrowed keeps its selector. */
const openClaims = (entry: Entry): Claim[] =>
  claimsOf(entry).flatMap((claim) => {
    const now = entry.status?.claims?.find((status) => sameClaim(status, claim));
    if (!now?.open) return [];
    return now.withheld && now.granted ? { ...claim, defaultSelector: now.granted.selector } : claim;
  });

async function unlessForbidden<T extends Plan>(refusal: string, plan: () => Promise<T>): Promise<T | Refusal> {
  return plan().catch((detail: unknown) => {
    if (hasCode(detail, 403)) return { refusal, detail };
    throw detail;
  });
}

export async function planInstall(workspace: string, entry: Entry): Promise<Plan> {
  if (lacksAccount(entry)) return { refusal: "You cannot accept access that is not shown. Try again later." };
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
  const url = bindingsUrl(workspace, `apis.kcp.io/${newest}`);
  const dryRun = (binding: Binding) => post<Binding>(withQuery(url, DRY_RUN), binding).then(targetOf);
  const byCluster = newBinding(newest, entry, entry.spec.apiExport.metadata.annotations?.["kcp.io/cluster"], others);
  let shown: string | undefined;
  try {
    shown = await dryRun(byCluster);
  } catch (detail) {
    if (!hasCode(detail, 403)) throw detail;
    // Only the provider's refusal comes from admission, which names the export.
    const byProvider = String(detail).includes("permission to bind");
    const refusal = byProvider
      ? `You may not install this: its provider has not allowed you to. It takes the verb bind on the APIExport ${entry.spec.apiExport.metadata.name} in ${publisherOf(entry)}. To ask for that, run: souk marketplace request ${entry.metadata.name} --reason TEXT`
      : "You may not install anything in this workspace. Ask one of its admins to install this, or to make you one.";
    return { refusal, detail };
  }
  // Only a binding by path finds a provider's workspace that is restored. But a path can be forged, so it must lead to this very export.
  const byPath = newBinding(newest, entry, publisherOf(entry), others);
  const reached = await dryRun(byPath).catch((error: unknown) => {
    if (!hasCode(error, 403)) throw error;
  });
  const carryOut = async () => {
    const made = await post<Binding>(url, reached === shown ? byPath : byCluster);
    if (targetOf(made) === shown) return;
    await remove(`${url}/${encodeURIComponent(made.metadata.name)}`, made);
    throw new Error(`${publisherOf(entry)} no longer leads to the offering that was shown. Close this, and look again.`);
  };
  return { carryOut };
}

/** It deletes that very binding, and not a later one of its name. */
const remove = (url: string, { metadata: { uid } }: Binding, options: object = {}) =>
  call(url, { method: "DELETE", body: { apiVersion: "v1", kind: "DeleteOptions", preconditions: { uid }, ...options } });

function planAccept(workspace: string, version: Version, name: string, claims: Claim[]): Promise<Plan> {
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

export interface Removal {
  refusal?: undefined;
  losses: Loss[];
  recount: () => Promise<Loss[]>;
  /** Returns the objects as YAML, and their numbers. */
  save: () => Promise<{ yaml: string; losses: Loss[] }>;
  carryOut: () => Promise<unknown>;
}

export async function planUninstall(workspace: string, { spec: { apiBindingName = "" } }: Entry): Promise<Removal | Refusal> {
  const url = bindingsUrl(workspace, `apis.kcp.io/${await newestVersion(workspace)}`, apiBindingName);
  return unlessForbidden<Removal | Refusal>(
    "You may not uninstall anything in this workspace. Ask one of its admins.",
    async () => {
      const binding = await call<Binding>(url);
      const [module] = neededBy(binding);
      if (module) {
        return {
          refusal: `The enabled module ${module} needs this, for every tenant. To switch that off, run: souk modules disable ${module}`,
        };
      }
      await remove(url, binding, { dryRun: ["All"] });
      const resources = binding.status?.boundResources ?? [];
      const recount = () => Promise.all(resources.map((bound) => lossOf(workspace, bound)));
      const save = async () => {
        const { yaml, counts } = await call<{ yaml: string; counts: Record<string, number> }>(
          portalApi(workspace, `/apibindings/${encodeURIComponent(apiBindingName)}/objects`),
        );
        return { yaml, losses: resources.map(qualified).map((name) => ({ name, count: counts[name] })) };
      };
      return { losses: await recount(), recount, save, carryOut: () => remove(url, binding) };
    },
  );
}

export const sameLosses = (a: Loss[], b: Loss[]) => a.every(({ count }, i) => count === b[i]?.count);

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
