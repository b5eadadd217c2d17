package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("A Terminal's life", Label("terminal"), Ordered, ContinueOnFailure, func() {
	var user *Workspace
	BeforeAll(func() { user = NewTerminalUser() })
	all := func() []terminal.Terminal {
		var list terminal.TerminalList
		Expect(user.List(Ctx, &list)).To(Succeed())
		return list.Items
	}

	It("lasts two hours if no lifetime is set, and has no end for 0", func() {
		t := user.StartTerminal("timed", terminal.PhaseReady)
		Expect(t.Status.ExpiresAt.Sub(t.CreationTimestamp.Time)).To(Equal(2 * time.Hour))
		Restart(TerminalController)
		Connect(sessionURLOnceServed(t), user.Config.BearerToken).Run("echo =$((6*7))", "=42")
		Expect(user.Terminal("timed")()).To(HaveField("ResourceVersion", t.ResourceVersion), "a restart changes nothing")

		Replace(TerminalController, "--terminal-lifetime=0", "--terminal-idle-timeout=0")
		Eventually(user.Terminal("timed")).Should(SatisfyAll(HaveField("Status.ExpiresAt", BeNil()), HaveField("Status.Phase", terminal.PhaseReady)))
	})

	It("ends at its lifetime however busy it is, and also if that passes while the controller is down", func() {
		running := Replace(TerminalController, "--terminal-lifetime=25s")
		t := user.StartTerminal("busy", terminal.PhaseReady)
		Expect(t.Status.ExpiresAt.Sub(t.CreationTimestamp.Time)).To(Equal(25 * time.Second))
		l := Connect(SessionURL(t), user.Config.BearerToken)
		Eventually(func() any {
			l.Send("0 ")
			return l.End.Load()
		}).ShouldNot(BeNil())
		Expect(time.Now()).To(BeTemporally(">=", t.Status.ExpiresAt.Time))
		user.LosesTerminal("busy")

		t = user.StartTerminal("missed", terminal.PhaseReady)
		Eventually(running.Terminate()).Should(gexec.Exit(0))
		Eventually(time.Now).Should(BeTemporally(">", t.Status.ExpiresAt.Time))
		StartReplica(TerminalController, "--terminal-lifetime=25s")
		user.LosesTerminal("missed")
	})

	It("ends when it has had no input, and no sooner", func() {
		Replace(TerminalController, "--terminal-idle-timeout=15s")
		t := user.StartTerminal("idle", terminal.PhaseReady)
		l := Connect(SessionURL(t), user.Config.BearerToken)
		var lastInput time.Time
		Eventually(func() time.Time {
			lastInput = time.Now()
			l.Send("0 ")
			return lastInput
		}).Should(BeTemporally(">", t.CreationTimestamp.Add(18*time.Second)))
		// A portal's refreshes are no input.
		Eventually(func() any {
			l.Send("0__update_token__ " + user.Config.BearerToken + "\n")
			return l.End.Load()
		}).ShouldNot(BeNil())
		l.ClosesWith(1000, "15s without input")
		Expect(time.Since(lastInput)).To(BeNumerically(">=", 15*time.Second))
		user.LosesTerminal("idle")
	})

	It("keeps counting idle time across a restart", func() {
		stale, fresh := user.StartTerminal("stale", terminal.PhaseReady), user.StartTerminal("fresh", terminal.PhaseReady)
		process := Pause(TerminalController)
		for t, idle := range map[*terminal.Terminal]time.Duration{stale: 31 * time.Minute, fresh: 20 * time.Minute} {
			Expect(os.Chtimes(Shared.Path("terminals", t.Status.PodName, "active"), time.Time{}, time.Now().Add(-idle))).To(Succeed())
		}
		Expect(process.Start(Ctx)).To(Succeed())
		user.LosesTerminal("stale")
		dir := Shared.Path("terminals", stale.Status.PodName)
		Eventually(dir).ShouldNot(BeADirectory())
		Connect(sessionURLOnceServed(fresh), user.Config.BearerToken).Run("echo =$((6*7))", "=42")
	})

	It("holds the limits per user and per workspace, also in a race", func() {
		other := NewTerminalUser()
		Replace(TerminalController, "--max-terminals-per-user=2", "--max-terminals-per-workspace=3")
		other.StartTerminal("first", terminal.PhaseReady)

		var racing sync.WaitGroup
		for i := range 6 {
			racing.Go(func() {
				_ = user.Create(Ctx, &terminal.Terminal{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("race-", i)}})
			})
		}
		racing.Wait()
		DeferCleanup(func() error { return user.DeleteAllOf(Ctx, &terminal.Terminal{}) })
		Eventually(all).Should(HaveEach(SatisfyAny(BeReady(terminal.ReasonComplete), beLimited())))
		var ready []terminal.Terminal
		Expect(all()).To(ContainElement(BeReady(terminal.ReasonComplete), &ready))
		Expect(ready).To(HaveLen(1))
		Expect(user.CreateTerminal("third")).To(MatchError(ContainSubstring("2 terminals per user")))

		admin := user.AsUser(localstack.Admin)
		admin.StartTerminal("admin-1", terminal.PhaseReady)
		admin.StartTerminal("admin-2", terminal.PhaseReady)
		robot := user.WithToken(user.Robot()())
		Eventually(robot.List).WithArguments(Ctx, &terminal.TerminalList{}).Should(Succeed())
		Expect(robot.CreateTerminal("fourth")).To(MatchError(ContainSubstring("3 terminals per workspace")))
		other.Remove(&terminal.Terminal{}, "first")
		admin.Remove(&terminal.Terminal{}, "admin-2")
		user.StartTerminal("third", terminal.PhaseReady)
	})

	It("goes on when the controller's token file changes", func() {
		module, account := Shared.Enter(localstack.Platform.Join(localstack.UIWorkspace), localstack.Admin), TerminalController
		issue := func(name string) []byte {
			module.ApplyYAML("apiVersion: v1\nkind: Secret\ntype: kubernetes.io/service-account-token\nmetadata: {namespace: souk-system, name: %s, annotations: {kubernetes.io/service-account.name: %s}}", name, account)
			secret := &corev1.Secret{}
			Eventually(func() (map[string][]byte, error) {
				err := module.Get(Ctx, client.ObjectKey{Namespace: "souk-system", Name: name}, secret)
				return secret.Data, err
			}).Should(HaveKey("token"))
			return secret.Data["token"]
		}
		old := issue("rotated-out")
		file, kubeconfig := WriteTemp(old), Must(clientcmd.LoadFromFile(install.KubeconfigPath(Shared.KubeconfigDir(), account)))
		kubeconfig.AuthInfos[account].Token, kubeconfig.AuthInfos[account].TokenFile = "", file
		Replace(TerminalController, "--kubeconfig="+WriteTemp(Must(clientcmd.Write(*kubeconfig))))
		user.StartTerminal("before", terminal.PhaseReady)

		Expect(os.WriteFile(file, issue("rotated-in"), 0o600)).To(Succeed())
		Expect(module.Kubectl("", "delete", "secret", "-n", "souk-system", "rotated-out")).To(Printing("deleted"))
		Eventually(Get(module.WithToken(string(old)).HTTP(), module.Config.Host+"/api")).Should(HaveCode(http.StatusUnauthorized))
		Expect(user.CreateTerminal("after")).To(Succeed())
		// client-go reads the file once a minute.
		Eventually(user.Terminal("after"), "3m").Should(HaveField("Status.Phase", terminal.PhaseReady))
	})

	It("refuses settings that are wrong, or that would open the local runtime to others", func() {
		for flag, want := range map[string]string{
			"--local-bind-address=:8080":           "no sandbox",
			"--webhook-bind-address=192.0.2.1:443": "only on loopback",
			"--terminal-lifetime=-1s":              "0 means no limit",
			"--runtime=docker":                     "kubernetes and local",
			"--runtime=kubernetes":                 "--terminal-image",
		} {
			refused := LaunchReplica(TerminalController, flag)
			Eventually(refused.Session).Should(gexec.Exit(1))
			Expect(refused.Err).To(gbytes.Say(want))
		}
		Expect(Run(Command("terminal-agent"))).To(FailWith("TERMINAL_SETTINGS"))
	})

	Describe("with souk terminal", func() {
		It("runs piped commands as the user, and is deleted afterwards", func() {
			cmd := user.Command("souk", "terminal")
			cmd.Stdin = strings.NewReader("kubectl auth whoami\n")
			Expect(Run(cmd)).To(SatisfyAll(Printing(localstack.AcmeAdmin), HaveField("Err", ContainSubstring("the shell has ended"))))
			Expect(all()).To(BeEmpty())

			Expect(Run(Shared.Enter(localstack.Globex, localstack.GlobexAdmin).Command("souk", "terminal"))).To(FailWith("souk marketplace install terminal.platform-mesh.io"))
			Expect(Run(user.Command("souk", "terminal", "--terminal-url=http://portal.invalid"))).To(FailWith("must be https"))
		})

		It("passes on the window's size and Ctrl-C, and is deleted after a hang-up", func() {
			cmd := user.Command("souk", "terminal")
			window := Must(pty.StartWithSize(cmd, &pty.Winsize{Rows: 31, Cols: 101}))
			DeferCleanup(func() {
				_ = cmd.Process.Kill()
				_ = window.Close()
			})
			screen := gbytes.BufferReader(window)
			Eventually(screen).Should(gbytes.Say(user.Path.String() + ` \$ `))
			Must(window.WriteString("stty size; sleep 600\r"))
			Eventually(screen).Should(gbytes.Say("31 101"))

			Expect(pty.Setsize(window, &pty.Winsize{Rows: 20, Cols: 70})).To(Succeed())
			Eventually(func() *gbytes.Buffer {
				Must(window.WriteString("\x03"))
				return screen
			}).Should(gbytes.Say(` \$ `))
			Eventually(func() *gbytes.Buffer {
				Must(window.WriteString("stty size\r"))
				return screen
			}).Should(gbytes.Say("20 70"))

			Expect(all()).To(HaveLen(1))
			Expect(cmd.Process.Signal(syscall.SIGHUP)).To(Succeed())
			Expect(cmd.Wait()).To(Succeed())
			Expect(all()).To(BeEmpty())
		})
	})
})

func beLimited() OmegaMatcher { return BeUnready(terminal.ReasonLimitExceeded, "2 terminals per user") }

// sessionURLOnceServed waits until a restarted controller has started a Terminal's agent again.
func sessionURLOnceServed(t *terminal.Terminal) string {
	GinkgoHelper()
	Eventually(Get(http.DefaultClient, strings.TrimSuffix(SessionURL(t), "ws")+"readyz")).Should(HaveCode(http.StatusOK))
	return SessionURL(t)
}
