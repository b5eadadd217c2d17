package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
)

// withToken returns the workspace as the user of a token.
func (w *workspace) withToken(token string) *workspace {
	other := &install.Workspace{Config: rest.CopyConfig(w.Config), Version: w.Version, Kinds: w.Kinds}
	other.Config.BearerToken = token
	return &workspace{other.At(w.Path), w.platform, w.cluster}
}

var _ = Describe("A terminal's shell", Label("terminal"), Ordered, ContinueOnFailure, func() {
	var (
		user  *workspace
		token string
	)
	BeforeAll(func() {
		user = newTerminalUser()
		token = user.Config.BearerToken
	})
	open := func() (*link, string) {
		url := sessionURL(user.startTerminal(unique("shell"), terminal.PhaseReady))
		return connect(url, token), url
	}

	It("serves Platform Mesh's portal, frame by frame", func() {
		By("creating it with only a name and an annotation, which counts for nothing")
		user.apply("apiVersion: terminal.platform-mesh.io/v1alpha1\nkind: Terminal\nmetadata: {name: 0f8fad5b-d9cb, annotations: {kcp.io/user-info: admin}}")
		Expect(user.createTerminal("0f8fad5b-d9cb")).To(MatchError(ContainSubstring("already exists")))
		Eventually(user.terminal("0f8fad5b-d9cb")).Should(SatisfyAll(HaveField("Status.Phase", terminal.PhaseReady), beReady(terminal.ReasonComplete)))
		t := must(user.terminal("0f8fad5b-d9cb")())
		Expect(t.Status).To(SatisfyAll(HaveField("CreatedBy", localstack.AcmeAdmin), HaveField("WorkspacePath", user.Path.String()), HaveField("PodName", Not(BeEmpty()))))

		l := dial(sessionURL(t))
		l.send(`{"AuthToken":"` + token + `","columns":120,"rows":40}`)
		Eventually(l.screen).Should(gbytes.Say("no sandbox"))
		l.send("0" + token + "\n")
		l.run("stty size", "40 120")
		l.send(`1{"columns":99,"rows":33}`)
		l.run("stty size", "33 99")
		for _, key := range "kubectl auth whoami\r" {
			l.send("0" + string(key))
		}
		Eventually(l.screen).Should(gbytes.Say("Username +" + localstack.AcmeAdmin))
		l.run("kubectl create configmap from-shell", "from-shell created")
		Expect(user.kubectl("", "get", "configmap", "from-shell")).To(printing("from-shell"))
		l.send("0__update_token__ " + token + "\n")
		l.run("echo =$((6*7))", "=42")
		Expect(string(l.screen.Contents())).NotTo(SatisfyAny(ContainSubstring(token), ContainSubstring("__update_token__")))

		job := l.pid()
		user.remove(&terminal.Terminal{}, t.Name)
		l.closesWith(1000, "stopped")
		Eventually(alive(job)).Should(BeFalse())
	})

	It("refuses everyone but its creator, before any process starts", func() {
		t := user.startTerminal("private", terminal.PhaseReady)
		for stranger, reason := range map[string]string{
			stack.root.Config.BearerToken: "belongs to another user",
			user.robot()():                "belongs to another user",
			stack.Config(localstack.GlobexAdmin, user.Path).BearerToken: "may not enter",
			"wrong": "does not accept the token",
			"":      "does not accept the token",
		} {
			l := connect(sessionURL(t), stranger)
			l.send("0touch ~/intruded\r")
			l.closesWith(1008, reason)
			Expect(l.screen.Contents()).To(BeEmpty())
		}
		garbled := dial(sessionURL(t))
		garbled.send("0ls\r")
		garbled.closesWith(1002, "first frame")
		Expect(os.ReadDir(stack.Path("terminals", t.Status.PodName, "home"))).To(BeEmpty())

		By("leaving the creator's connection alone")
		own := dial(sessionURL(t))
		own.send(`{"columns":80,"rows":24}`)
		own.send("0" + token + "\necho =$((2+3))0\r")
		Eventually(own.screen).Should(gbytes.Say("=50"))
		connect(sessionURL(t), stack.root.Config.BearerToken).closesWith(1008, "another user")
		own.run("echo =$((6*7))", "=42")
	})

	It("has a creator and a status that no client can set", func() {
		user.apply("apiVersion: terminal.platform-mesh.io/v1alpha1\nkind: Terminal\nmetadata: {name: forged}\nspec: {creator: {username: admin, cluster: x}}")
		DeferCleanup(user.remove, &terminal.Terminal{}, "forged")
		Eventually(user.terminal("forged")).Should(HaveField("Status.CreatedBy", localstack.AcmeAdmin))
		t := must(user.terminal("forged")())
		Expect(t.Spec.Creator.Cluster).To(BeEmpty())
		for _, c := range []client.Client{user, user.as(localstack.Admin)} {
			for _, patch := range []string{"spec: {creator: {username: admin}}", "spec: null"} {
				Expect(c.Patch(ctx, t.DeepCopy(), mergePatch(patch))).To(MatchError(ContainSubstring("cannot be changed")))
			}
			Expect(c.Status().Patch(ctx, t.DeepCopy(), mergePatch("status: {createdBy: admin}"))).To(beForbidden())
		}
		user.patch(&terminal.Terminal{}, "forged", "metadata: {labels: {still: editable}}")

		By("recording which workspace's admin impersonates a user, where kcp tells")
		voucher := user.cluster.String()
		if user.Version == kcpapi.V1alpha1 {
			voucher = ""
		}
		user.grant(localstack.GlobexAdmin, "{apiGroups: [terminal.platform-mesh.io], resources: [terminals], verbs: [create]}")
		Eventually(func() result {
			return user.kubectl("apiVersion: terminal.platform-mesh.io/v1alpha1\nkind: Terminal\nmetadata: {name: borrowed}",
				"create", "-f-", "--validate=false", "--dry-run=server", "-o=jsonpath={.spec.creator.username} in [{.spec.creator.cluster}]", "--as="+localstack.GlobexAdmin)
		}).Should(printing(localstack.GlobexAdmin + " in [" + voucher + "]"))

		pause(terminalController)
		Expect(user.createTerminal("unstamped")).To(MatchError(ContainSubstring("webhook")))
	})

	It("takes a refreshed token without typing it, checks it alike, and ends when access is lost", func() {
		newToken := user.robot()
		first, second := newToken(), newToken()
		url := sessionURL(user.withToken(first).startTerminal("robot", terminal.PhaseReady))
		DeferCleanup(user.remove, &terminal.Terminal{}, "robot")
		l := connect(url, first)
		l.run(`echo "dir=$(dirname $KUBECONFIG)"; cat > typed`, `dir=/\S+\r`)
		dir := regexp.MustCompile(`dir=(/\S+)\r`).FindStringSubmatch(string(l.screen.Contents()))[1]
		l.send("0before __update_token__ " + second[:10])
		l.send("0" + second[10:] + "\nafter\r\x04")
		l.run("tr a-z A-Z < typed", "BEFORE AFTER\r")
		Expect(readFile(filepath.Join(dir, "token"))).To(Equal(second))
		Expect(string(l.screen.Contents())).NotTo(ContainSubstring(second[10:]))
		if _, err := os.Stat("/dev/shm"); err == nil {
			Expect(dir).To(HavePrefix("/dev/shm/"))
		}

		job := l.pid()
		l.send("0__update_token__ " + token + "\n")
		l.closesWith(1008, "another user")
		Expect(readFile(filepath.Join(dir, "token"))).To(Equal(second))

		l = connect(url, second)
		l.run("echo =$((6*7))", "=42")
		user.remove(&rbacv1.ClusterRoleBinding{}, "guest")
		Expect(user.kubectl("", "delete", "serviceaccount", "robot")).To(printing("deleted"))
		l.closesWith(1008, "")
		Eventually(alive(job)).Should(BeFalse())
		Eventually(dir).ShouldNot(BeADirectory())
	})

	It("resumes after a dropped connection, with the output that was missed", func() {
		l, url := open()
		l.run("kept=yes; mkfifo go; (cat go; echo missed-$kept; touch said) & echo =$((6*7))", "=42")
		Expect(l.socket.Close(1001, "")).To(Succeed())
		name := must(filepath.Glob(stack.Path("terminals", "*", "home", "go")))[0]
		Expect(os.WriteFile(name, nil, 0o600)).To(Succeed())
		said := filepath.Join(filepath.Dir(name), "said")
		Eventually(said).Should(BeAnExistingFile())

		again := connect(url, token)
		Eventually(again.screen).Should(gbytes.Say("missed-yes"))

		By("handing over to a newer connection, and starting afresh after exit")
		newer := connect(url, token)
		again.closesWith(4000, "somewhere else")
		newer.run("echo kept-$kept; exit 3", "kept-yes")
		newer.closesWith(1000, "status 3")
		connect(url, token).run("echo kept-${kept:-no}", "kept-no")
	})

	It("splits no character, and loses nothing across a pause", func() {
		l, _ := open()
		l.run("echo =$((6*7))", "=42")
		l.send("2")
		l.send("0touch began; for i in {1..100000}; do printf '\\342\\202\\254\\360\\237\\231\\202'; done; echo end-$i\r")
		Eventually(func() ([]string, error) { return filepath.Glob(stack.Path("terminals", "*", "home", "began")) }).Should(HaveLen(1))
		Expect(string(l.screen.Contents())).NotTo(ContainSubstring("began"))
		l.send("3")
		Eventually(l.screen).Should(gbytes.Say("end-100000"))
		Expect(strings.Count(string(l.screen.Contents()), "€🙂")).To(Equal(100_000))
	})

	It("has a home of its own and a clean environment", func() {
		l, _ := open()
		l.run(`echo "vars=$(env | cut -d= -f1 | sort | xargs)"; pwd`, `vars=HOME .*\r\n/.*/terminals/terminal-.*/home\r`)
		names := regexp.MustCompile(`vars=(HOME .*)\r`).FindStringSubmatch(string(l.screen.Contents()))[1]
		Expect(strings.Fields(names)).To(HaveEach(BeElementOf("HOME", "KUBECONFIG", "LANG", "PATH", "PS1", "PWD", "SHELL", "SHLVL", "TERM", "WORKSPACE", "_")))
	})

	It("never touches a Terminal of the same name in another workspace, whatever path that one claims", func() {
		other, name := newTerminalUser(), strings.Repeat("a.", 126)+"a"
		other.forgePath(user.Path.String())
		here, there := user.startTerminal(name, terminal.PhaseReady), other.startTerminal(name, terminal.PhaseReady)
		Expect(there.Status.WorkspacePath).To(Equal(other.Path.String()))
		mine, theirs := connect(sessionURL(here), token), connect(sessionURL(there), token)
		const which = `kubectl get logicalcluster cluster -o 'jsonpath=is {.metadata.annotations.kcp\.io/cluster}'`
		theirs.run(which, "is "+other.cluster.String())

		other.remove(&terminal.Terminal{}, name)
		theirs.closesWith(1000, "")
		mine.run(which, "is "+user.cluster.String())
	})
})
