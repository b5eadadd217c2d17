import { useMay } from "../api/rights";
import type { Tree } from "../navigation/tree";
import { useHere } from "../shell/here";
import { href } from "../shell/route";
import { ExternalLink, Page, Pill, Section } from "../ui/parts";
import { Note } from "../ui/states";
import { mailUrl } from "../ui/urls";
import { Access } from "./Access";
import { Badges, Emblem } from "./Card";
import { onBindings, providerOf, publisherOf, qualified, titleOf, type ClaimStatus, type Entry, type Link } from "./entry";
import { Kinds } from "./Kinds";
import { Requests } from "./requests";

/** What the user has chosen to do with an entry. */
export type Change = { entry: Entry } & (
  { type: "install"; accept?: string[] } | { type: "uninstall" } | { type: "revoke"; claim: ClaimStatus }
);

const SERVICE_LEVELS: Record<string, string> = {
  veryHigh24x7: "24 hours, 7 days a week",
  high24x5: "24 hours, 5 days a week",
  mediumOne16x5: "16 hours, 5 days a week",
  mediumTwo12x5: "12 hours, 5 days a week",
  low8x5: "8 hours, 5 days a week",
};

interface Props {
  entry: Entry;
  /** All that are on offer, and the address of each. */
  entries: Entry[];
  hrefOf: (name: string) => string;
  tree: Tree;
  back: { href: string; label: string };
  onChange: (change: Change) => void;
}

export function Detail({ entry, entries, hrefOf, tree, back, onChange }: Props) {
  const { workspace, leftovers } = useHere();
  const { spec, status } = entry;
  const mayChange = useMay(workspace, onBindings(spec.apiBindingName ? "delete" : "create"));
  const mayGrant = useMay(workspace, onBindings("patch")) && status?.reason !== "Uninstalling";
  const pages = tree.nodes.filter(
    ({ contentFor, hidden, view }) =>
      spec.apiBindingName &&
      contentFor === spec.apiExport.metadata.name &&
      !hidden &&
      view.type !== "external" &&
      view.type !== "link",
  );
  const action = spec.apiBindingName ? (
    <button disabled={status?.reason === "Uninstalling"} onClick={() => onChange({ type: "uninstall", entry })}>
      Uninstall
    </button>
  ) : (
    <button class="primary" onClick={() => onChange({ type: "install", entry })}>
      Install
    </button>
  );
  const linkTo = (name: string | undefined) => {
    const other = entries.find(({ metadata }) => metadata.name === name);
    return other && <a href={hrefOf(other.metadata.name)}>{titleOf(other)}</a>;
  };
  const claimButton = (label: string, change: (claim: ClaimStatus) => Change) => (claim: ClaimStatus) =>
    mayGrant && (
      <button aria-label={`${label} the access to ${qualified(claim)}`} onClick={() => onChange(change(claim))}>
        {label}
      </button>
    );
  const successor = linkTo(status?.successor);
  return (
    <Page
      title={titleOf(entry)}
      lead={`by ${providerOf(entry).displayName}${spec.version ? `, version ${spec.version}` : ""}`}
      back={back}
      media={<Emblem entry={entry} />}
      actions={
        <>
          <Badges entry={entry} />
          {mayChange && action}
        </>
      }
    >
      {status?.phase === "Blocked" && <Note tone="danger">{status.message || status.reason}</Note>}
      {status?.phase !== "Blocked" && status?.message && (
        <Note tone={status.reason === "Uninstalling" ? "info" : "warning"}>{status.message}</Note>
      )}
      {status?.phase === "Installed" && Boolean(status.unacceptedClaims?.length) && (
        <Note tone="warning">
          <p>The provider asks for access that this workspace has not granted, and may not work without it.</p>
          {mayGrant && (
            <button
              onClick={() =>
                onChange({
                  type: "install",
                  entry,
                  accept: status.unacceptedClaims?.filter((open) => isRejected(entry, qualified(open))).map(qualified),
                })
              }
            >
              Review the access
            </button>
          )}
        </Note>
      )}
      {(spec.deprecationMessage || successor) && (
        <Note tone="warning">
          <p class="prose">
            {spec.deprecationMessage} {successor && <>The provider recommends {successor} instead.</>}
          </p>
        </Note>
      )}
      <div class="columns">
        <div class="stack">
          <Section title="About">
            <p class="prose">{spec.description || "The provider has given no description."}</p>
            {spec.tags && (
              <p class="row wrap">
                {spec.tags.map((tag) => (
                  <Pill key={tag}>{tag}</Pill>
                ))}
              </p>
            )}
            {pages.length > 0 && (
              <p class="row wrap">
                Its pages:
                {pages.map((node) => (
                  <a key={node.segment} href={href([node.segment])}>
                    {node.label}
                  </a>
                ))}
              </p>
            )}
          </Section>
          {status?.accessRequests && (
            <Section title="Requests">
              <Requests requests={status.accessRequests} />
            </Section>
          )}
          {spec.releaseNotes && (
            <Section title="Release notes">
              <p class="prose">{spec.releaseNotes}</p>
            </Section>
          )}
          <Kinds entry={entry} offered={!leftovers.includes(entry)} />
          {status?.dependencies && (
            <Section title="Dependencies">
              <ul class="bullets">
                {status.dependencies.map(({ entryName, claim, optional }, i) => (
                  <li key={i}>
                    {linkTo(entryName) ?? "An API that this workspace is not offered"}
                    {claim && `, for ${qualified(claim)}`}
                    {optional && " (optional)"}
                  </li>
                ))}
              </ul>
            </Section>
          )}
          <Section title="Access">
            <Access
              entry={entry}
              afterGranted={claimButton("Take back", (claim) => ({ type: "revoke", entry, claim }))}
              afterWithheld={claimButton("Grant", (claim) => ({ type: "install", entry, accept: [qualified(claim)] }))}
            />
          </Section>
        </div>
        <AboutProvider entry={entry} />
      </div>
    </Page>
  );
}

