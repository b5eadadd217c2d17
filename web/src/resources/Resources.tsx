import { discover } from "../api/discovery";
import { pause } from "../api/http";
import type { Fields, KubeObject } from "../api/objects";
import type { EditorProps } from "../editor/Editor";
import type { Match } from "../navigation/match";
import { useHere } from "../shell/here";
import { chosenNamespace } from "../shell/namespace";
import { href, route } from "../shell/route";
import { useLoad } from "../ui/hooks";
import { Page } from "../ui/parts";
import { Empty, Failed, Loading } from "../ui/states";
import { kindOf, wantedBy } from "./definition";
import { List } from "./List";
import { ObjectPage } from "./ObjectPage";

/** A page can be in the navigation a moment before kcp serves its kind. */
async function awaitServed(workspace: string, definition: Fields, stop: AbortSignal) {
  for (let tries = 1; !stop.aborted; tries++) {
    const served = await discover(workspace, wantedBy(definition));
    if (served || tries === 5) return served ?? null;
    await pause(200 * tries, stop);
  }
  return null;
}

/** The pages of a kind: its list, each object's page, and the editor. */
export function Resources({ current, view }: { current: Match; view: { definition: Fields; name?: string } }) {
  const { workspace } = useHere();
  const { definition } = view;
  const {
    value: served,
    error,
    retry,
  } = useLoad((stop) => awaitServed(workspace, definition, stop), [JSON.stringify(definition)]);
  const { segments, query } = route.value;
  const listDepth = view.name ? current.trail.findLastIndex(({ segment }) => segment === `:${view.name ?? ""}`) : segments.length;
  const title = current.trail[listDepth - 1]?.label ?? kindOf(definition);

  if (!served) {
    return (
      <Page title={title}>
        {error !== undefined && <Failed what={title} error={error} retry={retry} />}
        {error === undefined && served === undefined && <Loading what={`Loading ${title}`} />}
        {served === null && (
          <Empty icon="search" title={`This workspace does not serve ${kindOf(definition) || "this kind"}`}>
            <p>Install the offering that has it, or ask the page's provider to check its resourceDefinition.</p>
            <button onClick={retry}>Look again</button>
          </Empty>
        )}
      </Page>
    );
  }
  const subject = { workspace, served, definition };
  const name = view.name ? current.parameters.get(view.name) : query.get("name");
  const namespace = query.get("namespace") ?? "";
  const list = { href: href(segments.slice(0, listDepth)), label: title };
  // Where the route has a place for the name, that is used.
  const byRoute = current.trail[listDepth - 1]?.children.some((child) =>
    child.view.type === "frame" ? child.segment.startsWith(":") : "name" in child.view,
  );
  const hrefOf = ({ metadata: { name, namespace = "" } }: KubeObject) =>
    byRoute ? href([...segments.slice(0, listDepth), name], { namespace }) : href(segments, { name, namespace });

  if (name && query.has("edit")) {
    const back = { href: href(segments, { ...Object.fromEntries(query), edit: "" }), label: name };
    return <LazyEditor subject={subject} name={name} namespace={namespace} back={back} hrefOf={hrefOf} />;
  }
  if (name) return <ObjectPage subject={subject} name={name} namespace={namespace} back={list} hrefOf={hrefOf} />;
  const chosen = served.namespaced ? namespace || chosenNamespace(workspace) : "";
  if (query.has("create")) return <LazyEditor subject={subject} namespace={chosen || "default"} back={list} hrefOf={hrefOf} />;
  return <List subject={subject} title={title} namespace={chosen} hrefOf={hrefOf} />;
}

function LazyEditor(props: EditorProps) {
  const { value: loaded, error } = useLoad(() => import("../editor/Editor"), []);
  if (error !== undefined) return <Failed what="the editor" error={error} retry={() => location.reload()} />;
  return loaded ? <loaded.Editor {...props} /> : <Loading what="Loading the editor" />;
}
