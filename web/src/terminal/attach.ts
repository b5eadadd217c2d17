// This file is loaded with the first terminal, as xterm.js is large.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { connect, pause } from "../api/http";
import { isSame } from "../api/objects";
import { handleKeys } from "./keys";

const [INPUT, RESIZE, PAUSE, RESUME] = ["0", "1", "2", "3"];
/** The agent's command that says where its output starts. */
const STARTS_AT = "1".charCodeAt(0);
/** The codes with which a connection is worth trying again: lost, no answer from kcp, and no way to the shell. */
const PASSING = [1001, 1006, 1013, 4502, 4503];
/** Another connection has taken the shell, and the user may want it back. */
const REPLACED = 4000;
const RESUME_TIME = 30_000;
/** With this many bytes still to draw, the shell is asked to wait. */
const BACKLOG = 256 << 10;
/** A paste is sent in parts of this many characters, which fit a frame. */
const PART = 64 << 10;

/** A place in one shell's output. */
interface Position {
  shell: string;
  offset: number;
}

export interface Events {
  onStatus: (text: string) => void;
  /** The user asks for the focus to leave. */
  onLeave: () => void;
  /** The shell may still run, but is out of reach. This resolves once it is to be tried again. */
  onLost: (reason: string) => Promise<void>;
}

/** Shows a shell in an element until stop ends, and resolves with why the shell has ended. */
export async function attach(
  element: HTMLElement,
  sessionId: string,
  stop: AbortSignal,
  { onStatus, onLeave, onLost }: Events,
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
  const observer = new ResizeObserver(() => element.checkVisibility() && fit.fit());
  observer.observe(element);
  fit.fit();
  terminal.focus();
  handleKeys(terminal, onLeave);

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

  let resume: Position = { shell: "", offset: 0 };
  for (let giveUp = Date.now() + RESUME_TIME; !stop.aborted;) {
    let backlog = 0;
    // The portal sends as text why a terminal has failed.
    let failure = "";
    const current = (socket = connect("/api/terminal", { sessionId, resume, ...size() }));
    current.onmessage = ({ data }: MessageEvent<ArrayBuffer | string>) => {
      if (typeof data === "string") {
        failure ||= data;
        return;
      }
      onStatus("");
      giveUp = Infinity;
      const frame = new Uint8Array(data);
      const output = frame.subarray(1);
      if (frame[0] === STARTS_AT) {
        const from = JSON.parse(new TextDecoder().decode(output)) as Position;
        if (resume.shell && !isSame(from, resume))
          terminal.write("\r\n[Some output was lost while the connection was down.]\r\n");
        resume = from;
        return;
      }
      resume.offset += output.length;
      if (backlog <= BACKLOG && backlog + output.length > BACKLOG) send(PAUSE);
      backlog += output.length;
      terminal.write(output, () => {
        if (backlog > BACKLOG && backlog - output.length <= BACKLOG) send(RESUME);
        backlog -= output.length;
      });
    };
    const { code, reason } = await new Promise<CloseEvent>((closed) => (current.onclose = closed));
    const why = failure || reason || "the connection to the terminal was lost";
    if (!PASSING.includes(code) && code !== REPLACED) return why;
    giveUp = Math.min(giveUp, Date.now() + RESUME_TIME);
    if (code === REPLACED || Date.now() > giveUp) {
      await onLost(why);
      giveUp = Infinity;
      terminal.focus();
    }
    onStatus("Reconnecting…");
    await pause(500, stop);
  }
  return "";
}
