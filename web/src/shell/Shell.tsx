import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { api } from "../api/http";
import { signOut, type Session } from "../auth/session";
import { entriesUrl, INSTALLED_LABEL, type Entry } from "../marketplace/entry";
import { updateViewers } from "../members/changes";
import type { Content } from "../navigation/fragment";
import { match } from "../navigation/match";
import { placeOf } from "../navigation/place";
import { buildTree } from "../navigation/tree";
import { TERMINAL_GROUP } from "../terminal/terminal";
import { TerminalPanel } from "../terminal/TerminalPanel";
import { Dialog } from "../ui/Dialog";
import { useLive } from "../ui/hooks";
import { Icon, IconButton, Logo } from "../ui/Icon";
import { notify } from "../ui/messages";
import { sentence } from "../ui/text";
import { Outlet } from "./Outlet";
import { route } from "./route";
import { Sidebar } from "./Sidebar";
import { switchTheme, theme } from "./theme";
import { nameOf, workspaceHref } from "./workspace";
import { WorkspacePicker } from "./WorkspacePicker";

export function Shell({ session, workspace }: { session: Session; workspace: string }) {
  const content = useLive<Content>(api("content", workspace, "/apis/ui.platform-mesh.io/v1alpha1/contentconfigurations"));
  const tree = useMemo(
    () => content.items && buildTree(content.items, placeOf(workspace, session, location.origin, navigator.languages)),
    [content.items],
  );
  const current = tree && match(tree.nodes, route.value.segments);

  const installed = useLive<Entry>(`${entriesUrl(workspace)}?labelSelector=${INSTALLED_LABEL}=true`);
  const hasTerminals = installed.items?.some(
    ({ spec, status }) => status?.phase === "Installed" && spec.kinds?.some((kind) => kind.group === TERMINAL_GROUP),
  );

  const served = installed.items?.flatMap(({ spec, status }) => (status?.phase === "Installed" ? [spec.apiBindingName] : []));
  useEffect(() => {
    if (served) void updateViewers(workspace);
  }, [served?.join()]);

  const [open, setOpen] = useState({ menu: false, switcher: false, terminal: false });
  const toggle = (part: keyof typeof open, to = !open[part]) => setOpen((open) => ({ ...open, [part]: to }));
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    toggle("menu", false);
    main.current?.scrollTo(0, 0);
    // The link that led here may be gone, or hidden.
    if (open.menu || (document.activeElement === document.body && current)) main.current?.focus();
  }, [route.value.segments.join("/")]);
  useEffect(() => {
    if (hasTerminals === false) toggle("terminal", false);
  }, [hasTerminals]);

  return (
    <div class={`shell ${open.menu ? "menu-open" : ""}`} onKeyDown={(event) => event.key === "Escape" && toggle("menu", false)}>
      <header class="bar">
        <button class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <span class="narrow-only">
          <IconButton icon="menu2" label="Navigation" aria-expanded={open.menu} onClick={() => toggle("menu")} />
        </span>
        <a class="brand wide-only" href={`${workspaceHref(workspace)}#/`}>
          <Logo /> Souk
        </a>
        <button class="switcher" aria-haspopup="dialog" title={workspace} onClick={() => toggle("switcher")}>
          <span class="unseen">Switch workspace: </span>
          <Icon name="folder-blank" />
          <strong>{nameOf(workspace)}</strong>
          <Icon name="slim-arrow-down" />
        </button>
        <span class="grow" />
        {hasTerminals && (
          <button class="quiet" aria-label="Terminal" aria-expanded={open.terminal} onClick={() => toggle("terminal")}>
            <Icon name="command-line-interfaces" />
            <span class="wide-only">Terminal</span>
          </button>
        )}
        <IconButton
          icon={theme.value === "dark" ? "light-mode" : "dark-mode"}
          label={theme.value === "dark" ? "Light theme" : "Dark theme"}
          onClick={switchTheme}
        />
        <span class="user wide-only" title={session.user}>
          {session.user}
        </span>
        <IconButton
          icon="log"
          label="Sign out"
          onClick={() => void signOut().catch((error: unknown) => notify(sentence(error)))}
        />
      </header>
      <Sidebar tree={tree} current={current} stale={content.error !== undefined} />
      <div class="work">
        <main ref={main} tabIndex={-1}>
          <Outlet session={session} workspace={workspace} tree={tree} current={current} error={content.error} />
        </main>
        {open.terminal && <TerminalPanel workspace={workspace} onClose={() => toggle("terminal", false)} />}
      </div>
      {open.switcher && (
        <Dialog title="Switch workspace" onClose={() => toggle("switcher", false)}>
          <WorkspacePicker session={session} current={workspace} />
        </Dialog>
      )}
    </div>
  );
}
