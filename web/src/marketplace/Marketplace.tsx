import { useMemo, useState } from "preact/hooks";
import type { Match } from "../navigation/match";
import type { Tree } from "../navigation/tree";
import { ValuesDialog } from "../plugins/dialogs";
import { isPlugin, usePlugins, type PluginOffer } from "../plugins/offers";
import { PluginDetail } from "../plugins/PluginDetail";
import { href, route, setQuery } from "../shell/route";
import { useLive } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Page, Stepwise } from "../ui/parts";
import { Empty, Listed, Loading, Note } from "../ui/states";
import { count, sentence } from "../ui/text";
import { Card } from "./Card";
import { Detail } from "./Detail";
import { InstallDialog, UninstallDialog, type Change } from "./dialogs";
import { entriesUrl, type Entry, type Offer } from "./entry";
import { byTitle, choicesOf, filtered, filterOf, NO_FILTER } from "./filter";
import { useLeftovers } from "./leftovers";

const STEP = 48;

export function Marketplace({ workspace, current, tree }: { workspace: string; current: Match; tree: Tree }) {
  const listing = useLive<Entry>(entriesUrl(workspace));
  // A dialog keeps the entry as it was, so that the user accepts what they were shown.
  const [change, setChange] = useState<Change>();
  const [wanted, setWanted] = useState<PluginOffer>();
  const plugins = usePlugins(workspace, listing.items);
  const leftovers = useLeftovers(workspace, listing.items);
  const entries = useMemo(() => [...(listing.items ?? []), ...leftovers], [listing.items, leftovers]);
  const offers = useMemo(() => [...entries, ...plugins.offers], [entries, plugins.offers]);
  const install = (offer: Offer) => (isPlugin(offer) ? setWanted(offer) : setChange({ type: "install", entry: offer as Entry }));
  const base = route.value.segments.slice(0, current.trail.length);
  const back = { href: href(base, route.value.query), label: current.node.label };
  const [name] = current.rest;
  const entry = entries.find(({ metadata }) => metadata.name === name);
  const plugin = plugins.offers.find(({ metadata }) => metadata.name === name);
  const ChangeDialog = change?.type === "uninstall" ? UninstallDialog : InstallDialog;

  return (
    <>
      {entry ? (
        <Detail entry={entry} tree={tree} back={back} onChange={setChange} />
      ) : plugin ? (
        <PluginDetail workspace={workspace} offer={plugin} back={back} onInstall={() => setWanted(plugin)} />
      ) : (
        <Page
          title={name ? "Offering" : current.node.label}
          back={name ? back : undefined}
          lead={
            name ? undefined : `${plugins.offers.length > 0 ? "APIs and plugins" : "APIs"} that you can add to this workspace.`
          }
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
                <Catalog entries={offers} base={base} onInstall={install} />
              )
            }
          </Listed>
        </Page>
      )}
      {change && <ChangeDialog workspace={workspace} entry={change.entry} onClose={() => setChange(undefined)} />}
      {wanted && <ValuesDialog workspace={workspace} offer={wanted} onClose={() => setWanted(undefined)} />}
    </>
  );
}

function Catalog({ entries, base, onInstall }: { entries: Offer[]; base: string[]; onInstall: (offer: Offer) => void }) {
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
        <label class="search">
          <Icon name="search" />
          <input
            type="search"
            aria-label="Search"
            placeholder="Search"
            value={filter.q}
            onInput={(event) => setQuery({ q: event.currentTarget.value })}
          />
        </label>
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
      <Stepwise key={query.toString()} items={found} step={STEP}>
        {(shown) => (
          <ul class="cards">
            {shown.map((entry) => (
              <Card
                key={entry.metadata.name}
                entry={entry}
                href={href([...base, entry.metadata.name], query)}
                onInstall={() => onInstall(entry)}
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
