import { urlOf } from "../api/discovery";
import { remove } from "../api/http";
import type { KubeObject } from "../api/objects";
import { Dialog } from "../ui/Dialog";
import { notify } from "../ui/messages";
import { joined } from "../ui/text";
import type { Subject } from "./subject";

interface Props {
  subject: Subject;
  object: KubeObject;
  onClose: () => void;
  /** It is not called while the object waits for a finalizer. */
  onGone?: () => void;
}

export function DeleteDialog({ subject: { workspace, served }, object, onClose, onGone }: Props) {
  const { name, namespace, uid } = object.metadata;
  const run = async () => {
    // kcp answers with the object for as long as that is there.
    const { metadata } = await remove<Partial<KubeObject>>(urlOf(workspace, served, namespace, name), uid);
    const finalizers = metadata?.finalizers ?? [];
    if (!metadata?.deletionTimestamp) onGone?.();
    const waiting = finalizers.length > 0 ? ` It stays until ${joined(finalizers)} has cleaned up.` : "";
    void notify(metadata?.deletionTimestamp ? `Deleting ${name}.${waiting}` : `Deleted ${name}.`);
  };
  return (
    <Dialog title={`Delete ${name}?`} onClose={onClose} action={{ label: "Delete", danger: true, run }}>
      <p>
        This deletes the {served.kind} <strong>{name}</strong> ({served.apiVersion})
        {namespace && ` in the namespace ${namespace}`}, and whatever its provider runs for it. It cannot be undone.
      </p>
    </Dialog>
  );
}
