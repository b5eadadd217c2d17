import { useState } from "preact/hooks";
import type { Served } from "../api/discovery";
import { asFields, asText, type Fields, type KubeObject } from "../api/objects";
import { cellOf, type PrinterColumn } from "../api/table";
import { IconButton } from "../ui/Icon";
import { notify } from "../ui/messages";
import { ExternalLink, Pill } from "../ui/parts";
import { age } from "../ui/text";
import { imageUrl } from "../ui/urls";
import { isMasked, textIn, textOf } from "./column";
import { isReady, type Column } from "./definition";

const MAX_TEXT = 300;
const NONE = <span class="muted">–</span>;

const shortened = (text: string) => (text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text);

export function Value({ served, column, object }: { served: Served; column: Column; object: KubeObject }) {
  const [revealed, setRevealed] = useState(false);
  const whole = textIn(object, column);
  const text = shortened(whole);
  if (!text) return NONE;
  const shown = () => {
    if (isMasked(served, column) && !revealed) return <button onClick={() => setRevealed(true)}>Show</button>;
    if (column.displayAs === "link") return <ExternalLink url={whole}>{text}</ExternalLink>;
    if (column.displayAs === "boolIcon") return /^true$/i.test(text) ? "Yes" : "No";
    return column.displayAs === "label" ? <Pill>{text}</Pill> : text;
  };
  const copy = () =>
    navigator.clipboard.writeText(whole).then(
      () => notify(`Copied ${column.label}.`),
      () => notify("The browser does not let this page copy."),
    );
  return (
    <>
      {shown()}
      {column.copyable && <IconButton icon="copy" label={`Copy ${column.label}`} onClick={() => void copy()} />}
    </>
  );
}

/** A value as kcp prints it. */
export function Cell({ column, object }: { column: PrinterColumn; object: KubeObject }) {
  const cell = cellOf(object, column);
  return <>{(cell instanceof Date ? age(cell.toISOString()) : shortened(textOf(cell))) || NONE}</>;
}

/** Leaves out what every list and page shows anyway. */
export const ownColumns = (columns: PrinterColumn[] = []) => columns.filter(({ name }) => !/^(name|age|created at)$/i.test(name));

export function State({ definition, object }: { definition: Fields; object: KubeObject }) {
  if (object.metadata.deletionTimestamp) return <Pill>Deleting…</Pill>;
  const ready = isReady(definition, object);
  return ready === undefined ? null : <Pill tone={ready ? "good" : "warning"}>{ready ? "Ready" : "Not ready"}</Pill>;
}

export function KindLogo({ definition }: { definition: Fields }) {
  const [broken, setBroken] = useState(false);
  const source = imageUrl(asText(asFields(definition.ui).logoUrl));
  return source && !broken ? <img class="emblem" src={source} alt="" onError={() => setBroken(true)} /> : null;
}
