import { isInstalled, providerOf, titleOf, type Offer } from "./entry";

/** The query's keys. An empty value leaves nothing out. */
export interface Filter {
  q: string;
  status: string;
  category: string;
  provider: string;
  tag: string;
}

export const NO_FILTER: Filter = { q: "", status: "", category: "", provider: "", tag: "" };

export const filterOf = (query: URLSearchParams) =>
  Object.fromEntries(Object.keys(NO_FILTER).map((key) => [key, query.get(key) ?? ""])) as unknown as Filter;

const folded = (text: string) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

// A watch replaces only the entries that change, so this is computed once for each.
const texts = new WeakMap<Offer, string>();

function textOf(entry: Offer): string {
  let text = texts.get(entry);
  if (text === undefined) {
    const { description, tags = [], kinds = [], apiExport } = entry.spec;
    const { displayName, category } = providerOf(entry);
    const names = kinds.flatMap(({ kind, resource }) => [kind, resource]);
    text = folded([titleOf(entry), apiExport?.metadata.name, description, displayName, category, ...tags, ...names].join("\n"));
    texts.set(entry, text);
  }
  return text;
}

export function filtered(entries: Offer[], { q, status, category, provider, tag }: Filter): Offer[] {
  const words = folded(q).split(/\s+/).filter(Boolean);
  return entries.filter(
    (entry) =>
      (!status || (status === "installed") === isInstalled(entry)) &&
      (!category || providerOf(entry).category === category) &&
      (!provider || providerOf(entry).displayName === provider) &&
      (!tag || entry.spec.tags?.includes(tag)) &&
      words.every((word) => textOf(entry).includes(word)),
  );
}

const collator = new Intl.Collator("en", { numeric: true, sensitivity: "base" });

export const byTitle = <T extends Offer>(entries: T[]) => entries.toSorted((a, b) => collator.compare(titleOf(a), titleOf(b)));

/** What each filter can be set to. */
export function choicesOf(entries: Offer[]) {
  const distinct = (values: (string | undefined)[]) =>
    [...new Set(values)].filter((value): value is string => Boolean(value)).sort((a, b) => collator.compare(a, b));
  return {
    category: distinct(entries.map((entry) => providerOf(entry).category)),
    provider: distinct(entries.map((entry) => providerOf(entry).displayName)),
    tag: distinct(entries.flatMap((entry) => entry.spec.tags ?? [])),
  };
}
