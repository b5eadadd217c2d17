import { useState } from "preact/hooks";
import { urlOf } from "../api/discovery";
import { call, withQuery } from "../api/http";
import type { KubeObject } from "../api/objects";
import { Dialog } from "../ui/Dialog";
import { notify } from "../ui/messages";
import { joined, sentence } from "../ui/text";
import { readManifests, template, type Manifest } from "./manifest";
import type { Subject } from "./subject";

// A dialog that is closed by mistake loses nothing.
const drafts = new Map<string, string>();

export function CreateDialog({
  subject: { workspace, served, definition },
  namespace,
  onClose,
}: {
  subject: Subject;
  namespace: string;
  onClose: () => void;
}) {
  const key = urlOf(workspace, served);
  const [text, setText] = useState(() => drafts.get(key) ?? template(served, definition, namespace));
  const edit = (text: string) => {
    drafts.set(key, text);
    setText(text);
  };
  const send = ({ namespace, text }: Manifest, query: Record<string, string>) =>
    call(withQuery(urlOf(workspace, served, namespace), { fieldValidation: "Strict", ...query }), {
      method: "POST",
      headers: { "Content-Type": "application/yaml" },
      body: text,
    });

  const create = async () => {
    const manifests = readManifests(text, served, namespace);
    // One bad object keeps all from being made.
    for (const manifest of manifests) await send(manifest, { dryRun: "All" });
    const names = (count?: number) => joined(manifests.slice(0, count).map(({ name }) => name));
    for (const [i, manifest] of manifests.entries()) {
      await send(manifest, {}).catch((error: unknown) => {
        throw i === 0 ? error : new Error(`Created ${names(i)}, but not the rest. ${sentence(error)}`);
      });
    }
    drafts.delete(key);
    void notify(`Created ${names()}.`);
  };
  return (
    <Dialog wide title={`Create ${served.kind}`} onClose={onClose} action={{ label: "Create", run: create }}>
      <label class="field">
        YAML
        <textarea
          autofocus
          rows={16}
          spellcheck={false}
          autocapitalize="none"
          wrap="off"
          value={text}
          onInput={(event) => edit(event.currentTarget.value)}
        />
      </label>
    </Dialog>
  );
}

interface DeleteProps {
  subject: Subject;
  object: KubeObject;
  onClose: () => void;
  onDeleted?: () => void;
}

export function DeleteDialog({ subject: { workspace, served }, object, onClose, onDeleted }: DeleteProps) {
  const { name, namespace, uid } = object.metadata;
  const remove = async () => {
    await call(urlOf(workspace, served, namespace, name), {
      method: "DELETE",
      body: { apiVersion: "v1", kind: "DeleteOptions", preconditions: { uid } },
    });
    void notify(`Deleted ${name}.`);
    onDeleted?.();
  };
  return (
    <Dialog title={`Delete ${name}?`} onClose={onClose} action={{ label: "Delete", danger: true, run: remove }}>
      <p>
        This deletes the {served.kind} <strong>{name}</strong> ({served.apiVersion})
        {namespace && ` in the namespace ${namespace}`}, and whatever its provider runs for it. It cannot be undone.
      </p>
    </Dialog>
  );
}
