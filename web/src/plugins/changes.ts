import { urlOf } from "../api/discovery";
import { ApiError, call, hasCode, list, MERGE, post, remove, retryOnConflict, unlessAbsent, withQuery } from "../api/http";
import type { KubeObject } from "../api/objects";
import { inPlainWords } from "../api/refusal";
import { notify } from "../ui/messages";
import { sentence } from "../ui/text";
import { API_VERSION, kindUrl, PLUGINS_GROUP, presetOf, type Instance, type Option, type OptionValue } from "./objects";
import { valuesOf, type Values } from "./values";

/** Drops what kcp puts before the webhook's own words, and the paths that a form has no use for. */
function reworded(error: unknown): never {
  if (!(error instanceof Error) || !error.message.includes("denied the request: ")) inPlainWords(error);
  const text = error.message.replace(/^[^]*?denied the request: /, "").replace(/^spec\.definition: /, "");
  throw new Error(text.replace(/spec\.optionValues\[([^\]]+)\](\.valueFrom\.secret)?/g, "Option $1").replaceAll("\n", ". "));
}

const taken = (kind: string, name: string) => new Error(`There already is a ${kind} ${name}. Choose another name.`);

const CREDENTIALS = { [`${PLUGINS_GROUP}/credentials`]: "true" };
const secretNameFor = (name: string) => `${name}-${Math.random().toString(36).slice(2, 7).padEnd(5, "0")}`;

const secretUrl = (workspace: string, namespace = "default", name = "") =>
  urlOf(workspace, { apiVersion: "v1", plural: "secrets", namespaced: true }, namespace, name);

const ownedBy = (kind: string, { metadata: { name, uid } }: KubeObject) => [{ apiVersion: API_VERSION, kind, name, uid }];

async function write(workspace: string, instance: Instance, optionValues: OptionValue[], query: Record<string, string>) {
  const { name, namespace, uid, generation } = instance.metadata;
  const url = kindUrl(workspace, instance.kind, namespace, uid && name);
  if (!uid)
    return post<Instance>(withQuery(url, query), {
      ...instance,
      apiVersion: API_VERSION,
      spec: { ...instance.spec, optionValues },
    });
  // A merge patch would drop each null among the values.
  return retryOnConflict(async () => {
    const live = await call<Instance>(url);
    if (live.metadata.uid !== uid || live.metadata.generation !== generation)
      throw new ApiError(412, "Someone has just changed this plugin. Close this, and look again.");
    return call<Instance>(withQuery(url, query), { method: "PUT", body: { ...live, spec: { ...live.spec, optionValues } } });
  });
}

/** Whether another instance names a Secret. It fails if kcp does not say. A preset's Plugins follow their preset. */
async function isShared(workspace: string, { metadata: { uid } }: Instance, namespace: string, name: string) {
  const urls = [
    kindUrl(workspace, "AdminPlugin"),
    ...["PluginPreset", "Plugin"].map((kind) => kindUrl(workspace, kind, namespace)),
  ];
  const lists = await Promise.all(urls.map((url) => list<Instance>(url)));
  return lists
    .flatMap(({ items }) => items)
    .some(
      (other) =>
        other.metadata.uid !== uid &&
        !presetOf(other) &&
        other.spec.optionValues?.some(({ valueFrom }) => valueFrom?.secret.name === name),
    );
}

/** Deletes the Secrets that were made for an instance, and that nothing names any more. */
async function dropSecrets(workspace: string, before: Instance, after: OptionValue[]) {
  for (const { valueFrom } of before.spec.optionValues ?? []) {
    if (!valueFrom || after.some((value) => value.valueFrom?.secret.name === valueFrom.secret.name)) continue;
    const { name, namespace = before.metadata.namespace ?? "default" } = valueFrom.secret;
    const url = secretUrl(workspace, namespace, name);
    const secret = await call<{ metadata: { ownerReferences?: { uid: string }[] } }>(url).catch(unlessAbsent);
    const isOwn = secret?.metadata.ownerReferences?.some(({ uid }) => uid === before.metadata.uid);
    if (isOwn && !(await isShared(workspace, before, namespace, name))) await call(url, { method: "DELETE" });
  }
}

/** Creates an instance, or changes the values of one that has a UID. The Secret comes first, so that the instance is never without it. */
export async function save(workspace: string, instance: Instance, options: Option[], form: Values) {
  const { name, namespace, uid } = instance.metadata;
  const secretName = secretNameFor(name);
  const { values, secrets } = valuesOf(options, form, instance.spec.optionValues ?? [], secretName);
  const newSecret = secretUrl(workspace, namespace, secretName);

  let stored: Instance;
  try {
    await write(workspace, instance, values, { dryRun: "All" });
    if (secrets.size > 0) {
      const metadata = { name: secretName, labels: CREDENTIALS, ownerReferences: uid && ownedBy(instance.kind, instance) };
      await post(secretUrl(workspace, namespace), {
        apiVersion: "v1",
        kind: "Secret",
        metadata,
        stringData: Object.fromEntries(secrets),
      });
    }
    stored = await write(workspace, instance, values, {}).catch(async (error: unknown) => {
      // Without kcp's own refusal, the instance may have been stored.
      if (secrets.size > 0 && hasCode(error, 400, 403, 409, 412, 422))
        await call(newSecret, { method: "DELETE" }).catch(() => undefined);
      throw error;
    });
  } catch (error) {
    if (hasCode(error, 409) && !uid) throw taken(instance.kind, name);
    reworded(error);
  }
  try {
    if (uid) await dropSecrets(workspace, instance, values);
    else if (secrets.size > 0)
      await call(newSecret, { ...MERGE, body: { metadata: { ownerReferences: ownedBy(instance.kind, stored) } } });
  } catch (error) {
    void notify(`${name} is saved, but a Secret of it is left for you to delete. ${sentence(error)}`);
  }
}

/** With orphan, the release stays on its cluster. */
export async function uninstall(workspace: string, { kind, metadata: { name, namespace, uid } }: Instance, orphan: boolean) {
  const url = kindUrl(workspace, kind, namespace, name);
  if (orphan) await call(url, { ...MERGE, body: { metadata: { uid, annotations: { [`${PLUGINS_GROUP}/orphan`]: "true" } } } });
  try {
    await remove(url, uid);
  } catch (error) {
    if (!hasCode(error, 404)) throw error;
  }
}

/** Registers a cluster. Its kubeconfig goes into a Secret that is deleted with it. */
export async function addCluster(workspace: string, metadata: KubeObject["metadata"], kubeconfig: string) {
  const url = kindUrl(workspace, "Cluster", metadata.namespace);
  const name = secretNameFor(metadata.name);
  const spec = { kubeconfig: { secretRef: { name, key: "kubeconfig" } } };
  const cluster = await post<KubeObject>(url, { apiVersion: API_VERSION, kind: "Cluster", metadata, spec }).catch(
    (error: unknown) => {
      if (hasCode(error, 409)) throw taken("Cluster", metadata.name);
      reworded(error);
    },
  );
  const own = { name, labels: CREDENTIALS, ownerReferences: ownedBy("Cluster", cluster) };
  await post(secretUrl(workspace, metadata.namespace), {
    apiVersion: "v1",
    kind: "Secret",
    metadata: own,
    stringData: { kubeconfig },
  }).catch(async (error: unknown) => {
    await remove(`${url}/${metadata.name}`, cluster.metadata.uid);
    throw error;
  });
}
