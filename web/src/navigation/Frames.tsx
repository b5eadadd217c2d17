import { useEffect, useState } from "preact/hooks";
import { pause, post } from "../api/http";
import { theme } from "../shell/theme";
import { useTitle } from "../ui/hooks";
import { Failed } from "../ui/states";
import { dropFrames } from "./iframes";
import { configure, isStarted } from "./luigi";
import type { Match } from "./match";
import type { NavNode } from "./node";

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
