import { Badges, Emblem } from "../marketplace/Card";
import { qualified, titleOf, type Entry } from "../marketplace/entry";
import { byTitle } from "../marketplace/filter";
import { labelOf, routeTo } from "../navigation/kinds";
import type { Tree } from "../navigation/tree";
import { useHere } from "../shell/here";
import { chosenNamespace } from "../shell/namespace";
import { NamespacePicker } from "../shell/NamespacePicker";
import { href } from "../shell/route";
import { nameOf } from "../shell/workspace";
import { Page, Section } from "../ui/parts";
import { Listed, Note } from "../ui/states";
import { troubleWith } from "./attention";
import { Children } from "./Children";
import { KubeconfigButton } from "./KubeconfigButton";

export function Home({ tree }: { tree: Tree }) {
  const { workspace, installed } = useHere();
  const marketplace = tree.nodes.find(({ view }) => view.type === "marketplace")?.segment;
  const link = (entry: Entry) =>
    marketplace ? <a href={href([marketplace, entry.metadata.name])}>{titleOf(entry)}</a> : titleOf(entry);
  const entries = byTitle(installed.items ?? []);
  const troubled = entries.filter(troubleWith);
  const visible = tree.nodes.filter(({ hidden }) => !hidden);
  return (
    <Page
      title={nameOf(workspace)}
      lead={workspace}
      actions={
        <>
          <NamespacePicker value={chosenNamespace(workspace)} />
          <KubeconfigButton workspace={workspace} />
        </>
      }
    >
      {troubled.length > 0 && (
        <Section title="Needs attention">
          {troubled.map((entry) => (
            <Note key={entry.metadata.name} tone="warning">
              <p>
                <strong>{link(entry)}</strong>: {troubleWith(entry)}
              </p>
            </Note>
          ))}
        </Section>
      )}
      <div class="columns">
        <Section title="Installed" actions={marketplace && <a href={href([marketplace])}>Browse the marketplace</a>}>
          <Listed what="what is installed" listing={installed}>
            {() =>
              entries.length === 0 ? (
                <p class="muted">Nothing is installed here yet.</p>
              ) : (
                <ul class="stack">
                  {entries.map((entry) => (
                    <li key={entry.metadata.name} class="row wrap instance">
                      <Emblem entry={entry} />
                      <div class="grow">
                        <strong>{link(entry)}</strong>
                        <p class="row wrap small">
                          {entry.spec.kinds?.map((kind) => {
                            const to = routeTo(visible, kind, entry.spec.apiExport.metadata.name);
                            return (
                              to && (
                                <a key={qualified(kind)} href={href(to)}>
                                  {labelOf(kind)}
                                </a>
                              )
                            );
                          })}
                        </p>
                      </div>
                      <Badges entry={entry} />
                    </li>
                  ))}
                </ul>
              )
            }
          </Listed>
        </Section>
        <Children />
      </div>
    </Page>
  );
}
