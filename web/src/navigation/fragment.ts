import { asFields, asList, asText, isFields, type Fields, type KubeObject } from "../api/objects";
import { ACCOUNT, type Place } from "./place";

/** A ContentConfiguration. */
export interface Content extends KubeObject {
  spec?: { remoteConfiguration?: { url?: string } };
  status?: { configurationResult?: string };
}

/** The document of one ContentConfiguration, with its texts filled in. */
export interface Fragment {
  source: string;
  /** The export that it comes with, if any. */
  contentFor: string;
  /** What a urlSuffix is added to. */
  base: string;
  defaults: Fields;
  nodes: Fields[];
}

/** Throws if there is no document to read. */
export function readFragment({ metadata, spec, status }: Content, locales: readonly string[]): Fragment {
  const document = asFields(JSON.parse(status?.configurationResult ?? ""));
  const data = asFields(asFields(document.luigiConfigFragment).data);
  if (!Array.isArray(data.nodes)) throw new Error("it has no nodes");
  const texts = dictionary(asList(data.texts).map(asFields), locales);
  const fill = (text: string) => text.replace(/\{\{\s*([^{}\s]{1,200})\s*\}\}/g, (whole, key: string) => texts.get(key) ?? whole);
  return {
    source: metadata.name,
    contentFor: metadata.labels?.["ui.platform-mesh.io/content-for"] ?? "",
    base: asText(document.url) || (/^https?:\/\/[^/?#]+/.exec(spec?.remoteConfiguration?.url ?? "")?.[0] ?? ""),
    defaults: asFields(data.nodeDefaults),
    nodes: asList(mapTexts(data.nodes, bounded(fill))).filter(isFields),
  };
}

/** Texts can repeat a long value many times, and so make a small document huge. */
function bounded(fill: (text: string) => string) {
  let budget = 4 << 20;
  return (text: string) => {
    const filled = text.split("{{").length > 100 ? text : fill(text);
    budget -= filled.length;
    if (budget < 0) throw new Error("it is over 4 MiB with its texts filled in");
    return filled;
  };
}

/** Each key comes from the best language that has it: the user's, then the default, then English, then any. */
function dictionary(texts: Fields[], locales: readonly string[]): Map<string, string> {
  const wanted = [...locales.flatMap((locale) => [locale, locale.replace(/-.*/, "")]), "", "en"].map((locale) =>
    locale.toLowerCase(),
  );
  const rank = ({ locale }: Fields) => {
    const index = wanted.indexOf(asText(locale).toLowerCase().replace("_", "-"));
    return index < 0 ? wanted.length : index;
  };
  const worstFirst = texts.toReversed().sort((a, b) => rank(b) - rank(a));
  return new Map(
    worstFirst.flatMap(({ textDictionary }) =>
      Object.entries(asFields(textDictionary)).map(([key, text]) => [key, asText(text)]),
    ),
  );
}

/** Copies JSON, and changes each string in it. */
export function mapTexts(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change));
  return isFields(value) ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapTexts(item, change)])) : value;
}

/**
 * The entity type that a node asks for, in one spelling. Older content calls an account "account".
 * "account:2" is for those two levels below an organization; elsewhere it is left as it is, and so matches nothing.
 */
export function entityTypeOf(text: string, place: Pick<Place, "depth">): string {
  return text.replace(/^main\.(?:core_platform-mesh_io_)?account(?::(\d+))?(?=$|\.|::)/, (whole, depth?: string) =>
    depth === undefined || Number(depth) === place.depth ? ACCOUNT : whole,
  );
}
