import { toYaml } from "../api/yaml";
import { FieldBrowser } from "../form/FieldBrowser";
import { useHere } from "../shell/here";
import { useLoad } from "../ui/hooks";
import { Fold, Section, Table } from "../ui/parts";
import { Failed, Loading } from "../ui/states";
import { examplesOf, qualified, schemasOf, type Entry, type Kind } from "./entry";

/** What an entry adds to a workspace. Only one that is on offer has fields and examples to read. */
export function Kinds({ entry, offered }: { entry: Entry; offered: boolean }) {
  const { workspace } = useHere();
  const { kinds = [] } = entry.spec;
  const { value: examples = [] } = useLoad(
    async () => (offered ? examplesOf(workspace, entry) : []),
    [entry.metadata.name, entry.spec.version],
  );
  return (
    <>
      <Section title="Kinds">
        {kinds.length === 0 ? (
          <p>It adds no kinds.</p>
        ) : (
          <Table label="Kinds" columns={["Kind", "Resource", "Versions", "Scope"]}>
            {kinds.map((kind) => (
              <tr key={qualified(kind)}>
                <td>{kind.kind}</td>
                <td class="breakable">
                  <code>{qualified(kind)}</code>
                </td>
                <td>{kind.versions?.join(", ")}</td>
                <td>{kind.scope}</td>
              </tr>
            ))}
          </Table>
        )}
        {kinds
          .filter(({ kind }) => offered && kind)
          .map((kind) => (
            <Fold key={qualified(kind)} summary={`The fields of ${kind.kind ?? ""}`}>
              {() => <KindFields entry={entry} kind={kind} />}
            </Fold>
          ))}
      </Section>
      {examples.length > 0 && (
        <Section title="Examples">
          {examples.map(({ title, object }, i) => (
            <Fold key={i} summary={title || `Example ${i + 1}`} open={i === 0}>
              {() => <pre>{toYaml(object)}</pre>}
            </Fold>
          ))}
        </Section>
      )}
    </>
  );
}

function KindFields({ entry, kind }: { entry: Entry; kind: Kind }) {
  const { workspace } = useHere();
  const {
    value: versions,
    error,
    retry,
  } = useLoad(() => schemasOf(workspace, entry, kind), [JSON.stringify(entry.spec.apiExport)]);
  if (error !== undefined) return <Failed what="the fields" error={error} retry={retry} />;
  if (!versions) return <Loading what="Loading the fields" />;
  return (
    <>
      {versions.map(({ name, schema }, i) => {
        const fields = () => (
          <>
            {schema.description && <p>{schema.description}</p>}
            <FieldBrowser top schema={schema} />
          </>
        );
        return versions.length === 1 ? (
          fields()
        ) : (
          <Fold key={name} summary={name} open={i === 0}>
            {fields}
          </Fold>
        );
      })}
    </>
  );
}
