import { asFields, asText, isFields, type Fields } from "../api/objects";
import { webUrl } from "../ui/urls";
import type { Place } from "./place";

/** What a node shows. */
export type View =
  | { type: "marketplace" | "members" | "group" }
  | { type: "resources"; definition: Fields; name?: string }
  | { type: "frame"; url: string; origin: string }
  | { type: "external"; url: string }
  | { type: "link"; segments: string[]; absolute: boolean };

/** The views that Platform Mesh's portal has for a resourceDefinition. */
const GENERIC = /#generic-(list|detail)-view$|\/ui\/generic-resource\//;

const MAX_URL = 4096;

export const isGenericDetail = (node: Fields) => asText(node.url).endsWith("#generic-detail-view");

/** Throws, with a reason for the content's author, if the node must not be shown. */
export function viewOf(node: Fields, base: string, context: Fields, place: Place): View {
  const suffix = asText(node.urlSuffix);
  if (
    [suffix && base, suffix, node.url, node.viewUrl, asFields(node.externalLink).url].some(
      (text) => asText(text).length > MAX_URL,
    )
  ) {
    throw new Error(`a URL may have ${MAX_URL} characters`);
  }
  const url = suffix ? `${base.replace(/\/+$/, "")}/${suffix.replace(/^\/+/, "")}` : asText(node.url) || asText(node.viewUrl);
  const { resourceDefinition } = asFields(node.context);

  if (url === "souk:marketplace") return { type: "marketplace" };
  if (url === "souk:members") return { type: "members" };
  if (isFields(resourceDefinition) && (!url || GENERIC.test(url))) return { type: "resources", definition: resourceDefinition };
  if (url && GENERIC.test(url) && isFields(context.resourceDefinition))
    return { type: "resources", definition: context.resourceDefinition };
  if (url && node.webcomponent)
    throw new Error("it is a web component, which would run with the portal's rights; use a page of its own");
  if (url) return frameOf(fillContext(url, context), place);

  if (node.externalLink) {
    const external = webUrl(fillContext(asText(asFields(node.externalLink).url), context));
    if (!external) throw new Error("its externalLink is not an http or https URL");
    return { type: "external", url: external };
  }
  const link = asText(node.link);
  return link ? { type: "link", segments: link.split("/").filter(Boolean), absolute: link.startsWith("/") } : { type: "group" };
}

/** Fills in {context.a.b}. One that stands for a path parameter becomes that, for Luigi to fill in. */
function fillContext(url: string, context: Fields): string {
  let budget = MAX_URL;
  return url.replace(/\{\s*context\.([^{}\s]+)\s*\}/g, (_, path: string) => {
    const value = path.split(".").reduce<unknown>((parent, key) => asFields(parent)[key], context);
    const text = typeof value === "string" || typeof value === "number" || typeof value === "boolean" ? String(value) : "";
    budget -= text.length;
    if (budget < 0) throw new Error("its URL is too long with its placeholders filled in");
    return text;
  });
}

/** The origin is settled here, as what Luigi fills in later must not be able to change it. */
function frameOf(url: string, place: Place): View {
  const [, start, rest = ""] = /^(https?:\/\/[^/?#\\{}\s]+)([/?#].*)?$/i.exec(url) ?? [];
  const checked = webUrl(start);
  if (!checked) throw new Error("its URL must start with http:// or https://, and a host");
  const { origin, protocol, hostname } = new URL(checked);
  if (origin === place.origin) throw new Error("its URL is the portal's own; serve it from another host");
  if (protocol === "http:" && place.origin.startsWith("https:") && !["localhost", "127.0.0.1"].includes(hostname)) {
    throw new Error("its URL must be https, as the portal's is");
  }
  const filled = rest.replace(/:(core_platform-mesh_io_)?accountId\b/g, encodeURIComponent(place.context.accountId ?? ""));
  return { type: "frame", origin, url: origin + (filled.startsWith("/") ? filled : `/${filled}`) };
}
