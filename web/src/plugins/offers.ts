import { useMemo } from "preact/hooks";
import { hasCode } from "../api/http";
import { hasGroup, type Entry, type Offer } from "../marketplace/entry";
import { useLive } from "../ui/hooks";
import {
  isCentral,
  kindUrl,
  PLUGINS_GROUP,
  stateOf,
  type Cluster,
  type Definition,
  type Instance,
  type InstanceKind,
} from "./objects";

/** A definition of either kind, as the marketplace shows it among the APIs. */
export interface PluginOffer extends Offer {
  definition: Definition;
  instances: Instance[];
  /** Those that it could go on. */
  clusters: Cluster[];
}

export const isPlugin = (offer: Offer): offer is PluginOffer => "definition" in offer;

const isOf = ({ metadata, spec }: Instance, definition: Definition) =>
  spec.definition === definition.metadata.name && metadata.namespace === definition.metadata.namespace;

function offerOf(definition: Definition, all: Instance[], clusters: Cluster[]): PluginOffer {
  const { name, namespace } = definition.metadata;
  const { displayName, description, icon } = definition.spec;
  const instances = all.filter((instance) => isOf(instance, definition));
  const phases = instances.map((instance) => stateOf(instance).phase);
  const worst = (["Blocked", "Installing", "Uninstalling", "Installed", "No cluster"] as const).find((phase) =>
    phases.includes(phase),
  );
  const image = { url: icon };
  return {
    // No entry's name has a colon.
    metadata: { name: ["plugin", namespace, name].filter(Boolean).join(":") },
    spec: {
      displayName: displayName?.trim() || name,
      description,
      tags: ["plugin", isCentral(definition) ? "runs on the platform" : "runs on your clusters"],
      providerMetadata: {
        spec: {
          displayName: isCentral(definition) ? "The platform" : "This workspace",
          category: "Plugins",
          icon: { light: image, dark: image },
        },
      },
    },
    status: worst === "Uninstalling" || worst === "No cluster" ? { reason: worst } : { phase: worst },
    definition,
    instances,
    clusters: clusters.filter(({ metadata }) => metadata.namespace === namespace && !metadata.deletionTimestamp),
  };
}

interface Plugins {
  /** Whether the workspace has installed their API. */
  bound: boolean;
  offers: PluginOffer[];
  loading: boolean;
  /** Why some are missing, or out of date. */
  error?: unknown;
}

/** The workspace's plugins, once it has installed their API. A definition whose instances cannot be read is left out, as it would seem not installed. */
export function usePlugins(workspace: string, entries: Entry[] | undefined): Plugins {
  const bound = hasGroup(entries, PLUGINS_GROUP);
  const url = (kind: string) => (bound ? kindUrl(workspace, kind) : undefined);
  const approved = useLive<Definition>(url("AdminPluginDefinition"));
  const own = useLive<Definition>(url("PluginDefinition"));
  const central = useLive<Instance>(url("AdminPlugin"));
  const presets = useLive<Instance>(url("PluginPreset"));
  const remote = useLive<Instance>(url("Plugin"));
  const clusters = useLive<Cluster>(url("Cluster"));
  const listings = [approved, own, central, presets, remote, clusters];
  const loading = bound && listings.some(({ items, error }) => !items && error === undefined);

  const offers = useMemo(() => {
    const as = (kind: InstanceKind, items: Instance[] = []) => items.map((item) => ({ ...item, kind }));
    const instances = [...as("AdminPlugin", central.items), ...as("PluginPreset", presets.items), ...as("Plugin", remote.items)];
    const told = [central.items && approved.items, presets.items && remote.items && own.items];
    const definitions = loading ? [] : told.flatMap((items) => items ?? []);
    // A Plugin that is stuck in its deletion can outlive its definition, and must stay in reach.
    for (const instance of loading ? [] : instances) {
      if (definitions.some((definition) => isOf(instance, definition))) continue;
      const metadata = { name: instance.spec.definition, namespace: instance.metadata.namespace };
      definitions.push({ metadata, spec: { description: "Its definition is gone, or you may not read it." } });
    }
    return definitions.map((definition) => offerOf(definition, instances, clusters.items ?? []));
  }, listings);
  // That a user may not list a kind matters only where it hides a plugin that they can otherwise see.
  const needed: unknown[] = [...(approved.items?.length ? [central] : []), ...(own.items?.length ? [presets, remote] : [])];
  const failed = listings.find(
    (listing) => listing.error !== undefined && (!hasCode(listing.error, 403) || needed.includes(listing)),
  );
  return { bound, offers, loading, error: failed?.error };
}
