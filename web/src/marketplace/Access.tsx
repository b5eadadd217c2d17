import type { ComponentChildren } from "preact";
import { describeClaim } from "./claims";
import { lacksAccount, qualified, type ClaimStatus, type Entry } from "./entry";

type Extra = (claim: ClaimStatus) => ComponentChildren;

interface Props {
  entry: Entry;
  /** In place of the entry's open claims. */
  asks?: ClaimStatus[];
  /** What to put after each claim of a list. */
  afterGranted?: Extra;
  afterAsked?: Extra;
  afterWithheld?: Extra;
}

/** What the provider may do in this workspace, and apart from that, what it asks for. */
export function Access({ entry, asks, afterGranted, afterAsked, afterWithheld }: Props) {
  const claims = entry.status?.claims ?? [];
  if (lacksAccount(entry) && !asks?.length)
    return <p>The provider asks for access, which the marketplace cannot describe at present.</p>;
  if (claims.length === 0 && !asks?.length) return <p>The provider asks for no access to your other objects.</p>;
  const notes = claims.filter(({ message }) => message);
  return (
    <>
      <Claims heading="This workspace lets the provider:" claims={claims} side="granted" after={afterGranted} />
      <Claims
        heading={entry.spec.apiBindingName ? "The provider asks to, and may not yet:" : "The provider asks to:"}
        claims={asks ?? claims.filter(({ open, granted, withheld }) => open ?? (!granted && !withheld))}
        side="requested"
        after={afterAsked}
      />
      {afterWithheld && (
        <Claims
          heading="This workspace has chosen not to let the provider:"
          claims={claims.filter(({ withheld, open }) => withheld && !open)}
          side="requested"
          after={afterWithheld}
        />
      )}
      {notes.map((claim, i) => (
        <p key={i} class="muted">
          <code>{qualified(claim)}</code>: {claim.message}
        </p>
      ))}
    </>
  );
}

function Claims({
  heading,
  claims,
  side,
  after,
}: {
  heading: string;
  claims: ClaimStatus[];
  side: "granted" | "requested";
  after?: Extra;
}) {
  const lines = claims.flatMap((claim) => (claim[side] ? [{ claim, ...describeClaim(claim, claim[side]) }] : []));
  if (lines.length === 0) return null;
  return (
    <>
      <p>{heading}</p>
      <ul class="bullets" aria-label={heading}>
        {lines.map(({ claim, text, caution }) => (
          <li key={qualified(claim)}>
            {text} {caution && <strong class="caution">{caution}</strong>}
            {claim.reason && (
              <span class="muted">
                {" "}
                The provider's reason: <q>{claim.reason}</q>
              </span>
            )}
            {after && <div class="row wrap terms">{after(claim)}</div>}
          </li>
        ))}
      </ul>
    </>
  );
}
