import { useEffect, useMemo, useState } from "preact/hooks";
import { call, portalApi } from "../api/http";
import { useLive, useLoad } from "../ui/hooks";
import { bindingsUrl } from "./changes";
import type { Entry } from "./entry";

interface StandIn {
  /** The name of the entry that it stands in for. */
  for: string;
  entry: Entry;
}

/** What is still installed although its entry has gone. A user who may not list APIBindings gets none. */
export function useLeftovers(workspace: string, entries: Entry[] | undefined): Entry[] {
  const { items: bindings } = useLive(bindingsUrl(workspace, "apis.kcp.io/v1alpha1"));
  const { value } = useLoad(
    async (signal) => (bindings ? call<StandIn[]>(portalApi(workspace, "/stand-ins"), { signal }) : []),
    [bindings],
  );
  // The last answer stays while the next one is on its way.
  const [standIns, setStandIns] = useState<StandIn[]>([]);
  useEffect(() => value && setStandIns(value), [value]);

  return useMemo(() => {
    const listed = (standIn: StandIn) =>
      entries?.some(
        ({ metadata, spec }) => metadata.name === standIn.for || spec.apiBindingName === standIn.entry.spec.apiBindingName,
      );
    return standIns.filter((standIn) => listed(standIn) === false).map(({ entry }) => entry);
  }, [standIns, entries]);
}
