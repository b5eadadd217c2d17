import { useEffect, useMemo } from "preact/hooks";
import { byResource, discover, groupsOf } from "../api/discovery";
import { api } from "../api/http";
import { useRights } from "../api/rights";
import type { Session } from "../auth/session";
import { bindingsUrl, entriesUrl, INSTALLED_LABEL, MARKETPLACE_GROUP, type Entry } from "../marketplace/entry";
import { useLeftovers } from "../marketplace/leftovers";
import { updateViewers } from "../members/changes";
import type { Content } from "../navigation/fragment";
import { actionsFor, hideRefused } from "../navigation/guard";
import { kindNodes } from "../navigation/kinds";
import { placeOf } from "../navigation/place";
import { buildTree } from "../navigation/tree";
import { useLast, useLive, useLoad } from "../ui/hooks";
import type { Here } from "./here";
import { chosenNamespace } from "./namespace";

/** Follows what a workspace has installed. It also returns the names of its API groups. */
export function useWorkspace(session: Session, workspace: string): { here: Here; groups: string[] } {
  const listed = useLive<Entry>(`${entriesUrl(workspace)}?labelSelector=${INSTALLED_LABEL}=true`);
  const { items: bindings } = useLive(bindingsUrl(workspace));
  const leftovers = useLeftovers(workspace, bindings, listed.items);

  const bound = listed.items?.flatMap(({ spec, status }) => (status?.phase === "Installed" ? [spec.apiBindingName] : []));
  useEffect(() => {
    if (bound) void updateViewers(workspace);
  }, [bound?.join()]);

  const served = useLast(
    useLoad(async () => {
      const [groups, offerings] = await Promise.all([
        groupsOf(workspace),
        discover(workspace, byResource(MARKETPLACE_GROUP, "offerings")),
      ]);
      return { groups: groups.map(({ name }) => name), isProvider: Boolean(offerings) };
    }, [bindings, bound?.join()]).value,
  );
  return useMemo(() => {
    const installed = { ...listed, items: listed.items && [...listed.items, ...leftovers] };
    return {
      here: { session, workspace, installed, leftovers, isProvider: served?.isProvider ?? false },
      groups: served?.groups ?? [],
    };
  }, [listed, leftovers, served]);
}

/** The providers' pages, and one for each installed kind that has none. Those that the user may not use are hidden. */
export function useNavigation({ session, workspace, installed, isProvider }: Here, groups: string[]) {
  const content = useLive<Content>(api("content", workspace, "/apis/ui.platform-mesh.io/v1alpha1/contentconfigurations"));
  const whole = useMemo(() => {
    const tree = content.items && buildTree(content.items, placeOf(workspace, session, location.origin, navigator.languages));
    const nodes = tree?.nodes.filter(({ view }) => isProvider || view.type !== "offerings") ?? [];
    return tree && { ...tree, nodes: [...nodes, ...kindNodes(nodes, installed.items ?? [])] };
  }, [content.items, installed.items, isProvider]);

  const guard = {
    groups,
    kinds: installed.items?.flatMap(({ spec }) => spec.kinds ?? []) ?? [],
    namespace: chosenNamespace(workspace),
  };
  const actions = actionsFor(whole?.nodes ?? [], guard);
  const may = useRights(workspace, actions);
  const tree = useMemo(
    () => whole && { ...whole, nodes: hideRefused(whole.nodes, guard, may) },
    [whole, JSON.stringify(actions.map((action) => [action, may(action)]))],
  );
  return { tree, error: content.error };
}
