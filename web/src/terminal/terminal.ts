import { urlOf } from "../api/discovery";
import { call, pause, portalApi, post } from "../api/http";
import type { Condition, KubeObject } from "../api/objects";

export const TERMINAL_GROUP = "terminal.platform-mesh.io";

const SERVED = { apiVersion: `${TERMINAL_GROUP}/v1alpha1`, plural: "terminals", namespaced: false };

interface Terminal extends KubeObject {
  status?: { phase?: string; sessionId?: string; conditions?: Condition[] };
}

/** Makes a Terminal that lasts until stop or the login ends, and returns its session's ID once it is ready. */
export async function createTerminal(workspace: string, stop: AbortSignal, onWaiting: (reason: string) => void): Promise<string> {
  const { name, uid } = await post<{ name: string; uid: string }>(portalApi(workspace, "/terminals"), {});
  const url = urlOf(workspace, SERVED, "", name);
  // If this is lost, the end of the login or the Terminal's idle timeout ends it.
  const remove = () => void call(`/api/portal/terminals/${uid}`, { method: "DELETE", keepalive: true }).catch(() => undefined);
  if (stop.aborted) remove();
  stop.addEventListener("abort", remove);

  // Its user may have no more than create and get, so this does not watch.
  for (let wait = 100; ; wait = Math.min(wait * 1.5, 2000)) {
    const { status } = await call<Terminal>(url, { signal: stop });
    const reason = status?.conditions?.find(({ type }) => type === "Ready")?.message ?? "";
    if (status?.phase === "Ready" && status.sessionId) return status.sessionId;
    if (status?.phase === "Failed") throw new Error(reason);
    onWaiting(reason);
    await pause(wait, stop);
  }
}
