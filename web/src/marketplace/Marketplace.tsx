import { useMemo, useState } from "preact/hooks";
import { useRights } from "../api/rights";
import type { Match } from "../navigation/match";
import type { Tree } from "../navigation/tree";
import { ValuesDialog } from "../plugins/dialogs";
import { onInstances } from "../plugins/objects";
import { isPlugin, usePlugins, type PluginOffer } from "../plugins/offers";
import { OwnButtons } from "../plugins/own";
import { PluginDetail } from "../plugins/PluginDetail";
import { useHere } from "../shell/here";
import { href, route, setQuery } from "../shell/route";
import { useLive } from "../ui/hooks";
import { Page, SearchBox, Stepwise } from "../ui/parts";
import { Empty, Listed, Loading, Note } from "../ui/states";
import { count, sentence } from "../ui/text";
import { Card } from "./Card";
import { Detail, type Change } from "./Detail";
import { entriesUrl, onBindings, type Entry, type Offer } from "./entry";
import { byTitle, choicesOf, filtered, filterOf, NO_FILTER } from "./filter";
import { InstallDialog } from "./InstallDialog";
import { RevokeDialog, UninstallDialog } from "./removal";

const STEP = 48;

export function Marketplace({ current, tree }: { current: Match; tree: Tree }) {
  const { workspace, leftovers } = useHere();
  const listing = useLive<Entry>(entriesUrl(workspace));
  // The first is shown. Each of the others waits for the one before, which it depends on.
  const [changes, setChanges] = useState<Change[]>([]);
  const [wanted, setWanted] = useState<PluginOffer>();
  const plugins = usePlugins(workspace, listing.items);
  const entries = useMemo(() => {
    const listed = listing.items ?? [];
    return [
      ...listed,
      ...leftovers.filter(({ spec }) => !listed.some((entry) => entry.spec.apiBindingName === spec.apiBindingName)),
    ];
  }, [listing.items, leftovers]);
  const offers = useMemo(() => [...entries, ...plugins.offers], [entries, plugins.offers]);

  const needed = (offer: Offer) => (isPlugin(offer) ? onInstances(offer.definition, "create") : onBindings("create"));
  const may = useRights(workspace, [onBindings("create"), ...plugins.offers.map(needed)]);
  const installer = (offer: Offer) =>
    may(needed(offer))
      ? () => (isPlugin(offer) ? setWanted(offer) : setChanges([{ type: "install", entry: offer as Entry }]))
      : undefined;

  const base = route.value.segments.slice(0, current.trail.length);
  const back = { href: href(base, route.value.query), label: current.node.label };
  const [name] = current.rest;
  const entry = entries.find(({ metadata }) => metadata.name === name);
  const plugin = plugins.offers.find(({ metadata }) => metadata.name === name);
  const [change, ...waiting] = changes;
  const opened = useMemo(() => route.value, [changes.length > 0]);
  const close = () => setChanges(route.peek() === opened ? waiting : []);

  return (
    <>
      {entry ? (
        <Detail
          key={name}
          entry={entry}
          entries={entries}
          hrefOf={(other) => href([...base, other])}
          tree={tree}
          back={back}
          onChange={(next) => setChanges([next])}
        />
      ) : plugin ? (
        <PluginDetail workspace={workspace} offer={plugin} back={back} onInstall={installer(plugin)} />
      ) : (
        <Page
          title={name ? "Offering" : current.node.label}
          back={name ? back : undefined}
          lead={
            name ? undefined : `${plugins.offers.length > 0 ? "APIs and plugins" : "APIs"} that you can add to this workspace.`
          }
          actions={!name && plugins.bound && <OwnButtons tree={tree} />}
        >
          {plugins.error !== undefined && (
            <Note tone="danger">Could not load the plugins, so some are missing or out of date. {sentence(plugins.error)}</Note>
          )}
          <Listed what="the marketplace" listing={listing}>
            {() =>
              name && plugins.loading ? (
                <Loading what="Loading the plugins" />
              ) : name && plugins.error !== undefined ? null : name ? (
                <Empty icon="search" title="This is not on offer here">
                  <p>Its provider may have withdrawn it.</p>
                </Empty>
              ) : (
                <Catalog entries={offers} base={base} installer={installer} />
              )
            }
          </Listed>
        </Page>
      )}
      {change?.type === "install" && (
        <InstallDialog
          key={change.entry.metadata.name}
          onClose={close}
          opened={change.entry}
          entries={entries}
          accept={change.accept ?? []}
          onFirst={(first) =>
            setChanges([
              { type: "install", entry: first },
              ...changes.filter((other) => other.entry.metadata.name !== first.metadata.name),
            ])
          }
        />
      )}
      {change?.type === "uninstall" && <UninstallDialog onClose={close} entry={change.entry} />}
      {change?.type === "revoke" && <RevokeDialog onClose={close} entry={change.entry} claim={change.claim} />}
      {wanted && (
        <ValuesDialog
          workspace={workspace}
          offer={plugins.offers.find(({ metadata }) => metadata.name === wanted.metadata.name) ?? wanted}
          onClose={() => setWanted(undefined)}
        />
      )}
    </>
  );
}

