// What both sample pages do with the Luigi Client.
import { addContextUpdateListener, addInitListener, linkManager, uxManager } from "@luigi-project/client";

/** Calls draw with the form's values, at first and after each change. */
export function start(list: string, draw: (values: (name: string) => string) => string) {
  const form = document.querySelector("form");
  const write = (selector: string, text: string) => document.querySelector(selector)?.replaceChildren(text);
  const update = () =>
    write(
      "pre",
      draw((name) => form?.querySelector<HTMLInputElement>(`[name=${name}]`)?.value.trim() ?? ""),
    );
  form?.addEventListener("input", update);
  form?.addEventListener("submit", (event) => event.preventDefault());
  update();

  const takeContext = (context: Record<string, unknown>) => {
    write("#workspace", String(context.kcpPath));
    document.documentElement.style.colorScheme = String(uxManager().getCurrentTheme());
  };
  addInitListener(takeContext, true);
  addContextUpdateListener(takeContext);
  document.querySelector("button")?.addEventListener("click", () => linkManager().navigate(`/${list}`));
}
