import { call, portalApi } from "../api/http";
import { nameOf } from "../shell/workspace";
import { download } from "../ui/files";
import { Icon } from "../ui/Icon";
import { notify } from "../ui/messages";
import { sentence } from "../ui/text";

const TIME_TO_READ = 30_000;

async function save(workspace: string) {
  const { yaml, user, signsIn } = await call<{ yaml: string; user: string; signsIn: boolean }>(
    portalApi(workspace, "/kubeconfig"),
  );
  const file = `${nameOf(workspace)}.kubeconfig`;
  download(file, yaml);
  return signsIn
    ? `${file} holds no token. With souk on your PATH, kubectl has you sign in.`
    : `${file} holds no token. Add yours with: kubectl --kubeconfig ${file} config set-credentials ${user} --token TOKEN`;
}

export const KubeconfigButton = ({ workspace }: { workspace: string }) => (
  <button
    onClick={() =>
      void save(workspace)
        .catch(sentence)
        .then((text) => notify(text, TIME_TO_READ))
    }
  >
    <Icon name="download" /> Download kubeconfig
  </button>
);
