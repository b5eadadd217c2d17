import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { urlOf } from "../api/discovery";
import { call } from "../api/http";
import type { KubeObject } from "../api/objects";
import { toYaml } from "../api/yaml";
import { hasPassword } from "../form/schema";
import { hasSecrets } from "../resources/column";
import type { Subject } from "../resources/subject";
import { useHere } from "../shell/here";
import { redirect } from "../shell/route";
import { useAction, useLoad } from "../ui/hooks";
import { ask, notify } from "../ui/messages";
import { Page } from "../ui/parts";
import { Failed, Loading, Note, Problem } from "../ui/states";
import { joined, sentence } from "../ui/text";
import { create, planUpdate, Refused, type Sides, type Update } from "./changes";
import { discardDraft, keepDraft, readDraft, type Draft } from "./drafts";
import { readManifests, soleObject, template, withField } from "./manifest";
import { editable } from "./merge";
import { ObjectForm } from "./ObjectForm";
import { Review } from "./Review";
import { sourcesOf, type Sources } from "./sources";
import { YamlEditor } from "./YamlEditor";

export interface EditorProps {
  subject: Subject;
  namespace: string;
  /** Without one, it creates. */
  name?: string;
  back: { href: string; label: string };
  hrefOf: (object: KubeObject) => string;
}

/** The page that creates objects, or edits one. */
export function Editor(props: EditorProps) {
  const { subject, namespace, name, back } = props;
  const { workspace, served } = subject;
  const { session, installed } = useHere();
  const url = urlOf(workspace, served, namespace, name);
  const { value, error, retry } = useLoad(async () => {
    const draft = await readDraft(session, url);
    const [sources, live] = await Promise.all([
      sourcesOf(workspace, served, installed.items ?? []),
      name && !draft ? call<KubeObject>(url) : undefined,
    ]);
    const start = template(served, namespace, sources.schema?.properties?.spec ? { spec: {} } : {});
    return { sources, restored: Boolean(draft), first: draft ?? { text: live ? toYaml(editable(live)) : start, base: live } };
  }, [url, Boolean(installed.items)]);
  const discard = () => {
    discardDraft(session, url);
    retry();
  };
  return (
    <Page title={name ? `Edit ${name}` : `Create ${served.kind}`} lead={`${served.kind}, ${served.apiVersion}`} back={back}>
      {error !== undefined && <Failed what="the editor" error={error} retry={retry} />}
      {error === undefined && !value && <Loading what="Loading the editor" />}
      {value && <Workbench {...props} {...value} url={url} onDiscard={discard} />}
    </Page>
  );
}

interface WorkbenchProps extends EditorProps {
  url: string;
  sources: Sources;
  first: Draft;
  restored: boolean;
  onDiscard: () => void;
}

