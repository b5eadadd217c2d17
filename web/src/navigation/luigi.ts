// Luigi loads providers' pages, and answers their Luigi Client. The shell draws everything else.
import { asFields, asText } from "../api/objects";
import { syncRoute } from "../shell/route";
import { ask, notify } from "../ui/messages";
import type { NavNode } from "./tree";

interface LuigiCore {
  setConfig(config: object): Promise<void>;
  configChanged(scope: string): void;
  theming(): { setCurrentTheme(id: string): void };
}

type Frame = HTMLIFrameElement & { luigi?: { viewUrl?: string } };

export interface Setup {
  nodes: NavNode[];
  theme: string;
  /** The user's token, for frames of these origins alone. */
  token: string;
  tokenOrigins: string[];
}

let setup: Setup = { nodes: [], theme: "light", token: "", tokenOrigins: [] };
let started: Promise<LuigiCore> | undefined;

/** Loads Luigi the first time. After that, it has the open page told of the change. */
export async function configure(next: Setup) {
  const changed = JSON.stringify(next) !== JSON.stringify(setup);
  setup = next;
  const running = started;
  const luigi = await (started ??= start());
  luigi.theming().setCurrentTheme(setup.theme);
  if (running && changed) luigi.configChanged("navigation.nodes");
}

export const isStarted = () => started !== undefined;

const frames = () => [...document.querySelectorAll<Frame>("[luigi-app-root] iframe")];
const originOf = (frame: Frame) => new URL(frame.luigi?.viewUrl ?? "about:blank", location.href).origin;

/** Luigi keeps a frame for a while after its page was left, and would go on obeying it. */
export function dropFrames() {
  for (const frame of frames()) frame.remove();
}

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
    ...(view.type === "frame" ? { ...luigi, viewUrl: view.url } : { navigationContext: luigi.navigationContext, compound: {} }),
    pathSegment: segment,
    label,
    context: { ...Object.fromEntries(Object.entries(context).filter(([key]) => key !== LUIGIS_OWN)), token: guardedToken },
    // A page without a Luigi Client would never end the wait.
    loadingIndicator: { enabled: false },
    children: children.length > 0 && !luigi.virtualTree ? children.map(toLuigi) : undefined,
  };
}

async function start(): Promise<LuigiCore> {
  await import("@luigi-project/core");
  const luigi = (window as unknown as { Luigi: LuigiCore }).Luigi;
  addEventListener("message", answerDialogs, { capture: true });
  await new Promise((luigiAfterInit) => {
    void luigi.setConfig({
      navigation: { nodes: () => setup.nodes.map(toLuigi), nodeChangeHook: () => setTimeout(syncRoute) },
      routing: { useHashRouting: true, pageNotFoundHandler: () => ({ ignoreLuigiErrorHandling: true }) },
      settings: {
        hideNavigation: true,
        header: { disabled: true },
        thirdPartyCookieCheck: { disabled: true },
        theming: { defaultTheme: setup.theme, themes: [{ id: "light" }, { id: "dark" }] },
        customAlertHandler: () => Promise.resolve(),
        iframeCreationInterceptor: (frame: Frame, _: unknown, node: { label: string }) => (frame.title = node.label),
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

/** Shows a page's alerts and questions as text, under the name of its host, where Luigi would show markup. */
function answerDialogs(event: MessageEvent<unknown>) {
  const { msg, data } = asFields(event.data);
  if (msg !== "luigi.ux.alert.show" && msg !== "luigi.ux.confirmationModal.show") return;
  event.stopImmediatePropagation();
  const frame = frames().find((frame) => frame.contentWindow === event.source && originOf(frame) === event.origin);
  if (!frame) return;
  const reply = (message: object) => frame.contentWindow?.postMessage(message, event.origin);
  const settings = asFields(asFields(data).settings);
  const text = (key: string) => asText(settings[key]).slice(0, 1000);
  const { host } = new URL(event.origin);

  if (msg === "luigi.ux.alert.show") {
    void notify(`${host}: ${text("text")}`).then(() => reply({ msg: "luigi.ux.alert.hide", id: settings.id }));
  } else {
    const question = { title: `${host} asks`, text: [text("header"), text("body")].filter(Boolean).join("\n") };
    void ask({ ...question, yes: text("buttonConfirm") || "Yes", no: text("buttonDismiss") || "No" }).then((confirmed) =>
      reply({ msg: "luigi.ux.confirmationModal.hide", data: { confirmed } }),
    );
  }
}
