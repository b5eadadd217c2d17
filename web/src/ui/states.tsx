import type { ComponentChildren } from "preact";
import { hasCode } from "../api/http";
import type { Listing } from "../api/live";
import { Icon } from "./Icon";
import { sentence } from "./text";

export function Loading({ what }: { what: string }) {
  return (
    <p class="loading" role="status">
      <span class="spinner" /> {what}…
    </p>
  );
}

/** Stands in for content, and says what to do next. */
export function Empty({ icon, title, children }: { icon: string; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Note({ tone = "info", children }: { tone?: "info" | "warning" | "danger"; children: ComponentChildren }) {
  return (
    <div class={`note ${tone}`} role={tone === "danger" ? "alert" : "note"}>
      <Icon name={{ info: "hint", warning: "alert", danger: "error" }[tone]} />
      <div>{children}</div>
    </div>
  );
}

export const Problem = ({ error }: { error: unknown }) =>
  error === undefined ? null : <Note tone="danger">{sentence(error)}</Note>;

/** Why something could not be read. Without retry, the caller tries again by itself. */
export function Failed({ what, error, retry }: { what: string; error: unknown; retry?: () => void }) {
  const refused = hasCode(error, 403);
  return (
    <Empty icon={refused ? "locked" : "alert"} title={refused ? `You may not see ${what}` : `Could not load ${what}`}>
      {hasCode(error, 401) ? <p>kcp does not accept your login here. It may have expired: sign out, and in again.</p> : null}
      {refused && <p>Ask an admin of this workspace for access.</p>}
      <p class="detail" role="alert">
        {sentence(error)}
      </p>
      {retry ? <button onClick={retry}>Try again</button> : !hasCode(error, 401, 403) && <p>This page keeps trying.</p>}
    </Empty>
  );
}

/** Shows a live list's items, or else why there are none to show. */
export function Listed<T>({
  what,
  listing,
  children,
}: {
  what: string;
  listing: Listing<T>;
  children: (items: T[]) => ComponentChildren;
}) {
  const { items, error } = listing;
  if (!items) return error === undefined ? <Loading what={`Loading ${what}`} /> : <Failed what={what} error={error} />;
  return (
    <>
      {error !== undefined && <Note tone="warning">This may be out of date, and catches up by itself. {sentence(error)}</Note>}
      {children(items)}
    </>
  );
}
