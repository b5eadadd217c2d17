// An address is /workspaces/<path>#/<route>?<query>. The route is Luigi's too, so that a page's links stay in its workspace.
import { signal } from "@preact/signals";
import { decodeSegment } from "../navigation/links";

export interface Route {
  segments: string[];
  query: URLSearchParams;
}

function read(): Route {
  const [, path = "", query] = /^#?([^?#]*)(?:\?([^#]*))?/.exec(location.hash) ?? [];
  return { segments: path.split("/").filter(Boolean).map(decodeSegment), query: new URLSearchParams(query) };
}

export const route = signal(read());

let known = location.hash;

/** Takes up a change of the address. */
export function syncRoute() {
  if (known !== location.hash) route.value = read();
  known = location.hash;
}

// Luigi gets its turn first, as it may undo the change to ask about unsaved work.
addEventListener("popstate", () => setTimeout(syncRoute));

export function href(segments: string[], query: URLSearchParams | Record<string, string> = {}) {
  const search = new URLSearchParams([...new URLSearchParams(query)].filter(([, value]) => value)).toString();
  return `#/${segments.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

/** Goes elsewhere, without a step in the history. */
export const redirect = (to: string) => location.replace(to);

/** Changes a part of the query, without a step in the history. The empty value removes it. */
export function setQuery(values: Record<string, string>) {
  history.replaceState(null, "", href(route.value.segments, { ...Object.fromEntries(route.value.query), ...values }));
  syncRoute();
}
