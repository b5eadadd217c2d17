import { useLayoutEffect } from "preact/hooks";
import { hasCode, sessionEnded, sessionKey } from "../api/http";
import { finishSignIn, followOtherTabs, readSession, signOut, type Session } from "../auth/session";
import { SignIn } from "../auth/SignIn";
import { useAction, useLoad } from "../ui/hooks";
import { Messages, notify } from "../ui/messages";
import { Sheet } from "../ui/Sheet";
import { Failed, Loading, Note, Problem } from "../ui/states";
import { sentence } from "../ui/text";
import { Shell } from "./Shell";
import {
  candidates,
  enter,
  enterable,
  isWorkspace,
  MAX_CANDIDATES,
  recent,
  remember,
  workspaceHref,
  workspaceInAddress,
} from "./workspace";
import { WorkspacePicker } from "./WorkspacePicker";

interface Start {
  session: Session | null;
  /** Why the sign-in in the address has failed. */
  failure?: unknown;
  workspace?: string;
  /** Why the workspace in the address is closed to the user. */
  refusal?: string;
}

async function start(): Promise<Start> {
  const failure = await finishSignIn().catch((error: unknown) => error);
  const session = await readSession();
  if (!session) return { session, failure };
  if (failure !== undefined) void notify(`You are still signed in as ${session.user}. ${sentence(failure)}`);

  const workspace = workspaceInAddress() ?? (await startingPoint(session));
  if (!workspace) return { session };
  if (!isWorkspace(workspace)) {
    return {
      session,
      refusal: `${workspace} cannot be a workspace. A path has only lower-case letters, digits and hyphens, with colons between its names.`,
    };
  }
  try {
    await enter(workspace);
  } catch (error) {
    if (hasCode(error, 401))
      return { session, refusal: `kcp does not accept your login in ${workspace}. If it has expired, sign out, and in again.` };
    if (hasCode(error, 403, 404))
      return { session, refusal: `You may not enter ${workspace}, or it does not exist. Its admin can add you as a member.` };
    throw error;
  }
  history.replaceState(null, "", workspaceHref(workspace) + location.hash);
  remember(session, workspace);
  return { session, workspace };
}

/** Gives nothing if the user must choose. */
async function startingPoint(session: Session) {
  if (session.workspace) return session.workspace;
  const known = await candidates(session);
  const { paths, error = known.error } = await enterable(known.paths.slice(0, MAX_CANDIDATES));
  return (paths.length === 1 && error === undefined) || paths[0] === recent(session)[0] ? paths[0] : undefined;
}

export function App() {
  const { value, error, retry } = useLoad(start, []);
  useLayoutEffect(followOtherTabs, []);
  if (error !== undefined && !sessionEnded.value) {
    return (
      <Sheet title="Something is wrong">
        <Failed what="the portal" error={error} retry={retry} />
      </Sheet>
    );
  }
  if (!value && error === undefined) {
    return (
      <main class="sheet">
        <Loading what="Loading" />
      </main>
    );
  }
  if (!value?.session || sessionEnded.value)
    return <SignIn ended={sessionKey() !== ""} error={value?.session ? undefined : value?.failure} />;
  return (
    <>
      {value.workspace ? (
        <Shell session={value.session} workspace={value.workspace} />
      ) : (
        <Choose session={value.session} refusal={value.refusal} />
      )}
      <Messages />
    </>
  );
}

function Choose({ session, refusal }: { session: Session; refusal?: string }) {
  const { error, run } = useAction();
  return (
    <Sheet title="Choose a workspace">
      {refusal && <Note tone="danger">{refusal}</Note>}
      <WorkspacePicker session={session} />
      <Problem error={error} />
      <p class="row">
        <span class="grow muted">Signed in as {session.user}</span>
        <button onClick={() => run(signOut)}>Sign out</button>
      </p>
    </Sheet>
  );
}
