import { useState } from "preact/hooks";
import { theme } from "../shell/theme";
import { Pill } from "../ui/parts";
import { imageUrl } from "../ui/urls";
import { isInstalled, providerOf, titleOf, type Offer } from "./entry";

/** Without onInstall, the user may not. */
export function Card({ entry, href, onInstall }: { entry: Offer; href: string; onInstall?: () => void }) {
  const title = titleOf(entry);
  return (
    <li class="card">
      <div class="row">
        <Emblem entry={entry} />
        <div class="grow">
          <h2 class="clip">
            <a href={href}>{title}</a>
          </h2>
          <p class="muted small clip">{providerOf(entry).displayName}</p>
        </div>
      </div>
      <p class="summary">{entry.spec.description?.slice(0, 400)}</p>
      <div class="row">
        <p class="grow muted small clip">{entry.spec.tags?.slice(0, 5).join(" · ")}</p>
        <Badges entry={entry} />
        {onInstall && !isInstalled(entry) && (
          <button aria-label={`Install ${title}`} onClick={onInstall}>
            Install
          </button>
        )}
      </div>
    </li>
  );
}

/** The provider's icon, or else the title's first letter. An inline icon comes first, as it tells nobody who is looking. */
export function Emblem({ entry }: { entry: Offer }) {
  const [broken, setBroken] = useState<string>();
  const { icon, displayName } = providerOf(entry);
  const source = [icon?.[theme.value], icon?.light]
    .flatMap((image) => [image?.data, image?.url])
    .map(imageUrl)
    .find(Boolean);
  if (source && source !== broken)
    return <img class="emblem" src={source} alt="" loading="lazy" onError={() => setBroken(source)} />;
  const hue = Array.from(displayName).reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 7);
  return (
    <span
      class="emblem lettered"
      aria-hidden="true"
      style={{ "--hue": hue }}
      data-letter={Array.from(titleOf(entry))[0]?.toUpperCase()}
    />
  );
}

export function Badges({ entry: { spec, status } }: { entry: Offer }) {
  const phase = status?.reason === "Uninstalling" ? "Uninstalling" : status?.phase;
  return (
    <>
      {spec.suspension && <Pill tone="danger">Suspended</Pill>}
      {!spec.suspension && spec.lifecycle && spec.lifecycle !== "Available" && (
        <Pill tone={spec.lifecycle === "Deprecated" ? "warning" : undefined}>{spec.lifecycle}</Pill>
      )}
      {phase === "Installed" &&
        (status?.unacceptedClaims?.length ? <Pill tone="warning">Asks for access</Pill> : <Pill tone="good">Installed</Pill>)}
      {status?.reason === "ClaimNotApplied" && <Pill tone="warning">Access not applied</Pill>}
      {status?.reason === "No cluster" && <Pill tone="warning">No cluster</Pill>}
      {phase === "Blocked" && <Pill tone="danger">Blocked</Pill>}
      {(phase === "Installing" || phase === "Uninstalling") && <Pill>{phase}…</Pill>}
    </>
  );
}
