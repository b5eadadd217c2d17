package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync/atomic"
	"syscall"
	"unicode/utf8"

	"github.com/coder/websocket"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
)

// newTerminalUser returns a tenant that has installed Terminals.
func newTerminalUser() *workspace {
	GinkgoHelper()
	w := newTenant()
	w.install(terminal.ExportName)
	return w
}

func (w *workspace) terminal(name string) func() (*terminal.Terminal, error) {
	return fetch[terminal.Terminal](w, name)
}

// createTerminal also deletes it after the spec, as the limit per user spans all workspaces.
func (w *workspace) createTerminal(name string) error {
	t := &terminal.Terminal{ObjectMeta: metav1.ObjectMeta{Name: name}}
	DeferCleanup(func(ctx context.Context) { _ = w.Delete(ctx, t) })
	return w.Create(ctx, t)
}

// startTerminal returns a Terminal once it is in a phase.
func (w *workspace) startTerminal(name string, phase terminal.Phase) *terminal.Terminal {
	GinkgoHelper()
	Eventually(w.createTerminal).WithArguments(name).Should(Succeed())
	Eventually(w.terminal(name)).Should(HaveField("Status.Phase", phase))
	return must(w.terminal(name)())
}

func (w *workspace) losesTerminal(name string) {
	GinkgoHelper()
	Eventually(func() error { return w.Get(ctx, client.ObjectKey{Name: name}, &terminal.Terminal{}) }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

// robot returns a function that gives new tokens of a service account that is an admin of the workspace.
func (w *workspace) robot() func() string {
	w.grant("system:serviceaccount:default:robot", `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`)
	w.apply("apiVersion: v1\nkind: ServiceAccount\nmetadata: {namespace: default, name: robot}")
	accounts, issued := kubernetes.NewForConfigOrDie(w.Config).CoreV1().ServiceAccounts(corev1.NamespaceDefault), int64(0)
	return func() string {
		issued++
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(3600 + issued)}}
		return must(accounts.CreateToken(ctx, "robot", request, metav1.CreateOptions{})).Status.Token
	}
}

// link is a WebSocket to an agent. It spells the protocol out, and shares no code with it.
type link struct {
	socket *websocket.Conn
	// screen has the output.
	screen *gbytes.Buffer
	end    atomic.Pointer[websocket.CloseError]
}

func sessionURL(t *terminal.Terminal) string {
	return stack.TerminalURL() + "/terminals/" + t.Status.SessionID + "/ws"
}

func dial(url string) *link {
	GinkgoHelper()
	socket, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{Subprotocols: []string{"tty"}}) //nolint:bodyclose // The socket owns the body.
	Expect(err).NotTo(HaveOccurred())
	Expect(socket.Subprotocol()).To(Equal("tty"))
	socket.SetReadLimit(-1)
	l, done := &link{socket: socket, screen: gbytes.NewBuffer()}, make(chan struct{})
	DeferCleanup(func() {
		_ = socket.CloseNow()
		<-done
	})
	go func() {
		defer close(done)
		defer GinkgoRecover()
		for {
			kind, frame, err := socket.Read(context.Background())
			if err != nil {
				closed, _ := errors.AsType[websocket.CloseError](err)
				l.end.Store(&closed)
				return
			}
			Expect(kind == websocket.MessageBinary && frame[0] == '0' && utf8.Valid(frame)).To(BeTrue(), "frame %q", frame)
			must(l.screen.Write(frame[1:]))
		}
	}()
	return l
}

// connect opens a terminal as Platform Mesh's portal does.
func connect(url, token string) *link {
	GinkgoHelper()
	l := dial(url)
	l.send(fmt.Sprintf(`{"AuthToken":%q,"columns":120,"rows":40}`, token))
	l.send("0" + token + "\n")
	return l
}

// send ignores a failure, as a refusal may already have closed the socket.
func (l *link) send(frame string) { _ = l.socket.Write(ctx, websocket.MessageBinary, []byte(frame)) }

// run types a command, and waits for output that its echo does not match.
func (l *link) run(command, pattern string) {
	GinkgoHelper()
	Expect(command).NotTo(MatchRegexp(pattern), "the echo would match")
	l.send("0" + command + "\r")
	Eventually(l.screen).Should(gbytes.Say("%s", pattern))
}

// pid returns the ID of a process that outlives its shell, unless the agent ends it.
func (l *link) pid() int {
	GinkgoHelper()
	l.run(`nohup sleep 600 >/dev/null 2>&1 & echo "job=$!"`, `job=\d+\r`)
	return lastNumber(l.screen, "job")
}

func lastNumber(screen *gbytes.Buffer, key string) int {
	matches := regexp.MustCompile(key+`=(\d+)`).FindAllSubmatch(screen.Contents(), -1)
	return must(strconv.Atoi(string(matches[len(matches)-1][1])))
}

func alive(pid int) func() bool { return func() bool { return syscall.Kill(pid, 0) == nil } }

func (l *link) closesWith(code int, reason string) {
	GinkgoHelper()
	Eventually(l.end.Load).Should(SatisfyAll(Not(BeNil()), HaveField("Code", BeEquivalentTo(code)), HaveField("Reason", ContainSubstring(reason))))
}
