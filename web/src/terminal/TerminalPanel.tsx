import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { sessionEnded, sessionKey } from "../api/http";
import { IconButton } from "../ui/Icon";
import { ask } from "../ui/messages";
import { sentence } from "../ui/text";
import { createTerminal } from "./terminal";

interface State {
  text: string;
  ended?: boolean;
  /** It is set while the shell is out of reach. */
  reconnect?: () => void;
}

const KEYS = navigator.userAgent.includes("Mac") ? "⌘C copies, ⌘V pastes" : "Ctrl+Shift+C copies, Ctrl+V pastes";

export function TerminalPanel({ workspace, hidden, onClose }: { workspace: string; hidden: boolean; onClose: () => void }) {
  const screen = useRef<HTMLDivElement>(null);
  const panel = useRef<HTMLElement>(null);
  const [state, setState] = useState<State>({ text: "" });
  const [starts, setStarts] = useState(0);
  const [tall, setTall] = useState(false);

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    const say = (text: string) => !signal.aborted && setState((old) => (old.text === text ? old : { text }));
    const run = async () => {
      say("Starting…");
      const [sessionId, { attach }] = await Promise.all([
        createTerminal(workspace, signal, (reason) => say(`Starting… ${reason}`)),
        import("./attach"),
      ]);
      if (!screen.current || signal.aborted) return "";
      return attach(screen.current, sessionId, signal, {
        onStatus: say,
        onLeave: () => panel.current?.querySelector("button")?.focus(),
        onLost: (reason) =>
          new Promise((reconnect) => {
            addEventListener("online", () => reconnect(), { signal, once: true });
            setState({ text: `${sentence(reason)} Its shell may still be running.`, reconnect });
          }),
      });
    };
    const end = (reason: unknown) => !signal.aborted && setState({ text: sentence(reason), ended: true });
    run().then(end, end);
    const leave = () => {
      end("this page was left");
      stop.abort();
    };
    addEventListener("pagehide", leave, { signal });
    return () => stop.abort();
  }, [starts]);

  useEffect(() => {
    const warn = (event: Event) => !state.ended && sessionKey() && !sessionEnded.value && event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [state.ended]);
  useLayoutEffect(() => {
    if (!hidden) screen.current?.querySelector("textarea")?.focus();
  }, [hidden]);

  const close = async () => {
    const question = {
      title: "End this terminal?",
      text: "Whatever runs in it is stopped. The button in the header only hides it.",
      yes: "End it",
      no: "Keep it",
    };
    if (state.ended || (await ask(question))) onClose();
  };
  return (
    <section ref={panel} class={`terminal-panel ${tall ? "tall" : ""}`} aria-label="Terminal" hidden={hidden}>
      <div class="row">
        <strong>Terminal</strong>
        <span class="grow" role="status">
          {state.text}
        </span>
        {state.reconnect && <button onClick={() => state.reconnect?.()}>Reconnect</button>}
        {state.ended && <button onClick={() => setStarts(starts + 1)}>New terminal</button>}
        {!state.text && <span class="wide-only small">{KEYS}, Shift+Tab leaves</span>}
        <IconButton
          icon={tall ? "exit-full-screen" : "full-screen"}
          label={tall ? "Shrink the terminal" : "Enlarge the terminal"}
          onClick={() => setTall(!tall)}
        />
        <IconButton icon="decline" label="Close the terminal" onClick={() => void close()} />
      </div>
      <div ref={screen} class="screen" />
    </section>
  );
}
