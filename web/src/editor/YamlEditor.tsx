import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { useLoad } from "../ui/hooks";
import { Failed, Loading } from "../ui/states";
import type { PlacedFault } from "./changes";
import type { mount } from "./codemirror";

interface Props {
  /** The editor owns the text from then on. Give it another key to start again. */
  initial: string;
  faults: PlacedFault[] | undefined;
  onInput: (text: string) => void;
}

/** CodeMirror is fetched when this is first shown. */
export function YamlEditor({ initial, faults, onInput }: Props) {
  const { value: library, error } = useLoad(() => import("./codemirror"), []);
  const parent = useRef<HTMLDivElement>(null);
  const editor = useRef<ReturnType<typeof mount>>();
  const latest = useRef(onInput);
  latest.current = onInput;
  useLayoutEffect(() => {
    if (parent.current) editor.current = library?.mount(parent.current, initial, (text) => latest.current(text));
    return editor.current?.destroy;
  }, [library]);
  useEffect(() => editor.current?.mark(faults ?? []), [library, faults]);
  if (error !== undefined) return <Failed what="the YAML editor" error={error} retry={() => location.reload()} />;
  return library ? <div class="yaml" ref={parent} /> : <Loading what="Loading the editor" />;
}
