import { useMemo } from "preact/hooks";
import { call, portalApi } from "../api/http";
import type { KubeObject } from "../api/objects";
import { useLast, useLoad } from "../ui/hooks";
import type { Entry } from "./entry";

interface StandIn {
  /** The name of the entry that it stands in for. */
  for: string;
  entry: Entry;
}

/** What is still installed although its entry has gone. A user who may not list APIBindings gets none. */
export function useLeftovers(workspace: string, bindings: KubeObject[] | undefined, entries: Entry[] | undefined): Entry[] {
  const { value } = useLoad(
    async (signal) => (bindings ? call<StandIn[]>(portalApi(workspace, "/stand-ins"), { signal }) : []),
    [bindings],
  );
  const standIns = useLast(value);

  return useMemo(() => {
    const listed = (standIn: StandIn) =>
      entries?.some(
        ({ metadata, spec }) => metadata.name === standIn.for || spec.apiBindingName === standIn.entry.spec.apiBindingName,
      );
    return (standIns ?? []).filter((standIn) => listed(standIn) === false).map(({ entry }) => entry);
  }, [standIns, entries]);
}
