import { useEffect, useErrorBoundary } from "preact/hooks";
import type { Session } from "../auth/session";
import { Marketplace } from "../marketplace/Marketplace";
import { Members } from "../members/Members";
import { Frames } from "../navigation/Frames";
import { firstPage, type Match } from "../navigation/match";
import type { Tree } from "../navigation/tree";
import { Resources } from "../resources/Resources";
import { Page } from "../ui/parts";
import { Empty, Failed, Loading } from "../ui/states";
import { href, redirect, route } from "./route";

interface Props {
  session: Session;
  workspace: string;
  tree?: Tree;
  current?: Match;
  error: unknown;
}

/** Shows the page that the route leads to. */
export function Outlet(props: Props) {
  const { tree, current, error, session } = props;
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

function OwnPage({ session, workspace, tree, current }: Props & { tree: Tree }) {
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
  if (current && view?.type === "marketplace") return <Marketplace workspace={workspace} current={current} tree={tree} />;
  if (current && view?.type === "members") return <Members workspace={workspace} session={session} title={current.node.label} />;
  if (current && view?.type === "resources") return <Resources workspace={workspace} current={current} view={view} />;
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
