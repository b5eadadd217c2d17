import { api, call } from "./http";

/** One kind, as a workspace serves it. */
export interface Served {
  /** Such as apps/v1, or v1. */
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  verbs: string[];
}

interface Group {
  name: string;
  versions: { groupVersion: string; version: string }[];
}

/** Says which kind is meant. Where the version is not served, another is taken. */
export interface Wanted {
  isGroup: (name: string) => boolean;
  isResource: (resource: { name: string; kind: string }) => boolean;
  version?: string;
}

const prefix = (apiVersion: string) => (apiVersion.includes("/") ? "/apis/" : "/api/") + apiVersion;

export const groupsOf = async (workspace: string) => (await call<{ groups: Group[] }>(api("kcp", workspace, "/apis"))).groups;

export const groupOf = ({ apiVersion }: Pick<Served, "apiVersion">) => apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));

export const openApiUrl = (workspace: string, { apiVersion }: Served) =>
  api("kcp", workspace, `/openapi/v3${prefix(apiVersion)}`);

export async function discover(workspace: string, wanted: Wanted): Promise<Served | undefined> {
  const groups = await groupsOf(workspace);
  const versions = [{ name: "", versions: [{ groupVersion: "v1", version: "v1" }] }, ...groups]
    .filter((group) => wanted.isGroup(group.name))
    .flatMap((group) => group.versions)
    .sort((a, b) => Number(b.version === wanted.version) - Number(a.version === wanted.version));
  for (const { groupVersion } of versions) {
    const { resources } = await call<{ resources: { name: string; kind: string; namespaced: boolean; verbs: string[] }[] }>(
      api("kcp", workspace, prefix(groupVersion)),
    );
    const found = resources.find((resource) => !resource.name.includes("/") && wanted.isResource(resource));
    if (found) {
      return { apiVersion: groupVersion, kind: found.kind, plural: found.name, namespaced: found.namespaced, verbs: found.verbs };
    }
  }
  return undefined;
}

export const byResource = (group: string, plural: string, version?: string): Wanted => ({
  isGroup: (name) => name === group,
  isResource: ({ name }) => name === plural,
  version,
});

/** The URL of a collection, or with a name of one object. Without a namespace, it is that of all. */
export function urlOf(
  workspace: string,
  served: Pick<Served, "apiVersion" | "plural" | "namespaced">,
  namespace = "",
  name = "",
) {
  const scope = served.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return api("kcp", workspace, `${prefix(served.apiVersion)}${scope}/${served.plural}${name && `/${encodeURIComponent(name)}`}`);
}
