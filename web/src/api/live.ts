import { signal, type ReadonlySignal } from "@preact/signals";
import { connect, hasCode, list, pause, Timeout, withQuery } from "./http";
import { parseJson } from "./json";
import type { KubeList, KubeObject } from "./objects";
import { AS_TABLE, objectsIn, type Printed, type PrinterColumn } from "./table";

/** Without items it is loading or has failed. With items and an error, they may be out of date. */
export interface Listing<T> {
  items?: T[];
  /** Only a list that is followed as a table has any. */
  columns?: PrinterColumn[];
  error?: unknown;
}

interface WatchEvent<T> {
  type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK" | "ERROR";
  object: T & Printed<T>;
}

/** Events that come within this many milliseconds are drawn together. */
const BATCH = 30;
/** A service that is starting gets this many tries before the user hears of it. */
const QUIET_TRIES = 3;

const keyOf = ({ metadata }: KubeObject) => `${metadata.namespace ?? ""}/${metadata.name}`;

/** Lists a resource, and keeps the list current by watch until stop ends. */
export function follow<T extends KubeObject>(
  objectsPath: string,
  stop: AbortSignal,
  asTable = false,
): ReadonlySignal<Listing<T>> {
  const [path, accept] = asTable
    ? [withQuery(objectsPath, { includeObject: "Object" }), AS_TABLE]
    : [objectsPath, "application/json"];
  let columns: PrinterColumn[] = [];
  const rowsOf = (table: Printed<T>) => objectsIn(table, (columns = table.columnDefinitions ?? columns));
  const listing = signal<Listing<T>>({});
  let objects = new Map<string, T>();
  let version = "";
  let timer: number | undefined;

  const publish = () => {
    clearTimeout(timer);
    timer = undefined;
    listing.value = { columns, items: [...objects].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, object]) => object) };
  };

  const apply = ({ type, object }: WatchEvent<T>) => {
    version = type === "ERROR" ? "" : (object.metadata.resourceVersion ?? "");
    if (type === "ERROR" || type === "BOOKMARK") return;
    for (const changed of asTable ? rowsOf(object) : [object]) {
      if (type === "DELETED") objects.delete(keyOf(changed));
      else objects.set(keyOf(changed), changed);
    }
    timer ??= setTimeout(publish, BATCH);
  };

  const run = async () => {
    for (let failures = 0; !stop.aborted;) {
      const started = Date.now();
      try {
        if (!version) {
          const listed = await list<T>(path, { signal: stop, headers: { Accept: accept } }, (page: KubeList<T> & Printed<T>) =>
            asTable ? rowsOf(page) : (page.items ?? []),
          );
          objects = new Map(listed.items.map((object) => [keyOf(object), object]));
          version = listed.version;
          publish();
        }
        const watched = withQuery(path, { watch: "true", allowWatchBookmarks: "true", resourceVersion: version });
        // After any trouble, a list tells what is wrong, or sets all right.
        if (!(await watch({ path: watched, accept }, apply, stop))) version = "";
        failures = Date.now() - started > 10_000 ? 0 : failures + 1;
      } catch (error) {
        clearTimeout(timer);
        timer = undefined;
        if (hasCode(error, 401, 403, 404)) listing.value = { error };
        else if (failures >= QUIET_TRIES || error instanceof Timeout) listing.value = { ...listing.peek(), error };
        failures++;
      }
      await pause(Math.min(150 * 2 ** failures, 8000) * (0.5 + Math.random()), stop);
    }
  };
  void run();
  return listing;
}

/** Resolves when the watch ends, with whether it did so in good order. */
function watch<T>(hello: object, apply: (event: WatchEvent<T>) => void, stop: AbortSignal): Promise<boolean> {
  if (stop.aborted) return Promise.resolve(true);
  return new Promise((resolve) => {
    const socket = connect("/api/watch", hello);
    const close = () => socket.close(1000);
    stop.addEventListener("abort", close);
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      if (data) apply(parseJson(data) as WatchEvent<T>);
    };
    socket.onclose = ({ code }) => {
      stop.removeEventListener("abort", close);
      resolve(code === 1000);
    };
  });
}
