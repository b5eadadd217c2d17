import type { Terminal } from "@xterm/xterm";

/** Takes the keys that are the page's, and not the shell's. */
export function handleKeys(terminal: Terminal, onLeave: () => void) {
  terminal.attachCustomKeyEventHandler((event) => {
    const withControl = (letter: string) => event.ctrlKey && !event.altKey && event.key.toLowerCase() === letter;
    const take = (action: () => void) => {
      event.preventDefault();
      if (event.type === "keydown") action();
      return false;
    };
    // The shell needs Tab.
    if (event.key === "Tab" && event.shiftKey) return take(onLeave);
    if (withControl("c") && (event.shiftKey || terminal.hasSelection())) return take(() => copy(terminal));
    // The browser then pastes.
    return !withControl("v");
  });

  // With screenReaderMode, xterm.js drops text that comes without a key, such as an emoji or dictation.
  let byKey = false;
  const listen = <K extends keyof HTMLElementEventMap>(type: K, handle: (event: HTMLElementEventMap[K]) => void) =>
    terminal.textarea?.addEventListener(type, handle, { capture: true });
  // An input method's keys have no names, and xterm.js reads their text itself.
  listen("keydown", ({ key }) => (byKey = key === "Process" || key === "Unidentified"));
  listen("keypress", () => (byKey = true));
  listen("keyup", () => (byKey = false));
  listen("beforeinput", (event) => {
    if (!byKey && event.data && event.inputType === "insertText" && !event.isComposing) terminal.input(event.data);
    byKey = false;
  });
}

/** The next Ctrl+C is then the shell's again. */
function copy(terminal: Terminal) {
  if (!terminal.hasSelection()) return;
  void navigator.clipboard.writeText(terminal.getSelection()).catch(() => undefined);
  terminal.clearSelection();
}
