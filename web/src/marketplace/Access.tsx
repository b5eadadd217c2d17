import { describeClaim } from "./claims";
import { lacksAccount, qualified, type ClaimStatus, type Entry } from "./entry";

/** What the provider may do in this workspace, and apart from that, what it asks for. */
export function Access({ entry }: { entry: Entry }) {
  const claims = entry.status?.claims ?? [];
  if (lacksAccount(entry)) return <p>The provider asks for access, which the marketplace cannot describe at present.</p>;
  if (claims.length === 0) return <p>The provider asks for no access to your other objects.</p>;
  const notes = claims.filter(({ message }) => message);
  return (
    <>
      <Claims heading="This workspace lets the provider:" claims={claims} side="granted" />
      <Claims
        heading={entry.spec.apiBindingName ? "The provider asks to, and may not yet:" : "The provider asks to:"}
        claims={claims.filter(({ open, granted, withheld }) => open ?? (!granted && !withheld))}
        side="requested"
      />
      {notes.map((claim, i) => (
        <p key={i} class="muted">
          <code>{qualified(claim)}</code>: {claim.message}
        </p>
      ))}
    </>
  );
}

function Claims({ heading, claims, side }: { heading: string; claims: ClaimStatus[]; side: "granted" | "requested" }) {
  const lines = claims.flatMap((claim) => (claim[side] ? [{ ...claim, ...describeClaim(claim, claim[side]) }] : []));
  if (lines.length === 0) return null;
  return (
    <>
      <p>{heading}</p>
      <ul class="bullets" aria-label={heading}>
        {lines.map(({ text, caution, reason }, i) => (
          <li key={i}>
            {text} {caution && <strong class="caution">{caution}</strong>}
            {reason && (
              <span class="muted">
                {" "}
                The provider's reason: <q>{reason}</q>
              </span>
            )}
          </li>
        ))}
      </ul>
    </>
  );
}
