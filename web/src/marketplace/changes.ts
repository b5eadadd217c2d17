// Installing and uninstalling. The portal's server does both with the code of the command line, as the user.
import { call, PATIENT, portalApi, post } from "../api/http";
import type { ClaimStatus, Dependency, Entry } from "./entry";

export interface InstallPlan {
  entry: Entry;
  refusedBy?: "provider" | "workspace" | "obstacle";
  refusal?: string;
  /** The claims that would be granted. */
  asks: ClaimStatus[];
  canNarrow: boolean;
  needs: Dependency[];
  /** The server refuses to go on if the plan is no longer this one. */
  digest: string;
}

/** A claim is named by its resource. */
export interface Consent {
  digest: string;
  accept: string[];
  decline: string[];
  narrow: Record<string, string>;
}

const onEntry = (workspace: string, name: string, action: string) =>
  portalApi(workspace, `/entries/${encodeURIComponent(name)}/${action}`);

const onBinding = (workspace: string, { spec }: Entry, action = "") =>
  portalApi(workspace, `/apibindings/${encodeURIComponent(spec.apiBindingName ?? "")}${action}`);

/** It accepts the named claims even if the workspace has withheld them. */
export const planInstall = (workspace: string, name: string, accept: string[]) =>
  call<InstallPlan>(onEntry(workspace, name, "plan"), { method: "POST", body: { accept }, patience: 20_000 });

export const install = (workspace: string, name: string, consent: Consent) => post(onEntry(workspace, name, "install"), consent);

export const requestAccess = (workspace: string, name: string, reason: string, group: string) =>
  post(onEntry(workspace, name, "request"), { reason, group });

export const revoke = (workspace: string, entry: Entry, resource: string) =>
  post(onBinding(workspace, entry, "/revoke"), { resource });

/** How many objects of a resource would be deleted, if they could be counted. */
export interface Loss {
  name: string;
  count?: number;
}

export interface Removal {
  uid: string;
  losses: Loss[];
  dependents: string[];
  refusal?: string;
}

export const planUninstall = (workspace: string, entry: Entry) => call<Removal>(onBinding(workspace, entry, "/removal"), PATIENT);

export const saveObjects = (workspace: string, entry: Entry) =>
  call<{ yaml: string; losses: Loss[] }>(onBinding(workspace, entry, "/objects"), PATIENT);

/** If the numbers of objects are others by now, it deletes nothing, and gives those. */
export const uninstall = (workspace: string, entry: Entry, agreed: Pick<Removal, "uid" | "losses">) =>
  call<{ changed?: Loss[] }>(onBinding(workspace, entry), { method: "DELETE", body: agreed });
