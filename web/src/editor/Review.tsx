import { structuredPatch } from "diff";
import { useMemo, useState } from "preact/hooks";
import { isSame, pathText, type Fields } from "../api/objects";
import { toYaml } from "../api/yaml";
import { Dialog } from "../ui/Dialog";
import { useAction } from "../ui/hooks";
import { Option } from "../ui/parts";
import { Note, Problem } from "../ui/states";
import { Overtaken, type Sides, type Update } from "./changes";

interface Props {
  name: string;
  first: Update;
  plan: (sides: Sides) => Promise<Update>;
  onSaved: () => void;
  onClose: () => void;
}

const SIDES = { mine: "Keep yours", theirs: "Take theirs" } as const;

/** Shows what an edit changes in the object as it is now, and asks about each field that someone else has changed too. */
export function Review({ name, first, plan, onSaved, onClose }: Props) {
  const [{ overtaken, conflicts, before, after, save }, setUpdate] = useState(first);
  const [sides, setSides] = useState<Sides>({});
  const planning = useAction();
  const replan = async (next: Sides) => {
    setSides(next);
    setUpdate(await plan(next));
  };
  const run = () =>
    save().then(onSaved, async (error: unknown) => {
      if (error instanceof Overtaken) await replan({});
      throw error;
    });
  const disabled = !after || isSame(before, after) || planning.busy === true || planning.error !== undefined;
  return (
    <Dialog
      wide
      title={`Save the changes to ${name}?`}
      cancel="Keep editing"
      onClose={onClose}
      action={{ label: "Save", disabled, run }}
    >
      {overtaken && (
        <Note tone={conflicts.length > 0 ? "warning" : "info"}>
          Someone else has changed this object since you began.{" "}
          {conflicts.length > 0 ? "Where you both changed a field, choose which value stands." : "Their changes are kept."}
        </Note>
      )}
      {conflicts.map((conflict) => {
        const field = pathText(conflict.path);
        return (
          <fieldset key={field} class="options" disabled={planning.busy}>
            <legend>{field}</legend>
            {(["mine", "theirs"] as const).map((side) => (
              <Option
                key={side}
                type="radio"
                name={field}
                label={SIDES[side]}
                checked={sides[field] === side}
                onChange={() => planning.run(() => replan({ ...sides, [field]: side }))}
              >
                <code class="verbatim">{conflict[side] === undefined ? "The field is removed." : toYaml(conflict[side])}</code>
              </Option>
            ))}
          </fieldset>
        );
      })}
      <Problem error={planning.error} />
      {after && (isSame(before, after) ? <p>This changes nothing.</p> : <Diff before={before} after={after} />)}
    </Dialog>
  );
}

/** Beyond this many changed lines, finding the shortest diff takes too long. */
const MAX_EDITS = 2000;

function Diff({ before, after }: { before: Fields; after: Fields }) {
  const lines = useMemo(() => {
    const [old, next] = [toYaml(before), toYaml(after)];
    const marked = (mark: string, text: string) =>
      text
        .trimEnd()
        .split("\n")
        .map((line) => mark + line);
    const patch = structuredPatch("", "", old, next, "", "", { context: 3, maxEditLength: MAX_EDITS });
    return (
      patch?.hunks.flatMap((hunk, i) => (i > 0 ? [" …", ...hunk.lines] : hunk.lines)) ?? [
        ...marked("-", old),
        ...marked("+", next),
      ]
    );
  }, [before, after]);
  return (
    <pre class="diff" role="group" aria-label="Changes">
      {lines.map((line, i) => {
        const Line = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span";
        return <Line key={i}>{line}</Line>;
      })}
    </pre>
  );
}
