// Luigi only loads pages, and gets only nodes that the portal has checked. Its own navigation would let one provider's
// parameter or web component disturb all others, and its styles weigh a megabyte.

import { useEffect, useState } from "preact/hooks";
import { pause, post } from "../api/http";
import { theme } from "../shell/theme";
import { useTitle } from "../ui/hooks";
import { Failed, Loading, Note } from "../ui/states";
import { dropFrames } from "./iframes";
import { configure, isStarted, reloadPage } from "./luigi";
import type { Match } from "./match";
import type { NavNode } from "./node";
import { progress } from "./progress";

/** How often an allowed page's token is looked at, in milliseconds. */
const TOKEN_INTERVAL = 10_000;

/** Where Luigi puts a provider's page. It stays in the document, as Luigi starts only once. */
export function Frames({ nodes, current, tokenOrigins }: { nodes?: NavNode[]; current?: Match; tokenOrigins: string[] }) {
  const view = current?.node.view;
  const origin = view?.type === "frame" ? view.origin : undefined;
  const token = useToken(tokenOrigins[0] && (origin !== undefined || isStarted()) ? tokenOrigins[0] : undefined);
  const [error, setError] = useState<unknown>();
  useTitle(origin && current?.node.label);

  useEffect(() => {
    if (!origin) dropFrames();
  }, [origin]);
  useEffect(() => {
    // A page reads its context once it starts, so Luigi waits for the token.
    if (!nodes || (!origin && !isStarted()) || (tokenOrigins.length > 0 && token === undefined)) return;
    configure({ nodes, theme: theme.value, token: token ?? "", tokenOrigins }).catch(setError);
  }, [nodes, origin, theme.value, token]);

  return (
    <div class="frames" hidden={!origin}>
      {origin && <h1 class="unseen">{current?.node.label}</h1>}
      {error !== undefined && <Failed what="this page" error={error} retry={() => location.reload()} />}
      <div luigi-app-root="" />
      {origin && <Progress host={new URL(origin).host} />}
    </div>
  );
}

function Progress({ host }: { host: string }) {
  if (progress.value === "ready") return null;
  return (
    <div class="progress">
      {progress.value === "loading" ? (
        <Loading what="Loading the page" />
      ) : (
        <Note tone="warning">
          <p role="status">
            {progress.value === "hung"
              ? `This page takes too long to load. Its provider's server, ${host}, may be down.`
              : `This page has not answered the portal. If it is blank or shows an error, its provider's server, ${host}, may be down.`}
          </p>
          <div class="row">
            <button onClick={() => void reloadPage()}>Try again</button>
            <button onClick={() => (progress.value = "ready")}>Dismiss</button>
          </div>
        </Note>
      )}
    </div>
  );
}

/** Gives undefined until the server has answered, and the empty text if it has refused. */
function useToken(origin: string | undefined): string | undefined {
  const [token, setToken] = useState<string>();
  useEffect(() => {
    if (!origin) return;
    const stop = new AbortController();
    void (async () => {
      while (!stop.signal.aborted) {
        setToken((await post<{ token: string }>("/api/session/token", { origin }).catch(() => ({ token: "" }))).token);
        await pause(TOKEN_INTERVAL, stop.signal);
      }
    })();
    return () => stop.abort();
  }, [origin]);
  return token;
}
