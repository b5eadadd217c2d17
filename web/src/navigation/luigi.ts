// Luigi loads providers' pages, and answers their Luigi Client. The shell draws everything else.
import type { Fields } from "../api/objects";
import { syncRoute } from "../shell/route";
import { ask } from "../ui/messages";
import { dropFrames, frames, originOf, type Frame } from "./iframes";
import { firstPage } from "./match";
import { followFrame } from "./progress";
import { answerRequest } from "./requests";
import type { NavNode } from "./node";

interface LuigiCore {
  setConfig(config: object): Promise<void>;
  configChanged(scope: string): void;
  ux(): { getDirtyStatus(): boolean };
  theming(): { setCurrentTheme(id: string): void };
}

export interface Setup {
  nodes: NavNode[];
  theme: string;
  /** The user's token, for frames of these origins alone. */
  token: string;
  tokenOrigins: string[];
}

let setup: Setup = { nodes: [], theme: "light", token: "", tokenOrigins: [] };
let started: Promise<LuigiCore> | undefined;

/** What Luigi was last told. */
let told = "";
let retry: number | undefined;

/** Loads Luigi the first time. After that, it has the open page told of any change. */
export async function configure(next: Setup) {
  setup = next;
  const digest = JSON.stringify([setup.theme, setup.token, setup.nodes.map(toLuigi)], (key, value: unknown) =>
    key === "token" ? undefined : value,
  );
  if (!started) told = digest;
  const luigi = await (started ??= start());
  if (next !== setup) return;
  clearTimeout(retry);
  if (digest === told) return;
  // Luigi takes a change for a navigation, and would ask whether to leave the page.
  if (luigi.ux().getDirtyStatus()) {
    retry = setTimeout(() => void configure(setup), 1000);
    return;
  }
  told = digest;
  luigi.theming().setCurrentTheme(setup.theme);
  luigi.configChanged("navigation.nodes");
}

export const isStarted = () => started !== undefined;

/**
 * A page can have Luigi send it another page's context. So the token is in no context as text. It becomes
 * text when a message is encoded, and only if every frame that could get that message may have it.
 */
const guardedToken = {
  toJSON: () =>
    setup.token && frames().every((frame) => setup.tokenOrigins.includes(originOf(frame))) ? setup.token : undefined,
  toString: () => "",
};

/** Luigi fails on a context that has this key. */
const LUIGIS_OWN = "parentNavigationContexts";

function toLuigi({ view, segment, label, context, luigi, children }: NavNode): object {
  return {
    // An empty compound is a route for which Luigi shows nothing.
    ...(view.type === "frame"
      ? // Luigi puts a slash before the route within a virtual tree.
        { ...luigi, viewUrl: luigi.virtualTree ? view.url.replace(/\/$/, "") : view.url }
      : { navigationContext: luigi.navigationContext, compound: { children: [] } }),
    pathSegment: segment,
    label,
    context: { ...Object.fromEntries(Object.entries(context ?? {}).filter(([key]) => key !== LUIGIS_OWN)), token: guardedToken },
    // The shell draws its own, as a page without a Luigi Client would never end Luigi's.
    indicator: luigi.loadingIndicator,
    loadingIndicator: { enabled: false },
    children: children.length > 0 && !luigi.virtualTree ? children.map(toLuigi) : undefined,
  };
}

async function start(): Promise<LuigiCore> {
  await import("@luigi-project/core");
  const luigi = (window as unknown as { Luigi: LuigiCore }).Luigi;
  addEventListener("message", answerRequest, { capture: true });
  await new Promise((luigiAfterInit) => {
    void luigi.setConfig({
      navigation: {
        nodes: () => ({ children: setup.nodes.map(toLuigi), defaultChildNode: firstPage(setup.nodes, [])?.[0] }),
        nodeChangeHook: (_: unknown, node: { viewUrl?: string }) => afterNavigation(node.viewUrl),
      },
      routing: { useHashRouting: true, pageNotFoundHandler: () => ({ ignoreLuigiErrorHandling: true }) },
      settings: {
        hideNavigation: true,
        // It would take the whole shell out of the order of tabs.
        backdropDisabled: true,
        header: { disabled: true },
        thirdPartyCookieCheck: { disabled: true },
        theming: { defaultTheme: setup.theme, themes: [{ id: "light" }, { id: "dark" }] },
        customAlertHandler: () => Promise.resolve(),
        iframeCreationInterceptor: (frame: Frame, _: unknown, node: { label: string; indicator: Fields }, type: string) => {
          frame.title = node.label;
          if (type === "main") followFrame(frame, node.indicator);
        },
        unsavedChangesHandler: async () => {
          const question = { title: "Leave this page?", text: "Its unsaved changes will be lost.", yes: "Leave", no: "Stay" };
          if (!(await ask(question))) throw new Error("the user stays");
        },
      },
      lifecycleHooks: { luigiAfterInit },
    });
  });
  return luigi;
}

/** Loads the open page anew. */
export async function reloadPage() {
  dropFrames();
  const luigi = await started;
  setTimeout(() => luigi?.configChanged("navigation.nodes"));
}

function afterNavigation(viewUrl: string | undefined) {
  setTimeout(syncRoute);
  // A page can ask to stay while the route moves on, and must not so stand under another origin's entry.
  const open = document.querySelector<Frame>(".iframeContainer > iframe");
  if (open && viewUrl && originOf(open) !== new URL(viewUrl).origin) void reloadPage();
}
