// This file is loaded with the first terminal, as xterm.js is large.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { connect, pause } from "../api/http";

const [INPUT, RESIZE, PAUSE, RESUME] = ["0", "1", "2", "3"];
/** The codes with which a connection is worth trying again: lost, no answer from kcp, and no way to the shell. */
const PASSING = [1001, 1006, 1013, 4502, 4503];
const RESUME_TIME = 30_000;
/** With this many bytes still to draw, the shell is asked to wait. */
const BACKLOG = 256 << 10;
/** A paste is sent in parts of this many characters, which fit a frame. */
const PART = 64 << 10;

export interface Events {
  onStatus: (text: string) => void;
  /** The user asks for the focus to leave. */
  onLeave: () => void;
}

/** Shows a shell in an element until stop ends, and resolves with why the shell has ended. */
export async function attach(
  element: HTMLElement,
  sessionId: string,
  stop: AbortSignal,
  { onStatus, onLeave }: Events,
): Promise<string> {
  const terminal = new Terminal({
    fontFamily: getComputedStyle(element).fontFamily,
    fontSize: 13,
    scrollback: 5000,
    screenReaderMode: true,
    minimumContrastRatio: 4.5,
    theme: { background: "#14110f", foreground: "#ece7e1" },
    // A program's links stay text.
    linkHandler: { activate: () => undefined },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(element);
  const observer = new ResizeObserver(() => fit.fit());
  observer.observe(element);
  fit.fit();
  terminal.focus();
  // The shell needs Tab.
  terminal.attachCustomKeyEventHandler((event) => {
    const leaves = event.key === "Tab" && event.shiftKey;
    if (leaves && event.type === "keydown") {
      event.preventDefault();
      onLeave();
    }
    return !leaves;
  });

  let socket: WebSocket | undefined;
  const send = (command: string, text = "") => {
    if (socket?.readyState === WebSocket.OPEN) socket.send(new TextEncoder().encode(command + text));
  };
  const size = () => ({ columns: terminal.cols, rows: terminal.rows });
  terminal.onData((data) => {
    for (const [part] of data.matchAll(new RegExp(`[^]{1,${PART}}`, "gu"))) send(INPUT, part);
  });
  terminal.onResize(() => send(RESIZE, JSON.stringify(size())));
  stop.addEventListener("abort", () => {
    observer.disconnect();
    socket?.close(1000);
    terminal.dispose();
  });

  for (let giveUp = Date.now() + RESUME_TIME; !stop.aborted;) {
    let backlog = 0;
    const opened = Date.now();
    const current = (socket = connect("/api/terminal", { sessionId, ...size() }));
    current.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
      onStatus("");
      const output = new Uint8Array(data).subarray(1);
      if (backlog <= BACKLOG && backlog + output.length > BACKLOG) send(PAUSE);
      backlog += output.length;
      terminal.write(output, () => {
        if (backlog > BACKLOG && backlog - output.length <= BACKLOG) send(RESUME);
        backlog -= output.length;
      });
    };
    // A shell that resumes may have nothing to say.
    const sound = setTimeout(() => current.readyState === WebSocket.OPEN && onStatus(""), 2000);
    const { code, reason } = await new Promise<CloseEvent>((closed) => (current.onclose = closed));
    clearTimeout(sound);
    if (Date.now() - opened > 2000 && code < 4000) giveUp = Date.now() + RESUME_TIME;
    if (!PASSING.includes(code) || Date.now() > giveUp) return reason || "the connection to the terminal was lost";
    onStatus("Reconnecting…");
    await pause(500, stop);
  }
  return "";
}
