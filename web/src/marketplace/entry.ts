import { api } from "../api/http";
import type { KubeObject } from "../api/objects";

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

/** A claim as the provider wrote it, from which a binding is made. It has the fields of both of kcp's versions. */
export interface Claim extends ClaimReference {
  all: boolean;
  resourceSelector?: { name?: string; namespace?: string }[];
  verbs: string[];
  defaultSelector?: Selector;
}

export interface Access {
  verbs: string[];
  selector?: Selector;
}

/** A claim as kcp enforces it. This is what users are shown. */
export interface ClaimStatus extends ClaimReference {
  reason?: string;
  withheld?: boolean;
  requested?: Access;
  granted?: Access;
  open?: boolean;
  message?: string;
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
  };
}

/** A MarketplaceEntry. */
export interface Entry extends Offer {
  spec: Offer["spec"] & { apiExport: KubeObject & { spec: { permissionClaims?: Claim[] } } };
}

export const INSTALLED_LABEL = "marketplace.platform-mesh.io/installed";

export const entriesUrl = (workspace: string) =>
  api("marketplace", workspace, "/apis/marketplace.platform-mesh.io/v1alpha1/marketplaceentries");

export const titleOf = ({ spec, metadata }: Offer) => spec.displayName?.trim() || metadata.name;
export const isInstalled = ({ spec, instances }: Offer) => Boolean(spec.apiBindingName) || Boolean(instances?.length);
export const providerOf = ({ spec }: Offer) => spec.providerMetadata.spec;
/** Whether the entry has claims, but not the marketplace's account of them. */
export const lacksAccount = (entry: Entry) => claimsOf(entry).length > 0 && !entry.status?.claims?.length;

export const claimsOf = ({ spec }: Entry) => spec.apiExport.spec.permissionClaims ?? [];

/** The provider's workspace. Unlike its name, this is not its own word. */
export const publisherOf = ({ spec }: Entry) => spec.apiExport.metadata.annotations?.["kcp.io/path"] ?? "";

export const qualified = ({ group, resource }: { group?: string; resource: string }) =>
  group ? `${resource}.${group}` : resource;

export const sameClaim = (a: ClaimReference, b: ClaimReference) =>
  qualified(a) === qualified(b) && (a.identityHash ?? "") === (b.identityHash ?? "");