const isRejected = ({ status }: Entry, resource: string) =>
  status?.claims?.some((claim) => qualified(claim) === resource && claim.withheld && !claim.granted);

function AboutProvider({ entry }: { entry: Entry }) {
  const provider = providerOf(entry);
  return (
    <Section title="Provider">
      <p class="prose">
        <strong>{provider.displayName}</strong>
        {provider.description && provider.description !== entry.spec.description && `\n${provider.description}`}
      </p>
      <dl>
        <dt>Published from</dt>
        <dd>
          <code>{publisherOf(entry)}</code>
        </dd>
        {provider.category && (
          <>
            <dt>Category</dt>
            <dd>{provider.category}</dd>
          </>
        )}
        {provider.serviceLevel && (
          <>
            <dt>Service hours</dt>
            <dd>{SERVICE_LEVELS[provider.serviceLevel] ?? provider.serviceLevel}</dd>
          </>
        )}
        <Links title="Documentation" links={provider.documentation ?? []} />
        <Links title="Support" links={[...(provider.preferredSupportChannels ?? []), ...(provider.helpCenterData ?? [])]} />
        <Links title="Links" links={[...(provider.mainLink ? [provider.mainLink] : []), ...(provider.links ?? [])]} />
        {Boolean(provider.contacts?.length) && <dt>Contacts</dt>}
        {provider.contacts?.map(({ displayName, email, role }, i) => (
          <dd key={i}>
            {displayName} {role && <span class="muted">({role.join(", ")})</span>}
            <br />
            {mailUrl(email) ? <a href={mailUrl(email)}>{email}</a> : email}
          </dd>
        ))}
      </dl>
    </Section>
  );
}

function Links({ title, links }: { title: string; links: Link[] }) {
  return (
    <>
      {links.length > 0 && <dt>{title}</dt>}
      {links.map(({ displayName, url }, i) => (
        <dd key={i}>
          <ExternalLink url={url}>{displayName || url}</ExternalLink>
        </dd>
      ))}
    </>
  );
}
