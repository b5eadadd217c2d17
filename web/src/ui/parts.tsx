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
        {props.actions}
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

export const Pill = ({ tone, children }: { tone?: "good" | "warning" | "danger"; children: ComponentChildren }) => (
  <span class={`pill ${tone ?? ""}`}>{children}</span>
);

/** A table that scrolls sideways on a narrow screen. */
export const Table = ({ label, children }: { label: string; children: ComponentChildren }) => (
  <div class="table" tabIndex={0} role="region" aria-label={label}>
    <table>{children}</table>
  </div>
);

/** Draws a long list a step at a time, as the user scrolls or asks. Give it a key that changes with the filter. */
export function Stepwise<T>({
  items,
  step,
  children,
}: {
  items: T[];
  step: number;
  children: (shown: T[]) => ComponentChildren;
}) {
  const [limit, setLimit] = useState(step);
  const button = useRef<HTMLButtonElement>(null);
  const more = items.length > limit;
  useEffect(() => {
    if (!button.current) return;
    const observer = new IntersectionObserver((seen) => seen.some((entry) => entry.isIntersecting) && setLimit(limit + step));
    observer.observe(button.current);
    return () => observer.disconnect();
  }, [limit, more]);
  return (
    <>
      {children(items.slice(0, limit))}
      {more && (
        <button ref={button} class="more" onClick={() => setLimit(limit + step)}>
          Show more
        </button>
      )}
    </>
  );
}
