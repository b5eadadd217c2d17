// How far the open provider's page has come. A browser tells nothing of a frame from another origin but that it has loaded, even an error.
import { signal } from "@preact/signals";
import { asFields } from "../api/objects";

/** In milliseconds: for a page to load, and then for its Luigi Client to speak. */
const LOAD_TIME = 10_000;
const START_TIME = 3000;

/** hung has not loaded, and silent has loaded but not spoken. */
export const progress = signal<"ready" | "loading" | "hung" | "silent">("ready");

let followed = new AbortController();

/** Takes the frame that Luigi has just made for a page, and that page's loadingIndicator. */
export function followFrame(frame: HTMLIFrameElement, { enabled, hideAutomatically }: Record<string, unknown>) {
  followed.abort();
  const { signal } = (followed = new AbortController());
  const fail = (how: "hung" | "silent", after: number) => setTimeout(() => !signal.aborted && (progress.value = how), after);
  let timer = fail("hung", LOAD_TIME);
  let spoken = false;
  progress.value = enabled ? "loading" : "ready";

  const loaded = () => {
    if (spoken) return;
    clearTimeout(timer);
    timer = fail("silent", START_TIME);
  };
  const heard = ({ source, data }: MessageEvent<unknown>) => {
    const { msg } = asFields(data);
    if (source !== frame.contentWindow || typeof msg !== "string" || !msg.startsWith("luigi.")) return;
    clearTimeout(timer);
    if (!spoken) progress.value = enabled && !hideAutomatically ? "loading" : "ready";
    spoken = true;
    if (msg === "luigi.show-loading-indicator") progress.value = "loading";
    if (msg === "luigi.hide-loading-indicator") progress.value = "ready";
  };
  frame.addEventListener("load", loaded, { signal });
  addEventListener("message", heard, { signal, capture: true });
}
