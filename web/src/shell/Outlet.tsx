import { useEffect, useErrorBoundary } from "preact/hooks";
import { Home } from "../home/Home";
import { Marketplace } from "../marketplace/Marketplace";
import { Members } from "../members/Members";
import { Frames } from "../navigation/Frames";
import { firstPage, type Match } from "../navigation/match";
import type { Tree } from "../navigation/tree";
import { Offerings } from "../provider/Offerings";
import { Resources } from "../resources/Resources";
import { Page } from "../ui/parts";
import { Empty, Failed, Loading } from "../ui/states";
import { useHere } from "./here";
import { href, redirect, route } from "./route";

interface Props {
  tree?: Tree;
  current?: Match;
  error: unknown;
}

/** Shows the page that the route leads to. */
export function Outlet(props: Props) {
  const { tree, current, error } = props;
  const { session } = useHere();
  const ownKey = route.value.segments.slice(0, current?.trail.length).join("/");
  return (
    <>
      {!tree && error === undefined && <Loading what="Loading the navigation" />}
      {!tree && error !== undefined && (
        <Page title="No navigation">
          <Failed what="this workspace's pages" error={error} />
        </Page>
      )}
      {tree && current?.node.view.type !== "frame" && <OwnPage key={`/${ownKey}`} {...props} tree={tree} />}
      <Frames key="frames" nodes={tree?.nodes} current={current} tokenOrigins={session.tokenOrigins} />
    </>
  );
}

function OwnPage({ tree, current }: Props & { tree: Tree }) {
  const { session, workspace, installed } = useHere();
  const [crash, retry] = useErrorBoundary() as [unknown, () => void];
  const { segments } = route.value;
  const view = current?.node.view;
  const onward =
    segments.length === 0
      ? firstPage(tree.nodes, [])
      : view?.type === "group" && firstPage(current?.node.children ?? [], segments);
  const destination = onward && href(onward, route.value.query);
  useEffect(() => {
    if (destination) redirect(destination);
  }, [destination]);

  if (destination) return null;
  if (crash !== undefined) {
    return (
      <Page title={current?.node.label ?? "Error"}>
        <Failed what="this page" error={crash} retry={retry} />
      </Page>
    );
  }
  if (current && view?.type === "home") return <Home tree={tree} />;
  if (current && view?.type === "offerings") return <Offerings title={current.node.label} />;
  if (current && view?.type === "marketplace") return <Marketplace current={current} tree={tree} />;
  if (current && view?.type === "members") return <Members workspace={workspace} session={session} title={current.node.label} />;
  if (current && view?.type === "resources") return <Resources current={current} view={view} />;
  // It may be the page of a kind that is installed.
  if (!installed.items && installed.error === undefined) return <Loading what="Loading" />;
  if (segments.length === 0) {
    return (
      <Page title="No pages">
        <Empty icon="folder-blank" title="This workspace has no pages yet">
          <p>The portal's own pages come with the module portal. Ask the operator to run souk modules enable portal.</p>
        </Empty>
      </Page>
    );
  }
  return (
    <Page title="Page not found">
      <Empty icon="search" title="This workspace has no such page">
        <p>It may belong to an offering that is not installed here.</p>
        <a href="#/">Go to the first page</a>
      </Empty>
    </Page>
  );
}
