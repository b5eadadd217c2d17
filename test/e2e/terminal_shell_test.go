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
	"sigs.k8s.io/controller-runtime/pkg/client"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("A terminal's shell", Label("terminal"), Ordered, ContinueOnFailure, func() {
	var (
		user  *Workspace
		token string
	)
	BeforeAll(func() {
		user = NewTerminalUser()
		token = user.Config.BearerToken
	})
	open := func() (*Link, string) {
		url := SessionURL(user.StartTerminal(Unique("shell"), terminal.PhaseReady))
		return Connect(url, token), url
	}

	It("serves Platform Mesh's portal, frame by frame", func() {
		By("creating it with only a name and an annotation, which counts for nothing")
		user.ApplyYAML("apiVersion: terminal.platform-mesh.io/v1alpha1\nkind: Terminal\nmetadata: {name: 0f8fad5b-d9cb, annotations: {kcp.io/user-info: admin}}")
		Expect(user.CreateTerminal("0f8fad5b-d9cb")).To(MatchError(ContainSubstring("already exists")))
		Eventually(user.Terminal("0f8fad5b-d9cb")).Should(SatisfyAll(HaveField("Status.Phase", terminal.PhaseReady), BeReady(terminal.ReasonComplete)))
		t := Must(user.Terminal("0f8fad5b-d9cb")())
		Expect(t.Status).To(SatisfyAll(HaveField("CreatedBy", localstack.AcmeAdmin), HaveField("WorkspacePath", user.Path.String()), HaveField("PodName", Not(BeEmpty()))))

		l := Dial(SessionURL(t))
		l.Send(`{"AuthToken":"` + token + `","columns":120,"rows":40}`)
		Eventually(l.Screen).Should(gbytes.Say("no sandbox"))
		l.Send("0" + token + "\n")
		l.Run("stty size", "40 120")
		l.Send(`1{"columns":99,"rows":33}`)
		l.Run("stty size", "33 99")
		for _, key := range "kubectl auth whoami\r" {
			l.Send("0" + string(key))
		}
		Eventually(l.Screen).Should(gbytes.Say("Username +" + localstack.AcmeAdmin))
		l.Run("kubectl create configmap from-shell", "from-shell created")
		Expect(user.Kubectl("", "get", "configmap", "from-shell")).To(Printing("from-shell"))
		l.Send("0__update_token__ " + token + "\n")
		l.Run("echo =$((6*7))", "=42")
		Expect(string(l.Screen.Contents())).NotTo(SatisfyAny(ContainSubstring(token), ContainSubstring("__update_token__")))

		job := l.Pid()
		user.Remove(&terminal.Terminal{}, t.Name)
		l.ClosesWith(1000, "stopped")
		Eventually(Alive(job)).Should(BeFalse())
	})

	It("refuses everyone but its creator, before any process starts", func() {
		t := user.StartTerminal("private", terminal.PhaseReady)
		for stranger, reason := range map[string]string{
			Shared.Root.Config.BearerToken: "belongs to another user",
			user.Robot()():                 "belongs to another user",
			Shared.Config(localstack.GlobexAdmin, user.Path).BearerToken: "may not enter",
			"wrong": "does not accept the token",
			"":      "does not accept the token",
		} {
			l := Connect(SessionURL(t), stranger)
			l.Send("0touch ~/intruded\r")
			l.ClosesWith(1008, reason)
			Expect(l.Screen.Contents()).To(BeEmpty())
		}
		garbled := Dial(SessionURL(t))
		garbled.Send("0ls\r")
		garbled.ClosesWith(1002, "first frame")
		Expect(os.ReadDir(Shared.Path("terminals", t.Status.PodName, "home"))).To(BeEmpty())

		By("leaving the creator's connection alone")
		own := Dial(SessionURL(t))
		own.Send(`{"columns":80,"rows":24}`)
		own.Send("0" + token + "\necho =$((2+3))0\r")
		Eventually(own.Screen).Should(gbytes.Say("=50"))
		Connect(SessionURL(t), Shared.Root.Config.BearerToken).ClosesWith(1008, "another user")
		own.Run("echo =$((6*7))", "=42")
	})

	It("has a creator and a status that no client can set", func() {
		user.ApplyYAML("apiVersion: terminal.platform-mesh.io/v1alpha1\nkind: Terminal\nmetadata: {name: forged}\nspec: {creator: {username: admin, cluster: x}}")
		DeferCleanup(user.Remove, &terminal.Terminal{}, "forged")
		Eventually(user.Terminal("forged")).Should(HaveField("Status.CreatedBy", localstack.AcmeAdmin))
		t := Must(user.Terminal("forged")())
		Expect(t.Spec.Creator.Cluster).To(BeEmpty())
		for _, c := range []client.Client{user, user.AsUser(localstack.Admin)} {
			for _, patch := range []string{"spec: {creator: {username: admin}}", "spec: null"} {
				Expect(c.Patch(Ctx, t.DeepCopy(), MergePatch(patch))).To(MatchError(ContainSubstring("cannot be changed")))
			}
			Expect(c.Status().Patch(Ctx, t.DeepCopy(), MergePatch("status: {createdBy: admin}"))).To(beForbidden())
		}
		user.PatchYAML(&terminal.Terminal{}, "forged", "metadata: {labels: {still: editable}}")

		By("recording which workspace's admin impersonates a user, where kcp tells")
		voucher := user.Cluster.String()
		if user.Version == kcpapi.V1alpha1 {
			voucher = ""
		}
		user.Grant(localstack.GlobexAdmin, "{apiGroups: [terminal.platform-mesh.io], resources: [terminals], verbs: [create]}")
		Eventually(func() Result {
			return user.Kubectl("apiVersion: terminal.platform-mesh.io/v1alpha1\nkind: Terminal\nmetadata: {name: borrowed}",
				"create", "-f-", "--validate=false", "--dry-run=server", "-o=jsonpath={.spec.creator.username} in [{.spec.creator.cluster}]", "--as="+localstack.GlobexAdmin)
		}).Should(Printing(localstack.GlobexAdmin + " in [" + voucher + "]"))

		Pause(TerminalController)
		Expect(user.CreateTerminal("unstamped")).To(MatchError(ContainSubstring("webhook")))
	})

	It("takes a refreshed token without typing it, checks it alike, and ends when access is lost", func() {
		newToken := user.Robot()
		first, second := newToken(), newToken()
		url := SessionURL(user.WithToken(first).StartTerminal("robot", terminal.PhaseReady))
		DeferCleanup(user.Remove, &terminal.Terminal{}, "robot")
		l := Connect(url, first)
		l.Run(`echo "dir=$(dirname $KUBECONFIG)"; cat > typed`, `dir=/\S+\r`)
		dir := regexp.MustCompile(`dir=(/\S+)\r`).FindStringSubmatch(string(l.Screen.Contents()))[1]
		l.Send("0before __update_token__ " + second[:10])
		l.Send("0" + second[10:] + "\nafter\r\x04")
		l.Run("tr a-z A-Z < typed", "BEFORE AFTER\r")
		Expect(ReadFile(filepath.Join(dir, "token"))).To(Equal(second))
		Expect(string(l.Screen.Contents())).NotTo(ContainSubstring(second[10:]))
		if _, err := os.Stat("/dev/shm"); err == nil {
			Expect(dir).To(HavePrefix("/dev/shm/"))
		}

		job := l.Pid()
		l.Send("0__update_token__ " + token + "\n")
		l.ClosesWith(1008, "another user")
		Expect(ReadFile(filepath.Join(dir, "token"))).To(Equal(second))

		l = Connect(url, second)
		l.Run("echo =$((6*7))", "=42")
		user.Remove(&rbacv1.ClusterRoleBinding{}, "guest")
		Expect(user.Kubectl("", "delete", "serviceaccount", "robot")).To(Printing("deleted"))
		l.ClosesWith(1008, "")
		Eventually(Alive(job)).Should(BeFalse())
		Eventually(dir).ShouldNot(BeADirectory())
	})

	It("resumes after a dropped connection, with the output that was missed", func() {
		l, url := open()
		l.Run("kept=yes; mkfifo go; (cat go; echo missed-$kept; touch said) & echo =$((6*7))", "=42")
		Expect(l.Socket.Close(1001, "")).To(Succeed())
		name := Must(filepath.Glob(Shared.Path("terminals", "*", "home", "go")))[0]
		Expect(os.WriteFile(name, nil, 0o600)).To(Succeed())
		said := filepath.Join(filepath.Dir(name), "said")
		Eventually(said).Should(BeAnExistingFile())

		again := Connect(url, token)
		Eventually(again.Screen).Should(gbytes.Say("missed-yes"))

		By("handing over to a newer connection, and starting afresh after exit")
		newer := Connect(url, token)
		again.ClosesWith(4000, "somewhere else")
		newer.Run("echo kept-$kept; exit 3", "kept-yes")
		newer.ClosesWith(1000, "status 3")
		Connect(url, token).Run("echo kept-${kept:-no}", "kept-no")
	})

	It("splits no character, and loses nothing across a pause", func() {
		l, _ := open()
		l.Run("echo =$((6*7))", "=42")
		l.Send("2")
		l.Send("0touch began; for i in {1..100000}; do printf '\\342\\202\\254\\360\\237\\231\\202'; done; echo end-$i\r")
		Eventually(func() ([]string, error) { return filepath.Glob(Shared.Path("terminals", "*", "home", "began")) }).Should(HaveLen(1))
		Expect(string(l.Screen.Contents())).NotTo(ContainSubstring("began"))
		l.Send("3")
		Eventually(l.Screen).Should(gbytes.Say("end-100000"))
		Expect(strings.Count(string(l.Screen.Contents()), "€🙂")).To(Equal(100_000))
	})

	It("has a home of its own and a clean environment", func() {
		l, _ := open()
		l.Run(`echo "vars=$(env | cut -d= -f1 | sort | xargs)"; pwd`, `vars=HOME .*\r\n/.*/terminals/terminal-.*/home\r`)
		names := regexp.MustCompile(`vars=(HOME .*)\r`).FindStringSubmatch(string(l.Screen.Contents()))[1]
		Expect(strings.Fields(names)).To(HaveEach(BeElementOf("HOME", "KUBECONFIG", "LANG", "PATH", "PS1", "PWD", "SHELL", "SHLVL", "TERM", "WORKSPACE", "_")))
	})

	It("never touches a Terminal of the same name in another workspace, whatever path that one claims", func() {
		other, name := NewTerminalUser(), strings.Repeat("a.", 126)+"a"
		other.ForgePath(user.Path.String())
		here, there := user.StartTerminal(name, terminal.PhaseReady), other.StartTerminal(name, terminal.PhaseReady)
		Expect(there.Status.WorkspacePath).To(Equal(other.Path.String()))
		mine, theirs := Connect(SessionURL(here), token), Connect(SessionURL(there), token)
		const which = `kubectl get logicalcluster cluster -o 'jsonpath=is {.metadata.annotations.kcp\.io/cluster}'`
		theirs.Run(which, "is "+other.Cluster.String())

		other.Remove(&terminal.Terminal{}, name)
		theirs.ClosesWith(1000, "")
		mine.Run(which, "is "+user.Cluster.String())
	})
})
