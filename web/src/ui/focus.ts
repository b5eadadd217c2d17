const CONTROLS = "a[href], button:enabled, input:enabled, select:enabled, textarea:enabled, summary";

/** When the control that has the focus goes, gives the focus to the nearest that stays, and not to the body. It returns the function that ends this. */
export function keepFocus(area: HTMLElement): () => void {
  let around: Element[] = [];
  const remember = (event: FocusEvent) => {
    around = event.composedPath().filter((target) => target instanceof Element);
  };
  const observer = new MutationObserver(() => {
    if (document.activeElement !== document.body || around[0]?.isConnected !== false) return;
    const near = around.find((element) => element.isConnected && (element === area || element.querySelector(CONTROLS)));
    // A dialog gives the focus back by itself.
    if (around.some((element) => element instanceof HTMLDialogElement && !element.isConnected)) return;
    const next = near === area ? area : near?.querySelector<HTMLElement>(CONTROLS);
    next?.focus({ preventScroll: true });
  });
  area.addEventListener("focusin", remember);
  observer.observe(area, { childList: true, subtree: true });
  return () => {
    area.removeEventListener("focusin", remember);
    observer.disconnect();
  };
}
