import { useState } from "preact/hooks";
import { externalUrl, linkRoute } from "../navigation/links";
import { sectionsOf, type Section } from "../navigation/sections";
import type { Match } from "../navigation/match";
import type { NavNode } from "../navigation/node";
import type { Tree } from "../navigation/tree";
import { Dialog } from "../ui/Dialog";
import { Icon } from "../ui/Icon";
import { ExternalLink } from "../ui/parts";
import { count } from "../ui/text";
import { href, route } from "./route";

export function Sidebar({ tree, current }: { tree?: Tree; current?: Match }) {
  const [explaining, setExplaining] = useState(false);
  const problems = tree?.problems ?? [];
  return (
    <nav class="sidebar" aria-label="Pages">
      <div class="grow">
        {sectionsOf(tree?.nodes ?? []).map((section, i) => (
          <Group key={section.category?.id ?? i} section={section} current={current} />
        ))}
      </div>
      {problems.length > 0 && (
        <button class="quiet small" onClick={() => setExplaining(true)}>
          <Icon name="alert" /> {count(problems.length, "page")} left out
        </button>
      )}
      {explaining && (
        <Dialog title="Pages that were left out" onClose={() => setExplaining(false)}>
          <p>Their authors can correct these in the ContentConfigurations named here.</p>
          <ul class="bullets">
            {problems.map(({ source, reason }, i) => (
              <li key={i}>
                <code>{source}</code>: {reason}
              </li>
            ))}
          </ul>
        </Dialog>
      )}
    </nav>
  );
}

function Group({ section: { category, nodes }, current }: { section: Section; current?: Match }) {
  const links = <Links nodes={nodes} parent={[]} current={current} />;
  if (!category) return links;
  const heading = (
    <>
      {category.icon && <Icon name={category.icon} fallback="folder-blank" />} {category.label}
    </>
  );
  return category.collapsible ? (
    <details open>
      <summary class="category">{heading}</summary>
      {links}
    </details>
  ) : (
    <div role="group" aria-label={category.label}>
      <p class="category">{heading}</p>
      {links}
    </div>
  );
}

function Links({ nodes, parent, current }: { nodes: NavNode[]; parent: string[]; current?: Match }) {
  const visible = nodes.filter((node) => !node.hidden);
  if (visible.length === 0) return null;
  return (
    <ul>
      {visible.map((node) => (
        <li key={node.segment}>
          <Link node={node} path={[...parent, node.segment]} current={current} />
        </li>
      ))}
    </ul>
  );
}

function Link({ node, path, current }: { node: NavNode; path: string[]; current?: Match }) {
  const { view } = node;
  const label = (
    <>
      <Icon name={node.icon} />
      <span class="clip">{node.label}</span>
    </>
  );
  const parameters = current?.parameters ?? new Map<string, string>();
  if (view.type === "external") return <ExternalLink url={externalUrl(view.url, parameters)}>{label}</ExternalLink>;
  if (view.type === "link") return <a href={href(...linkRoute(view.to, path.slice(0, -1), parameters))}>{label}</a>;

  const trail = current?.trail[path.length - 1] === node ? current.trail : [];
  // Below an open entry come its own children, or those of the object that is open in it. The last node that says so can keep them out.
  const deciding = trail.findLastIndex((step) => step.keepSelected !== undefined);
  const kept = trail[deciding]?.keepSelected === true;
  const last = trail.findIndex((step, i) => i >= path.length && !step.hidden && !(kept && i > deciding));
  const depth = last < 0 ? trail.length : last;
  const owner = kept && depth > deciding ? undefined : trail[depth - 1];
  const namespace = path.length > 1 ? (route.value.query.get("namespace") ?? "") : "";
  return (
    <>
      <a
        href={href([...path, ...(node.start ?? [])], { namespace })}
        aria-current={trail.length > 0 && last < 0 ? "page" : undefined}
        title={node.label}
      >
        {label}
      </a>
      {owner && <Links nodes={owner.children} parent={route.value.segments.slice(0, depth)} current={current} />}
    </>
  );
}
