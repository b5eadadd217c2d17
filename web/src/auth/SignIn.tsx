import { useState } from "preact/hooks";
import { call } from "../api/http";
import { workspaceInAddress } from "../shell/workspace";
import { useAction, useLoad } from "../ui/hooks";
import { Field } from "../ui/parts";
import { Sheet } from "../ui/Sheet";
import { Failed, Loading, Note, Problem } from "../ui/states";
import { sentence } from "../ui/text";
import { signInWithToken, startOIDC, type Methods } from "./session";

const ORGANIZATION = "souk.organization";

export function SignIn({ ended, error }: { ended: boolean; error: unknown }) {
  const methods = useLoad(() => call<Methods>("/auth/methods"), []);
  const { oidc, token, problem } = methods.value ?? {};
  return (
    <Sheet title="Sign in">
      <Problem error={error} />
      {ended && error === undefined && <Note>Your session has ended. Sign in to go on where you were.</Note>}
      {methods.error !== undefined && <Failed what="the ways to sign in" error={methods.error} retry={methods.retry} />}
      {!methods.value && methods.error === undefined && <Loading what="Loading" />}
      {methods.value?.oidc && <SingleSignOn methods={methods.value} />}
      {oidc && token && <p class="divider">or</p>}
      {token && <TokenForm primary={!oidc} />}
      {problem && <Note tone="warning">Single sign-on may be missing here. {sentence(problem)}</Note>}
      {methods.value && !oidc && !token && !problem && (
        <Note tone="warning">
          This portal takes no tokens, and has no identity provider yet. Its operator must write a LoginConfig.
        </Note>
      )}
    </Sheet>
  );
}

function SingleSignOn({ methods }: { methods: Methods }) {
  const [organization, setOrganization] = useState(methods.askOrganization ? (localStorage.getItem(ORGANIZATION) ?? "") : "");
  const { busy, error, run } = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    localStorage.setItem(ORGANIZATION, organization);
    run(() => startOIDC(organization));
  };
  return (
    <form class="stack" onSubmit={submit}>
      {methods.askOrganization && (
        <Field
          label="Organization"
          hint={methods.needOrganization ? "Its short name, such as acme." : "Only if it has a login of its own."}
          required={methods.needOrganization}
          value={organization}
          onInput={(event) => setOrganization(event.currentTarget.value)}
        />
      )}
      <Problem error={error} />
      <button class="primary" aria-busy={busy}>
        Continue with single sign-on
      </button>
    </form>
  );
}

function TokenForm({ primary }: { primary: boolean }) {
  const [token, setToken] = useState("");
  const [workspace, setWorkspace] = useState(workspaceInAddress() ?? "");
  const { busy, error, run } = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    run(() => signInWithToken(token, workspace.trim()));
  };
  return (
    <form class="stack" onSubmit={submit}>
      <Field
        label="Token"
        hint="A bearer token for kcp. It stays on the portal's server."
        type="password"
        autocomplete="off"
        required
        value={token}
        onInput={(event) => setToken(event.currentTarget.value)}
      />
      <Field
        label="Workspace"
        hint="Optional. A path such as root:orgs:acme."
        value={workspace}
        onInput={(event) => setWorkspace(event.currentTarget.value)}
      />
      <Problem error={error} />
      <button class={primary ? "primary" : undefined} aria-busy={busy}>
        Sign in
      </button>
    </form>
  );
}
