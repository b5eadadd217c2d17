import { useEffect, useState } from "preact/hooks";
import { pause } from "../api/http";
import type { Session } from "../auth/session";
import { useLast, useLoad } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Field } from "../ui/parts";
import { Loading, Note } from "../ui/states";
import { sentence } from "../ui/text";
import {
  candidates,
  childrenOf,
  enterable,
  forgetDoors,
  matching,
  MAX_CANDIDATES,
  merged,
  nameOf,
  workspaceHref,
} from "./workspace";

/** Milliseconds after a keystroke in which another may come. */
const TYPING = 150;

/** Lists the workspaces that the user is known to have, and finds any other by its path. It offers only those that they may enter. */
export function WorkspacePicker({ session, current }: { session: Session; current?: string }) {
  const [text, setText] = useState("");
  const [going, setGoing] = useState(false);
  useEffect(() => forgetDoors, []);
  const { value: known, retry } = useLoad(
    async () => merged(await Promise.all([candidates(session, current), ...(current ? [childrenOf(current)] : [])])),
    [current],
  );
  const { value: latest } = useLoad(
    async (stop) => {
      await pause(text ? TYPING : 0, stop);
      if (!known || stop.aborted) return undefined;
      const all = matching([...known.paths].sort(), text, session);
      const { paths, error = known.error } = await enterable(all.slice(0, MAX_CANDIDATES));
      return { choices: paths, error, more: all.length > MAX_CANDIDATES };
    },
    [known, text],
  );
  const shown = useLast(latest);

  // Enter waits for the choices that belong to the text. If some are missing, the first may not be the best.
  useEffect(() => {
    if (!going || !latest) return;
    setGoing(false);
    if (latest.choices[0] && latest.error === undefined) location.assign(workspaceHref(latest.choices[0]));
  }, [going, latest]);
  const goToFirst = (event: KeyboardEvent) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    setGoing(true);
  };
  const tryAgain = () => {
    forgetDoors();
    retry();
  };
  return (
    <div class="stack">
      <Field
        label="Workspace"
        hint="Filter the list, or type a path such as acme:web."
        autofocus
        autocomplete="off"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={goToFirst}
      />
      {!shown && <Loading what="Looking for your workspaces" />}
      {latest?.error !== undefined && (
        <Note tone="warning">
          <p>Some workspaces may be missing here. {sentence(latest.error)}</p>
          <button type="button" onClick={tryAgain}>
            Try again
          </button>
        </Note>
      )}
      {latest?.choices.length === 0 && latest.error === undefined && (
        <p class="muted">No workspace was found that you may enter. Its admin can tell you its whole path.</p>
      )}
      <ul class="choices">
        {shown?.choices.map((path) => (
          <li key={path}>
            <a href={workspaceHref(path)} aria-current={path === current}>
              <Icon name="folder-blank" />
              <strong>{nameOf(path)}</strong> <span class="muted">{path}</span>
            </a>
          </li>
        ))}
      </ul>
      {shown?.more && <p class="muted">There may be more. Type a part of the name.</p>}
    </div>
  );
}
