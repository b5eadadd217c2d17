// Adding a cluster or a chart of the workspace's own.
import { useState } from "preact/hooks";
import { asText, withValue, type Fields, type Path } from "../api/objects";
import { useMay } from "../api/rights";
import { FormField } from "../form/Form";
import { routeTo } from "../navigation/kinds";
import type { Tree } from "../navigation/tree";
import { useHere } from "../shell/here";
import { chosenNamespace } from "../shell/namespace";
import { href } from "../shell/route";
import { Dialog } from "../ui/Dialog";
import { notify } from "../ui/messages";
import { Field } from "../ui/parts";
import { addCluster } from "./changes";
import { PLUGINS_GROUP } from "./objects";
import { labelsOf } from "./values";

const MAX_KUBECONFIG = 1 << 20;

export function OwnButtons({ tree }: { tree: Tree }) {
  const { workspace } = useHere();
  const namespace = chosenNamespace(workspace) || "default";
  const mayCluster = useMay(workspace, { verb: "create", group: PLUGINS_GROUP, resource: "clusters", namespace });
  const mayChart = useMay(workspace, { verb: "create", group: PLUGINS_GROUP, resource: "plugindefinitions", namespace });
  const [adding, setAdding] = useState(false);
  const charts = routeTo(
    tree.nodes,
    { group: PLUGINS_GROUP, resource: "plugindefinitions", kind: "PluginDefinition" },
    PLUGINS_GROUP,
  );
  const clusters = routeTo(tree.nodes, { group: PLUGINS_GROUP, resource: "clusters", kind: "Cluster" }, PLUGINS_GROUP);
  const show = (name: string) => clusters && location.assign(href([...clusters, name], { namespace }));
  return (
    <>
      {mayCluster && <button onClick={() => setAdding(true)}>Add a cluster</button>}
      {mayChart && charts && <button onClick={() => location.assign(href(charts, { create: "1" }))}>Add a chart</button>}
      {adding && <ClusterDialog namespace={namespace} onAdded={show} onClose={() => setAdding(false)} />}
    </>
  );
}

function ClusterDialog({
  namespace,
  onAdded,
  onClose,
}: {
  namespace: string;
  onAdded: (name: string) => void;
  onClose: () => void;
}) {
  const { workspace } = useHere();
  const [value, setValue] = useState<Fields>({});
  const [file, setFile] = useState<File>();
  const form = { value, set: (path: Path, next: unknown) => setValue((value) => withValue(value, path, next) as Fields) };
  const run = async () => {
    if (!file || file.size > MAX_KUBECONFIG) throw new Error("Choose a kubeconfig of up to 1 MiB.");
    const name = asText(value.name).trim();
    await addCluster(workspace, { name, namespace, labels: labelsOf(asText(value.labels)) }, await file.text());
    void notify(`Added the cluster ${name}.`);
    onAdded(name);
  };
  return (
    <Dialog title="Add a cluster" onClose={onClose} action={{ label: "Add", run }}>
      <p>The charts in the namespace {namespace} can then be installed on it.</p>
      <FormField form={form} path={["name"]} label="Name" schema={{ type: "string" }} required />
      <FormField
        form={form}
        path={["labels"]}
        label="Labels"
        schema={{ type: "string", description: "Such as stage=prod, region=eu." }}
      />
      <Field
        type="file"
        label="Kubeconfig"
        hint="It is kept in a Secret. It must hold its credentials itself, and not run a command or name a file."
        onChange={(event) => setFile(event.currentTarget.files?.[0])}
      />
    </Dialog>
  );
}