function Catalog({
  entries,
  base,
  installer,
}: {
  entries: Offer[];
  base: string[];
  installer: (offer: Offer) => (() => void) | undefined;
}) {
  const { query } = route.value;
  const filter = filterOf(query);
  const sorted = useMemo(() => byTitle(entries), [entries]);
  const choices = useMemo(() => choicesOf(entries), [entries]);
  const found = filtered(sorted, filter);
  if (entries.length === 0) {
    return (
      <Empty icon="retail-store" title="Nothing is on offer yet">
        <p>Offerings appear here as soon as a provider publishes them.</p>
      </Empty>
    );
  }
  return (
    <>
      <div class="filters" role="search">
        <SearchBox label="Search" value={filter.q} onInput={(q) => setQuery({ q })} />
        <select aria-label="Status" value={filter.status} onChange={(event) => setQuery({ status: event.currentTarget.value })}>
          <option value="">Any status</option>
          <option value="installed">Installed</option>
          <option value="available">Not installed</option>
        </select>
        <Choice name="category" label="Category" value={filter.category} values={choices.category} />
        <Choice name="provider" label="Provider" value={filter.provider} values={choices.provider} />
        <Choice name="tag" label="Tag" value={filter.tag} values={choices.tag} />
      </div>
      <p class="muted small" role="status">
        {found.length < entries.length && `${found.length.toLocaleString("en")} of `}
        {count(entries.length, "offering")}
      </p>
      {found.length === 0 && (
        <Empty icon="search" title="No offering matches">
          <button onClick={() => setQuery({ ...NO_FILTER })}>Clear the search and filters</button>
        </Empty>
      )}
      <Stepwise filter={query.toString()} items={found} step={STEP}>
        {(shown) => (
          <ul class="cards">
            {shown.map((entry) => (
              <Card
                key={entry.metadata.name}
                entry={entry}
                href={href([...base, entry.metadata.name], query)}
                onInstall={installer(entry)}
              />
            ))}
          </ul>
        )}
      </Stepwise>
    </>
  );
}

function Choice({ name, label, value, values }: { name: string; label: string; value: string; values: string[] }) {
  // There can be thousands, and a keystroke in the search changes none.
  const options = useMemo(
    () =>
      [...new Set([...values, value])].filter(Boolean).map((text) => (
        <option key={text} value={text}>
          {text}
        </option>
      )),
    [values, value],
  );
  if (options.length === 0) return null;
  return (
    <select aria-label={label} value={value} onChange={(event) => setQuery({ [name]: event.currentTarget.value })}>
      <option value="">Any {name}</option>
      {options}
    </select>
  );
}
