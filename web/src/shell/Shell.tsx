import { useEffect, useRef, useState } from "preact/hooks";
import { outage, useMay } from "../api/rights";
import { signOut, type Session } from "../auth/session";
import { hasGroup } from "../marketplace/entry";
import { match } from "../navigation/match";
import { TERMINAL_GROUP } from "../terminal/terminal";
import { TerminalPanel } from "../terminal/TerminalPanel";
import { Dialog } from "../ui/Dialog";
import { keepFocus } from "../ui/focus";
import { Icon, IconButton, Logo } from "../ui/Icon";
import { notify } from "../ui/messages";
import { Note } from "../ui/states";
import { sentence } from "../ui/text";
import { HereContext } from "./here";
import { Outlet } from "./Outlet";
import { route } from "./route";
import { Sidebar } from "./Sidebar";
import { switchTheme, theme } from "./theme";
import { useNavigation, useWorkspace } from "./useWorkspace";
import { nameOf, workspaceHref } from "./workspace";
import { WorkspacePicker } from "./WorkspacePicker";

export function Shell({ session, workspace }: { session: Session; workspace: string }) {
  const { here, groups } = useWorkspace(session, workspace);
  const { tree, error } = useNavigation(here, groups);
  const current = tree && match(tree.nodes, route.value.segments);

  // A terminal that is hidden goes on running.
  const [terminal, setTerminal] = useState<"none" | "shown" | "hidden">("none");
  const mayStart = useMay(workspace, { verb: "create", group: TERMINAL_GROUP, resource: "terminals" });
  const offersTerminal = terminal !== "none" || (mayStart && hasGroup(here.installed.items, TERMINAL_GROUP));

  const [open, setOpen] = useState({ menu: false, switcher: false });
  const toggle = (part: keyof typeof open, to = !open[part]) => setOpen((open) => ({ ...open, [part]: to }));
  const main = useRef<HTMLElement>(null);
  useEffect(() => (main.current ? keepFocus(main.current) : undefined), []);
  useEffect(() => {
    toggle("menu", false);
    main.current?.scrollTo(0, 0);
    // The link that led here may be gone, or hidden.
    if (open.menu || (document.activeElement === document.body && current)) main.current?.focus();
  }, [route.value.segments.join("/")]);

  const trouble = outage.value ?? (tree && error);
  return (
    <HereContext.Provider value={here}>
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
          {offersTerminal && (
            <button
              class="quiet"
              aria-label="Terminal"
              aria-expanded={terminal === "shown"}
              onClick={() => setTerminal(terminal === "shown" ? "hidden" : "shown")}
            >
              <Icon name="command-line-interfaces" />
              <span class="wide-only">{terminal === "hidden" ? "Terminal (running)" : "Terminal"}</span>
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
            onClick={() => void signOut().catch((error: unknown) => notify(`You are still signed in. ${sentence(error)}`))}
          />
        </header>
        <Sidebar tree={tree} current={current} />
        <div class="work">
          <aside class="outage" aria-label="Connection" aria-live="polite">
            {trouble !== undefined && <Note tone="warning">Reconnecting, so what you see may be old. {sentence(trouble)}</Note>}
          </aside>
          <main ref={main} tabIndex={-1}>
            <Outlet tree={tree} current={current} error={error} />
          </main>
          {terminal !== "none" && (
            <TerminalPanel workspace={workspace} hidden={terminal === "hidden"} onClose={() => setTerminal("none")} />
          )}
        </div>
        {open.switcher && (
          <Dialog title="Switch workspace" onClose={() => toggle("switcher", false)}>
            <WorkspacePicker session={session} current={workspace} />
          </Dialog>
        )}
      </div>
    </HereContext.Provider>
  );
}
