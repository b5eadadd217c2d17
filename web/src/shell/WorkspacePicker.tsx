import { useState } from "preact/hooks";
import type { Session } from "../auth/session";
import { useLoad } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Field, Stepwise } from "../ui/parts";
import { Loading } from "../ui/states";
import { childrenOf, likelyWorkspaces, nameOf, WORKSPACE_PATTERN, workspaceHref } from "./workspace";

/** Lists the workspaces that the user is known to have, and takes the path of any other. */
export function WorkspacePicker({ session, current }: { session: Session; current?: string }) {
  const [text, setText] = useState("");
  const { value: known } = useLoad(async () => {
    const found = await Promise.all([likelyWorkspaces(session, current), current ? childrenOf(current) : []]);
    return [...new Set(found.flat())].sort();
  }, [current]);
  const typed = text.trim();
  const matching = known?.filter((path) => path.includes(typed)) ?? [];
  const isPath = typed.includes(":") && new RegExp(`^${WORKSPACE_PATTERN}$`).test(typed);
  const choices = isPath ? [...new Set([typed, ...matching])] : matching;

  const goToFirst = (event: KeyboardEvent) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    if (choices[0]) location.assign(workspaceHref(choices[0]));
  };
  return (
    <div class="stack">
      <Field
        label="Workspace"
        hint={`Filter the list, or type a whole path such as ${session.organizations}:acme.`}
        autofocus
        autocomplete="off"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={goToFirst}
      />
      {!known && <Loading what="Looking for your workspaces" />}
      {known && choices.length === 0 && (
        <p class="muted">No workspace was found. Type its whole path, which its admin can tell you.</p>
      )}
      <Stepwise key={typed} items={choices} step={50}>
        {(shown) => (
          <ul class="choices">
            {shown.map((path) => (
              <li key={path}>
                <a href={workspaceHref(path)} aria-current={path === current}>
                  <Icon name="folder-blank" />
                  <strong>{nameOf(path)}</strong> <span class="muted">{path}</span>
                </a>
              </li>
            ))}
          </ul>
        )}
      </Stepwise>
    </div>
  );
}
