import { api, call } from "../api/http";
import type { Fields, KubeObject } from "../api/objects";
import type { Action } from "../api/rights";
import type { Schema } from "../form/schema";

export interface Link {
  displayName?: string;
  url?: string;
}

export interface ClaimReference {
  group?: string;
  resource: string;
  identityHash?: string;
}

export interface Selector {
  matchAll?: boolean;
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export interface Access {
  verbs: string[];
  selector?: Selector;
}

/** A claim as kcp enforces it. This is what users are shown. */
export interface ClaimStatus extends ClaimReference {
  reason?: string;
  optional?: boolean;
  withheld?: boolean;
  requested?: Access;
  granted?: Access;
  open?: boolean;
  message?: string;
}

/** An API that an offering needs. Without an entry's name, the workspace is shown none that has it. */
export interface Dependency {
  entryName?: string;
  claim?: ClaimReference;
  optional?: boolean;
}

export interface RequestSummary {
  name: string;
  subject: { kind: string; name: string };
  phase: string;
  message?: string;
}

export interface Example {
  title?: string;
  object: Fields;
}

export interface Kind {
  group?: string;
  resource: string;
  kind?: string;
  scope?: string;
  versions?: string[];
}

export interface Provider {
  displayName: string;
  description?: string;
  category?: string;
  serviceLevel?: string;
  icon?: Record<"light" | "dark", { url?: string; data?: string } | undefined>;
  contacts?: { displayName: string; email?: string; role?: string[] }[];
  mainLink?: Link;
  documentation?: Link[];
  preferredSupportChannels?: Link[];
  helpCenterData?: Link[];
  links?: Link[];
}

/** What the cards and the filters need of an entry, or of a plugin. */
export interface Offer extends KubeObject {
  spec: {
    displayName?: string;
    description?: string;
    tags?: string[];
    lifecycle?: string;
    suspension?: string;
    deprecationMessage?: string;
    version?: string;
    releaseNotes?: string;
    kinds?: Kind[];
    providerMetadata: { spec: Provider };
    apiExport?: KubeObject;
    apiBindingName?: string;
  };
  /** A plugin has these in place of a binding. */
  instances?: unknown[];
  status?: {
    phase?: "Available" | "Installing" | "Installed" | "Blocked";
    reason?: string;
    message?: string;
    claims?: ClaimStatus[];
    unacceptedClaims?: ClaimReference[];
    dependencies?: Dependency[];
    successor?: string;
    accessRequests?: RequestSummary[];
  };
}

/** A MarketplaceEntry. */
export interface Entry extends Offer {
  spec: Offer["spec"] & { apiExport: KubeObject & { spec: { permissionClaims?: unknown[] } } };
}

export const MARKETPLACE_GROUP = "marketplace.platform-mesh.io";
export const INSTALLED_LABEL = `${MARKETPLACE_GROUP}/installed`;

export const entriesUrl = (workspace: string) =>
  api("marketplace", workspace, `/apis/${MARKETPLACE_GROUP}/v1alpha1/marketplaceentries`);
export const bindingsUrl = (workspace: string) => api("kcp", workspace, "/apis/apis.kcp.io/v1alpha1/apibindings");

/** Installing takes create, a change of access takes patch, and uninstalling takes delete. */
export const onBindings = (verb: "create" | "patch" | "delete"): Action => ({
  verb,
  group: "apis.kcp.io",
  resource: "apibindings",
});

const partOf = <T>(workspace: string, { metadata }: Entry, part: string) =>
  call<T>(`${entriesUrl(workspace)}/${encodeURIComponent(metadata.name)}/${part}`);

export const examplesOf = async (workspace: string, entry: Entry) =>
  (await partOf<{ items: Example[] | null }>(workspace, entry, "examples")).items ?? [];

/** A kind's served versions, the stored one first. */
export async function schemasOf(workspace: string, entry: Entry, kind: Kind) {
  type Version = { name: string; served: boolean; storage: boolean; schema: Schema };
  const { spec } = await partOf<{ spec: { versions: Version[] } }>(
    workspace,
    entry,
    `schemas/${encodeURIComponent(qualified(kind))}`,
  );
  return spec.versions.filter(({ served }) => served).sort((a, b) => Number(b.storage) - Number(a.storage));
}

/** Whether an API group is installed, and ready for use. */
export const hasGroup = (entries: Entry[] | undefined, group: string) =>
  entries?.some(({ spec, status }) => status?.phase === "Installed" && spec.kinds?.some((kind) => kind.group === group)) ?? false;

export const titleOf = ({ spec, metadata }: Offer) => spec.displayName?.trim() || metadata.name;
export const isInstalled = ({ spec, instances }: Offer) => Boolean(spec.apiBindingName) || Boolean(instances?.length);
export const providerOf = ({ spec }: Offer) => spec.providerMetadata.spec;
/** Whether the entry has claims, but not the marketplace's account of them. */
export const lacksAccount = ({ spec, status }: Entry) =>
  Boolean(spec.apiExport.spec.permissionClaims?.length) && !status?.claims?.length;

/** The provider's workspace. Unlike its name, this is not its own word. */
export const publisherOf = ({ spec }: Entry) => spec.apiExport.metadata.annotations?.["kcp.io/path"] ?? "";

export const qualified = ({ group, resource }: { group?: string; resource: string }) =>
  group ? `${resource}.${group}` : resource;
