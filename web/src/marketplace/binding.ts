// The APIBinding that installs an entry. It accepts exactly the entry's claims.
import type { Condition, KubeObject } from "../api/objects";
import { claimsOf, qualified, sameClaim, type Claim, type ClaimReference, type Entry } from "./entry";

export type Version = "v1alpha1" | "v1alpha2";

export interface Binding extends KubeObject {
  spec: { reference: { export?: { path?: string; name: string } }; permissionClaims?: ClaimReference[] };
  status?: { boundResources?: { group: string; resource: string }[]; conditions?: Condition[] };
}

/** kcp's admission puts a hash of the export that a binding leads to in this label. */
export const targetOf = ({ metadata }: Binding) => metadata.labels?.["internal.apis.kcp.io/export"];

const NEEDED_BY = "needed-by.modules.platform-mesh.io/";

/** The enabled modules that need a binding. */
export const neededBy = ({ metadata }: Binding) =>
  Object.keys(metadata.annotations ?? {}).flatMap((key) => (key.startsWith(NEEDED_BY) ? [key.slice(NEEDED_BY.length)] : []));

function accepted(version: Version, { group, resource, identityHash, all, resourceSelector, verbs, defaultSelector }: Claim) {
  const scope = version === "v1alpha1" ? { all, resourceSelector } : { verbs, selector: defaultSelector ?? { matchAll: true } };
  return { state: "Accepted", group, resource, identityHash, ...scope };
}

/** The answers to other claims stay as they are. */
export const withAccepted = (version: Version, answers: ClaimReference[], claims: Claim[]) => [
  ...answers.filter((answer) => !claims.some((claim) => sameClaim(claim, answer))),
  ...claims.map((claim) => accepted(version, claim)),
];

/** The path can be a logical cluster's name. */
export function newBinding(version: Version, entry: Entry, path: string | undefined, others: Binding[]): Binding {
  const { name } = entry.spec.apiExport.metadata;
  return {
    apiVersion: `apis.kcp.io/${version}`,
    kind: "APIBinding",
    metadata: {
      name: others.some((other) => other.metadata.name === name) ? entry.metadata.name : name,
      annotations: {
        "marketplace.platform-mesh.io/entry": entry.metadata.name,
        "marketplace.platform-mesh.io/export-cluster": entry.spec.apiExport.metadata.annotations?.["kcp.io/cluster"] ?? "",
      },
    },
    spec: {
      reference: { export: { path, name } },
      permissionClaims: withAccepted(version, [], claimsOf(entry)),
    },
  };
}

/** Names a binding that would keep a new one from completing. */
export function obstacle(newest: Version, entry: Entry, others: Binding[]): string | undefined {
  for (const { metadata, status } of others) {
    if (newest === "v1alpha1" && status?.conditions?.some(({ reason }) => reason === "APIExportNotFound")) {
      return `The export of the APIBinding ${metadata.name} is gone, and this kcp completes no new binding beside it. First run: souk marketplace uninstall apibinding/${metadata.name}`;
    }
    const shared = status?.boundResources?.find((bound) =>
      entry.spec.kinds?.some((kind) => qualified(kind) === qualified(bound)),
    );
    if (shared) return `The APIBinding ${metadata.name} already provides ${qualified(shared)}. Uninstall that first.`;
  }
  return undefined;
}
