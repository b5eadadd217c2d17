import { urlOf } from "../api/discovery";
import type { Condition, KubeObject } from "../api/objects";
import type { Action } from "../api/rights";

export const PLUGINS_GROUP = "plugins.platform-mesh.io";
export const API_VERSION = `${PLUGINS_GROUP}/v1alpha1`;

export interface Option {
  name: string;
  type: "string" | "secret" | "bool" | "int" | "list" | "map";
  description?: string;
  required?: boolean;
  default?: unknown;
  regex?: string;
  allowRawText?: boolean;
}

export interface OptionValue {
  name: string;
  value?: unknown;
  valueFrom?: { secret: { name: string; key: string; namespace?: string } };
}

/** An AdminPluginDefinition, which has no namespace, or a PluginDefinition. */
export interface Definition extends KubeObject {
  spec: {
    displayName?: string;
    description?: string;
    version?: string;
    icon?: string;
    docMarkDownUrl?: string;
    /** Only the stand-in for a definition that is gone has none. */
    helmChart?: { name: string; repository: string; version: string };
    options?: Option[];
    singleton?: boolean;
  };
}

export type InstanceKind = "AdminPlugin" | "Plugin" | "PluginPreset";

export interface Instance extends KubeObject {
  kind: InstanceKind;
  metadata: KubeObject["metadata"] & { generation?: number; ownerReferences?: { name: string; controller?: boolean }[] };
  spec: {
    definition: string;
    optionValues?: OptionValue[];
    cluster?: string;
    clusterSelector?: { matchLabels?: Record<string, string>; matchExpressions?: unknown[] };
    releaseNamespace?: string;
  };
  status?: { observedGeneration?: number; conditions?: Condition[] };
}

export const isCentral = ({ metadata }: KubeObject) => !metadata.namespace;

/** The URL of all of a kind's objects, of those in a namespace, or of one. */
export const kindUrl = (workspace: string, kind: string, namespace = "", name = "") =>
  urlOf(workspace, { apiVersion: API_VERSION, plural: `${kind.toLowerCase()}s`, namespaced: true }, namespace, name);

/** The right to do something to an instance, or to those of a definition. */
export const onInstances = (of: Definition | Instance, verb: string): Action => ({
  verb,
  group: PLUGINS_GROUP,
  resource: isCentral(of) ? "adminplugins" : of.kind === "PluginPreset" ? "pluginpresets" : "plugins",
  namespace: of.metadata.namespace,
});

export interface Cluster extends KubeObject {
  status?: { conditions?: Condition[] };
}

/** Says why nothing can be installed on a cluster now, if that is so. */
export function faultOf({ status }: Cluster): string | undefined {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  return ready?.status === "True" ? undefined : (ready?.message ?? "It has not been checked yet.");
}

export const presetOf = ({ metadata }: Instance) => metadata.ownerReferences?.find(({ controller }) => controller)?.name;

export function placeOf({ spec: { cluster, clusterSelector } }: Instance): string {
  if (!clusterSelector) return cluster ? `the cluster ${cluster}` : "the platform";
  const labels = Object.entries(clusterSelector.matchLabels ?? {}).map(([key, value]) => `${key}=${value}`);
  if (clusterSelector.matchExpressions?.length) return "each cluster that its selector matches";
  return labels.length > 0 ? `each cluster with ${labels.join(", ")}` : "all clusters";
}

export interface State {
  phase: "Installing" | "Installed" | "Blocked" | "Uninstalling" | "No cluster";
  message?: string;
}

/** The reasons of Ready that pass by themselves. */
const UNDER_WAY = ["Installing", "Progressing", "Uninstalling", "PluginsNotReady"];

export function stateOf({ metadata, status }: Instance): State {
  const current = status?.observedGeneration === metadata.generation ? status?.conditions : undefined;
  const { status: ready, reason = "", message } = current?.find(({ type }) => type === "Ready") ?? {};
  if (metadata.deletionTimestamp) {
    return { phase: ready === "False" && !UNDER_WAY.includes(reason) ? "Blocked" : "Uninstalling", message };
  }
  if (ready === "True") return { phase: "Installed", message };
  if (reason === "NoClusters") return { phase: "No cluster", message };
  return { phase: ready === "False" && !UNDER_WAY.includes(reason) ? "Blocked" : "Installing", message };
}
