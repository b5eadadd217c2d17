import { useState } from "preact/hooks";
import { asFields, asText, type Fields, type KubeObject } from "../api/objects";
import { ExternalLink, Pill } from "../ui/parts";
import { isReady, valuesAt, type Column } from "./definition";

const MAX_TEXT = 300;

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).join(", ");
  const { type, status } = asFields(value);
  if (asText(type) && asText(status)) return `${asText(type)}: ${asText(status)}`;
  return typeof value === "string" ? value : value === null ? "" : JSON.stringify(value);
}

export function Value({ column, object }: { column: Column; object: KubeObject }) {
  const [revealed, setRevealed] = useState(false);
  const whole = textOf(valuesAt(object, column.path));
  const text = whole.length > MAX_TEXT ? `${whole.slice(0, MAX_TEXT)}…` : whole;
  if (!text) return <span class="muted">–</span>;
  if (column.displayAs === "link") return <ExternalLink url={whole}>{text}</ExternalLink>;
  if (column.displayAs === "boolIcon") return <>{/^true$/i.test(text) ? "Yes" : "No"}</>;
  if (column.displayAs === "secret" && !revealed) return <button onClick={() => setRevealed(true)}>Show</button>;
  return <>{text}</>;
}

export function State({ definition, object }: { definition: Fields; object: KubeObject }) {
  if (object.metadata.deletionTimestamp) return <Pill>Deleting…</Pill>;
  const ready = isReady(definition, object);
  return ready === undefined ? null : <Pill tone={ready ? "good" : "warning"}>{ready ? "Ready" : "Not ready"}</Pill>;
}
