import { urlOf } from "../api/discovery";
import { call, hasCode, MERGE, post, withQuery } from "../api/http";
import { sentence } from "../ui/text";
import { API_VERSION, kindUrl, PLUGINS_GROUP, type Instance, type Option } from "./objects";
import { valuesOf, type Form } from "./values";

/** Drops what kcp puts before the webhook's own words, and the paths that a form has no use for. */
function reworded(error: unknown): unknown {
  if (!(error instanceof Error) || !error.message.includes("denied the request: ")) return error;
  const text = error.message.replace(/^[^]*?denied the request: /, "").replace(/^spec\.definition: /, "");
  return new Error(text.replace(/spec\.optionValues\[([^\]]+)\]/g, "Option $1").replaceAll("\n", ". "));
}

/** Creates an instance, or changes the values of one that has a UID. */
export async function save(workspace: string, instance: Instance, options: Option[], form: Form) {
  const { name, namespace, uid, generation } = instance.metadata;
  const secretName = `${name}-${Math.random().toString(36).slice(2, 7).padEnd(5, "0")}`;
  const { values: optionValues, secrets } = valuesOf(options, form, instance.spec.optionValues ?? [], secretName);

  const write = async (query: Record<string, string>) => {
    const url = kindUrl(workspace, instance.kind, namespace, uid && name);
    const body = { ...instance, apiVersion: API_VERSION, spec: { ...instance.spec, optionValues } };
    if (!uid) return post<Instance>(withQuery(url, query), body);
    const { metadata } = await call<Instance>(url);
    if (metadata.uid !== uid || metadata.generation !== generation)
      throw new Error("Someone has just changed this plugin. Close this, and look again.");
    return call<Instance>(withQuery(url, query), { ...MERGE, body: { spec: { optionValues } } });
  };
  const writeSecret = async (query: Record<string, string>, owner?: Instance) => {
    if (secrets.size === 0) return;
    const url = urlOf(workspace, { apiVersion: "v1", plural: "secrets", namespaced: true }, namespace ?? "default");
    const ownerReferences = owner && [{ apiVersion: API_VERSION, kind: instance.kind, name, uid: owner.metadata.uid }];
    const metadata = { name: secretName, labels: { [`${PLUGINS_GROUP}/credentials`]: "true" }, ownerReferences };
    await post(withQuery(url, query), { apiVersion: "v1", kind: "Secret", metadata, stringData: Object.fromEntries(secrets) });
  };

  try {
    await write({ dryRun: "All" });
    await writeSecret({ dryRun: "All" });
    // The Secret comes second, so that it can go with its owner.
    const stored = await write({});
    await writeSecret({}, stored).catch((error: unknown) => {
      throw new Error(`The plugin is stored, but not its secrets; close this, and change its values. ${sentence(error)}`);
    });
  } catch (error) {
    throw hasCode(error, 409) && !uid
      ? new Error(`There already is a ${instance.kind} ${name}. Choose another name.`)
      : reworded(error);
  }
}

/** With orphan, the release stays on its cluster. */
export async function uninstall(workspace: string, { kind, metadata: { name, namespace, uid } }: Instance, orphan: boolean) {
  const url = kindUrl(workspace, kind, namespace, name);
  if (orphan) await call(url, { ...MERGE, body: { metadata: { uid, annotations: { [`${PLUGINS_GROUP}/orphan`]: "true" } } } });
  try {
    await call(url, { method: "DELETE", body: { apiVersion: "v1", kind: "DeleteOptions", preconditions: { uid } } });
  } catch (error) {
    if (!hasCode(error, 404)) throw error;
  }
}
