import { useEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "../ui/Icon";
import { sentence } from "../ui/text";
import { createTerminal } from "./terminal";

export function TerminalPanel({ workspace, onClose }: { workspace: string; onClose: () => void }) {
  const screen = useRef<HTMLDivElement>(null);
  const panel = useRef<HTMLElement>(null);
  const [state, setState] = useState({ text: "", ended: false });
  const [starts, setStarts] = useState(0);
  const [tall, setTall] = useState(false);

  useEffect(() => {
    const stop = new AbortController();
    const say = (text: string, ended = false) =>
      !stop.signal.aborted && setState((old) => (old.text === text && old.ended === ended ? old : { text, ended }));
    const run = async () => {
      say("Starting…");
      const [sessionId, { attach }] = await Promise.all([
        createTerminal(workspace, stop.signal, (reason) => say(`Starting… ${reason}`)),
        import("./attach"),
      ]);
      if (!screen.current || stop.signal.aborted) return "";
      return attach(screen.current, sessionId, stop.signal, {
        onStatus: say,
        onLeave: () => panel.current?.querySelector("button")?.focus(),
      });
    };
    const end = (reason: unknown) => say(sentence(reason), true);
    run().then(end, end);
    const leave = () => {
      end("this page was left");
      stop.abort();
    };
    addEventListener("pagehide", leave);
    return () => {
      removeEventListener("pagehide", leave);
      stop.abort();
    };
  }, [starts]);

  return (
    <section ref={panel} class={`terminal-panel ${tall ? "tall" : ""}`} aria-label="Terminal">
      <div class="row">
        <strong>Terminal</strong>
        <span class="grow" role="status">
          {state.text}
        </span>
        {state.ended ? (
          <button onClick={() => setStarts(starts + 1)}>New terminal</button>
        ) : (
          <span class="wide-only small">Shift+Tab leaves it</span>
        )}
        <IconButton
          icon={tall ? "exit-full-screen" : "full-screen"}
          label={tall ? "Shrink the terminal" : "Enlarge the terminal"}
          onClick={() => setTall(!tall)}
        />
        <IconButton icon="decline" label="Close the terminal" onClick={onClose} />
      </div>
      <div ref={screen} class="screen" />
    </section>
  );
}
