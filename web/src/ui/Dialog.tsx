import type { ComponentChildren } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { route } from "../shell/route";
import { useAction } from "./hooks";
import { IconButton } from "./Icon";
import { Problem } from "./states";

interface Props {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
  /** The main button. The dialog closes when run succeeds, and shows why if it does not. */
  action?: { label: string; run: () => Promise<unknown>; danger?: boolean; disabled?: boolean };
  cancel?: string;
  wide?: boolean;
}

/** For this many milliseconds, a click may be the second half of the one that opened the dialog. */
const DOUBLE_CLICK = 500;

/** A modal dialog, which is open for as long as it is rendered. It cannot be dismissed while its action runs, as that cannot be taken back. */
export function Dialog({ title, onClose, children, action, cancel = action ? "Cancel" : "Close", wide }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const { busy, error, run } = useAction();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    return () => {
      // The button that opened it may be gone by now.
      setTimeout(() => {
        if (document.activeElement !== document.body) return;
        (opener instanceof HTMLElement && opener.isConnected ? opener : document.querySelector("main"))?.focus();
      });
    };
  }, []);

  // It belongs to the page that it was opened on, which Back leaves.
  const [opened] = useState(route.value);
  const left = route.value !== opened && !busy;
  useEffect(() => {
    if (left) onClose();
  }, [left]);

  const [settled, setSettled] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(true), DOUBLE_CLICK);
    return () => clearTimeout(timer);
  }, []);

  const disabled = !settled || action?.disabled;
  const submit = (event: Event) => {
    event.preventDefault();
    // It may be drawn inside a page's own form.
    event.stopPropagation();
    if (action && !disabled) run(() => action.run().then(onClose));
  };
  return (
    <dialog
      ref={dialog}
      class={wide ? "wide" : undefined}
      aria-labelledby={heading}
      onCancel={(event) => busy && event.preventDefault()}
      // Browsers let a second Escape through.
      onClose={() => (busy ? dialog.current?.showModal() : onClose())}
    >
      <form onSubmit={submit}>
        <header>
          <h2 id={heading}>{title}</h2>
          <IconButton icon="decline" label="Close" disabled={busy} onClick={onClose} />
        </header>
        <div class="body" tabIndex={0} role="group" aria-labelledby={heading}>
          {children}
        </div>
        <Problem error={error} />
        <footer>
          <button type="button" disabled={busy} onClick={onClose}>
            {cancel}
          </button>
          {action && (
            <button class={action.danger ? "danger" : "primary"} disabled={disabled} aria-busy={busy}>
              {busy && <span class="spinner" />}
              {action.label}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}