function Workbench({
  subject,
  namespace,
  back,
  hrefOf,
  url,
  sources: { schema, examples },
  first,
  restored,
  onDiscard,
}: WorkbenchProps) {
  const { session } = useHere();
  const { base } = first;
  const [text, setText] = useState(first.text);
  // The text that the last example gave, and how many were chosen.
  const [example, setExample] = useState({ text: "", count: 0 });
  const [asForm, setAsForm] = useState(() => Boolean(schema) && formValue(text).error === undefined);
  const [update, setUpdate] = useState<Update>();
  const element = useRef<HTMLFormElement>(null);
  const { busy, error, run } = useAction();
  const faults = error instanceof Refused ? error.faults : undefined;

  const secret = useMemo(() => hasSecrets(subject) || hasPassword(schema), [schema]);
  const [fleeting, setFleeting] = useState(secret);
  const changed = restored || text !== first.text;
  const edit = (text: string) => {
    setText(text);
    void keepDraft(session, url, { text, base }, secret || /kind"?:\s*["']?Secret\b/.test(text)).then((kept) =>
      setFleeting(!kept),
    );
  };
  useEffect(() => {
    const warn = (event: Event) => event.preventDefault();
    if (changed && fleeting) addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [changed, fleeting]);
  useEffect(() => element.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus(), [faults]);

  const startFrom = async (index: string) => {
    const object = examples[Number(index)]?.object;
    const question = {
      title: "Start from the example?",
      text: "It takes the place of what you have written.",
      yes: "Replace",
      no: "Cancel",
    };
    if (!index || (changed && text !== example.text && !(await ask(question)))) return;
    const next = template(subject.served, namespace, object);
    setExample({ text: next, count: example.count + 1 });
    edit(next);
  };
  const finish = (notice: string, to: string) => {
    discardDraft(session, url);
    void notify(notice);
    // The user may have left while kcp answered.
    if (element.current) redirect(to);
  };
  const manifests = () => readManifests(text, subject.served, namespace);
  const plan = base && ((sides: Sides) => planUpdate(subject, base, manifests(), sides));
  const submit = async () => {
    if (plan) return plan({}).then(setUpdate);
    const made = await create(subject, manifests());
    finish(
      `Created ${joined(made.map(({ metadata }) => metadata.name))}.`,
      made.length === 1 && made[0] ? hrefOf(made[0]) : back.href,
    );
  };
  const onSubmit = (event: Event) => {
    event.preventDefault();
    run(submit);
  };

  const shown = useMemo(() => (asForm ? formValue(text) : {}), [asForm, text]);
  return (
    <form ref={element} class="stack editor" onSubmit={onSubmit}>
      {restored && <Note>This is the draft that you left.</Note>}
      <div class="row wrap">
        <div class="row grow" role="group" aria-label="View">
          <button type="button" aria-pressed={asForm} disabled={!schema} onClick={() => setAsForm(true)}>
            Form
          </button>
          <button type="button" aria-pressed={!asForm} onClick={() => element.current?.reportValidity() && setAsForm(false)}>
            YAML
          </button>
        </div>
        {!base && examples.length > 0 && (
          <select aria-label="Example" value="" onChange={(event) => void startFrom(event.currentTarget.value)}>
            <option value="">Start from an example</option>
            {examples.map(({ title }, i) => (
              <option key={i} value={i}>
                {title || `Example ${i + 1}`}
              </option>
            ))}
          </select>
        )}
      </div>
      {shown.error !== undefined && <Note tone="warning">{sentence(shown.error)} Go on in the YAML.</Note>}
      <div inert={busy}>
        {schema && shown.value !== undefined && (
          <ObjectForm
            subject={subject}
            schema={schema}
            editing={Boolean(base)}
            form={{ value: shown.value, faults, set: (path, value) => edit(withField(text, path, value)) }}
          />
        )}
        {!asForm && <YamlEditor key={example.count} initial={text} faults={faults} onInput={edit} />}
      </div>
      <div class="stack finish">
        {faults ? (
          <Note tone="danger">
            <ul>
              {faults.map(({ message }, i) => (
                <li key={i}>{message}</li>
              ))}
            </ul>
          </Note>
        ) : (
          <Problem error={error} />
        )}
        <div class="row wrap">
          <button class="primary" aria-busy={busy}>
            {busy && <span class="spinner" />}
            {base ? "Review the changes" : "Create"}
          </button>
          {changed && (
            <button type="button" disabled={busy} onClick={onDiscard}>
              Discard the draft
            </button>
          )}
          {changed && (
            <small>
              {fleeting
                ? "This draft is not stored, so it goes when you close or reload the page."
                : "Your draft is kept in this browser."}
            </small>
          )}
        </div>
      </div>
      {base && plan && update && (
        <Review
          name={base.metadata.name}
          first={update}
          plan={plan}
          onSaved={() => finish(`Saved ${base.metadata.name}.`, back.href)}
          onClose={() => setUpdate(undefined)}
        />
      )}
    </form>
  );
}

function formValue(text: string): { value?: unknown; error?: unknown } {
  try {
    return { value: soleObject(text) };
  } catch (error) {
    return { error };
  }
}
