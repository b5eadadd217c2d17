import { useState } from "preact/hooks";
import { imageUrl } from "./urls";

const codes = new Map(Object.entries(JSON.parse(ICON_CODES) as Record<string, number>));

/** An icon of Luigi's font by its name, or an image by its URL. It is decoration, so put a label beside it. */
export function Icon({ name, fallback = "document" }: { name: string; fallback?: string }) {
  const [broken, setBroken] = useState("");
  const url = imageUrl(name);
  if (url && url !== broken) return <img class="icon" src={url} alt="" onError={() => setBroken(url)} />;
  const code = codes.get(name.replace(/^sap-icon:\/\//, "")) ?? codes.get(fallback) ?? 32;
  return <span class="icon" aria-hidden="true" data-glyph={String.fromCodePoint(code)} />;
}

export function IconButton({
  icon,
  label,
  ...rest
}: {
  icon: string;
  label: string;
  onClick: () => void;
  disabled?: boolean;
  "aria-expanded"?: boolean;
}) {
  return (
    <button type="button" class="quiet square" aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

export function Logo() {
  return (
    <svg class="logo" viewBox="0 0 32 32" aria-hidden="true">
      <path
        fill-rule="evenodd"
        d="M7 0h18a7 7 0 0 1 7 7v18a7 7 0 0 1-7 7H7a7 7 0 0 1-7-7V7a7 7 0 0 1 7-7m9 6c-4 3-7 5-7 10v10h14V16c0-5-3-7-7-10"
      />
    </svg>
  );
}
