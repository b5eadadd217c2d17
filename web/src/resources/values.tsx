import { useState } from "preact/hooks";
import type { Served } from "../api/discovery";
import type { Fields, KubeObject } from "../api/objects";
import { ExternalLink, Pill } from "../ui/parts";
import { isMasked, textIn } from "./column";
import { isReady, type Column } from "./definition";

const MAX_TEXT = 300;

export function Value({ served, column, object }: { served: Served; column: Column; object: KubeObject }) {
  const [revealed, setRevealed] = useState(false);
  const whole = textIn(object, column);
  const text = whole.length > MAX_TEXT ? `${whole.slice(0, MAX_TEXT)}…` : whole;
  if (!text) return <span class="muted">–</span>;
  if (isMasked(served, column) && !revealed) return <button onClick={() => setRevealed(true)}>Show</button>;
  if (column.displayAs === "link") return <ExternalLink url={whole}>{text}</ExternalLink>;
  if (column.displayAs === "boolIcon") return <>{/^true$/i.test(text) ? "Yes" : "No"}</>;
  return <>{text}</>;
}

export function State({ definition, object }: { definition: Fields; object: KubeObject }) {
  if (object.metadata.deletionTimestamp) return <Pill>Deleting…</Pill>;
  const ready = isReady(definition, object);
  return ready === undefined ? null : <Pill tone={ready ? "good" : "warning"}>{ready ? "Ready" : "Not ready"}</Pill>;
}
