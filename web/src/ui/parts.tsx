import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { useTitle } from "./hooks";
import { Icon } from "./Icon";
import { webUrl } from "./urls";

export function Page(props: {
  title: string;
  lead?: string;
  back?: { href: string; label: string };
  media?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}) {
  useTitle(props.title);
  return (
    <div class="page">
      {props.back && (
        <a class="back" href={props.back.href}>
          <Icon name="navigation-left-arrow" /> {props.back.label}
        </a>
      )}
      <div class="page-head">
        {props.media}
        <div class="grow">
          <h1>{props.title}</h1>
          {props.lead && <p class="muted">{props.lead}</p>}
        </div>
        {props.actions && <div class="row wrap">{props.actions}</div>}
      </div>
      {props.children}
    </div>
  );
}

/** A link to where a provider says. If that is no web address, there is only the text. */
export function ExternalLink({ url, children }: { url: string | undefined; children: ComponentChildren }) {
  const href = webUrl(url);
  if (!href) return <span>{children}</span>;
  return (
    <a href={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

export function Field({ label, hint, ...input }: { label: string; hint?: string } & JSX.IntrinsicElements["input"]) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input id={id} autocapitalize="none" spellcheck={false} aria-describedby={hint && `${id}-hint`} {...input} />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** One of a list of radio buttons or checkboxes. */
export function Option(props: {
  type: "radio" | "checkbox";
  name?: string;
  label: string;
  checked: boolean;
  onChange: () => void;
  children?: ComponentChildren;
}) {
  const { label, children, ...input } = props;
  return (
    <label>
      <input aria-label={label} {...input} />
      <span class="grow">
        <strong>{label}</strong>
        {children && <small>{children}</small>}
      </span>
    </label>
  );
}

export function Section({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="panel stack">
      <div class="row wrap">
        <h2 class="grow">{title}</h2>
        {actions}
      </div>
      {children}
    </section>
  );
}

/** Its content is made only while it is open. */
export function Fold({
  summary,
  open = false,
  children,
}: {
  summary: ComponentChildren;
  open?: boolean;
  children: () => ComponentChildren;
}) {
  const [shown, setShown] = useState(open);
  useEffect(() => {
    if (open) setShown(true);
  }, [open]);
  return (
    <details open={shown} onToggle={(event) => setShown(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {shown && <div class="stack">{children()}</div>}
    </details>
  );
}

export function SearchBox({ label, value, onInput }: { label: string; value: string; onInput: (text: string) => void }) {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
    </label>
  );
}

export const Pill = ({ tone, children }: { tone?: "good" | "warning" | "danger"; children: ComponentChildren }) => (
  <span class={`pill ${tone ?? ""}`}>{children}</span>
);

/** A table that scrolls sideways on a narrow screen. With actions, it has a last column for those. */
export const Table = ({
  label,
  columns,
  actions,
  children,
}: {
  label: string;
  columns: string[];
  actions?: boolean;
  children: ComponentChildren;
}) => (
  <div class="table" tabIndex={0} role="region" aria-label={label}>
    <table>
      <thead>
        <tr>
          {columns.map((column, i) => (
            <th key={i}>{column}</th>
          ))}
          {actions && (
            <th>
              <span class="unseen">Actions</span>
            </th>
          )}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </div>
);

/** Draws a long list a step at a time, as the user scrolls or asks. It starts again when the filter changes. */
export function Stepwise<T>({
  items,
  step,
  filter,
  children,
}: {
  items: T[];
  step: number;
  filter?: string;
  children: (shown: T[]) => ComponentChildren;
}) {
  const [reached, setReached] = useState({ filter, limit: step });
  const limit = reached.filter === filter ? reached.limit : step;
  const extend = () => setReached({ filter, limit: limit + step });
  const button = useRef<HTMLButtonElement>(null);
  const more = items.length > limit;
  useEffect(() => {
    if (!button.current) return;
    const observer = new IntersectionObserver((seen) => seen.some((entry) => entry.isIntersecting) && extend());
    observer.observe(button.current);
    return () => observer.disconnect();
  }, [limit, more, filter]);
  return (
    <>
      {children(items.slice(0, limit))}
      {more && (
        <button ref={button} class="more" onClick={extend}>
          Show more
        </button>
      )}
    </>
  );
}
