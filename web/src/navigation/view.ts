import { asFields, asText, isFields, type Fields } from "../api/objects";
import { webUrl } from "../ui/urls";
import { ACCOUNT_PARAMETER, type Place } from "./place";

/** Their URLs are these names after souk:. */
const OWN_PAGES = ["home", "marketplace", "offerings", "members"] as const;
type OwnPage = (typeof OWN_PAGES)[number];

/** What a node shows. */
export type View =
  | { type: OwnPage | "group" }
  | { type: "resources"; definition: Fields; name?: string }
  | { type: "frame"; url: string; origin: string }
  | { type: "external"; url: string }
  | { type: "link"; to: string };

/** The views that Platform Mesh's portal has for a resourceDefinition. */
const GENERIC = /#generic-(list|detail)-view$|\/ui\/generic-resource\//;

const MAX_URL = 4096;

export const isGenericDetail = (node: Fields) => asText(node.url).endsWith("#generic-detail-view");

/** Throws, with a reason for the content's author, if the node must not be shown. */
export function viewOf(node: Fields, base: string, context: Fields, place: Place): View {
  const suffix = asText(node.urlSuffix);
  if (
    [suffix && base, suffix, node.url, node.viewUrl, node.link, asFields(node.externalLink).url].some(
      (text) => asText(text).length > MAX_URL,
    )
  ) {
    throw new Error(`a URL may have ${MAX_URL} characters`);
  }
  const url = suffix ? `${base.replace(/\/+$/, "")}/${suffix.replace(/^\/+/, "")}` : asText(node.url) || asText(node.viewUrl);
  const { resourceDefinition } = asFields(node.context);

  // As in Luigi, either kind of link comes before the URL.
  const externalLink = asText(asFields(node.externalLink).url);
  if (externalLink) {
    const external = webUrl(fillAccount(fillContext(externalLink, context), place));
    if (!external) throw new Error("its externalLink is not an http or https URL");
    return { type: "external", url: external };
  }
  if (asText(node.link)) return { type: "link", to: fillAccount(asText(node.link), place) };

  const own = OWN_PAGES.find((page) => url === `souk:${page}`);
  if (own) return { type: own };
  if (isFields(resourceDefinition) && (!url || GENERIC.test(url))) return { type: "resources", definition: resourceDefinition };
  if (url && GENERIC.test(url) && isFields(context.resourceDefinition))
    return { type: "resources", definition: context.resourceDefinition };
  if (url && node.webcomponent)
    throw new Error("it is a web component, which would run with the portal's rights; use a page of its own");
  return url ? frameOf(fillContext(url, context), place) : { type: "group" };
}

/** The switcher stands in for the node that has this parameter. */
const fillAccount = (text: string, { context }: Place) =>
  text.replace(ACCOUNT_PARAMETER, encodeURIComponent(asText(context.accountId)));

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
  const filled = fillAccount(rest, place);
  return { type: "frame", origin, url: origin + (filled.startsWith("/") ? filled : `/${filled}`) };
}
