import type { Tree } from "../navigation/tree";
import { href } from "../shell/route";
import { ExternalLink, Page, Pill, Table } from "../ui/parts";
import { Note } from "../ui/states";
import { mailUrl } from "../ui/urls";
import { Access } from "./Access";
import { Badges, Emblem } from "./Card";
import type { Change } from "./dialogs";
import { providerOf, publisherOf, qualified, titleOf, type Entry, type Link } from "./entry";

const SERVICE_LEVELS: Record<string, string> = {
  veryHigh24x7: "24 hours, 7 days a week",
  high24x5: "24 hours, 5 days a week",
  mediumOne16x5: "16 hours, 5 days a week",
  mediumTwo12x5: "12 hours, 5 days a week",
  low8x5: "8 hours, 5 days a week",
};

interface Props {
  entry: Entry;
  tree: Tree;
  back: { href: string; label: string };
  onChange: (change: Change) => void;
}

export function Detail({ entry, tree, back, onChange }: Props) {
  const { spec, status } = entry;
  const pages = tree.nodes.filter(
    (node) => spec.apiBindingName && node.contentFor === spec.apiExport.metadata.name && !node.hidden,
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
  return (
    <Page
      title={titleOf(entry)}
      lead={`by ${providerOf(entry).displayName}`}
      back={back}
      media={<Emblem entry={entry} />}
      actions={
        <div class="row">
          <Badges entry={entry} />
          {action}
        </div>
      }
    >
      {status?.phase === "Blocked" && <Note tone="danger">{status.message || status.reason}</Note>}
      {status?.phase !== "Blocked" && status?.message && (
        <Note tone={status.reason === "Uninstalling" ? "info" : "warning"}>{status.message}</Note>
      )}
      {status?.phase === "Installed" && Boolean(status.unacceptedClaims?.length) && (
        <Note tone="warning">
          <p>The provider asks for access that this workspace has not granted, and may not work without it.</p>
          <button onClick={() => onChange({ type: "install", entry })}>Review the access</button>
        </Note>
      )}
      <div class="columns">
        <div class="stack">
          <section class="panel stack">
            <h2>About</h2>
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
                {pages
                  .filter(({ view }) => view.type !== "external" && view.type !== "link")
                  .map((node) => (
                    <a key={node.segment} href={href([node.segment])}>
                      {node.label}
                    </a>
                  ))}
              </p>
            )}
          </section>
          <section class="panel stack">
            <h2>Kinds</h2>
            <Kinds entry={entry} />
          </section>
          <section class="panel stack">
            <h2>Access</h2>
            <Access entry={entry} />
          </section>
        </div>
        <AboutProvider entry={entry} />
      </div>
    </Page>
  );
}

function Kinds({ entry: { spec } }: { entry: Entry }) {
  if (!spec.kinds?.length) return <p>It adds no kinds.</p>;
  return (
    <Table label="Kinds">
      <thead>
        <tr>
          <th>Kind</th>
          <th>Resource</th>
          <th>Versions</th>
          <th>Scope</th>
        </tr>
      </thead>
      <tbody>
        {spec.kinds.map((kind) => (
          <tr key={qualified(kind)}>
            <td>{kind.kind}</td>
            <td class="breakable">
              <code>{qualified(kind)}</code>
            </td>
            <td>{kind.versions?.join(", ")}</td>
            <td>{kind.scope}</td>
          </tr>
        ))}
      </tbody>
    </Table>
  );
}

function AboutProvider({ entry }: { entry: Entry }) {
  const provider = providerOf(entry);
  return (
    <section class="panel stack">
      <h2>Provider</h2>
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
    </section>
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
