package framework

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

// NewTerminalUser returns a tenant that has installed Terminals.
func NewTerminalUser() *Workspace {
	GinkgoHelper()
	w := NewTenant()
	w.Install(terminal.ExportName)
	return w
}

func (w *Workspace) Terminal(name string) func() (*terminal.Terminal, error) {
	return Fetch[terminal.Terminal](w, name)
}

// CreateTerminal also deletes it after the spec, as the limit per user spans all workspaces.
func (w *Workspace) CreateTerminal(name string) error {
	t := &terminal.Terminal{ObjectMeta: metav1.ObjectMeta{Name: name}}
	DeferCleanup(func(ctx context.Context) { _ = w.Delete(ctx, t) })
	return w.Create(Ctx, t)
}

// StartTerminal returns a Terminal once it is in a phase.
func (w *Workspace) StartTerminal(name string, phase terminal.Phase) *terminal.Terminal {
	GinkgoHelper()
	Eventually(w.CreateTerminal).WithArguments(name).Should(Succeed())
	Eventually(w.Terminal(name)).Should(HaveField("Status.Phase", phase))
	return Must(w.Terminal(name)())
}

func (w *Workspace) LosesTerminal(name string) {
	GinkgoHelper()
	Eventually(func() error { return w.Get(Ctx, client.ObjectKey{Name: name}, &terminal.Terminal{}) }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

// Robot returns a function that gives new tokens of a service account that is an admin of the workspace.
func (w *Workspace) Robot() func() string {
	w.Grant("system:serviceaccount:default:robot", `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`)
	w.ApplyYAML("apiVersion: v1\nkind: ServiceAccount\nmetadata: {namespace: default, name: robot}")
	accounts, issued := kubernetes.NewForConfigOrDie(w.Config).CoreV1().ServiceAccounts(corev1.NamespaceDefault), int64(0)
	return func() string {
		issued++
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(3600 + issued)}}
		return Must(accounts.CreateToken(Ctx, "robot", request, metav1.CreateOptions{})).Status.Token
	}
}

// Link is a WebSocket to an agent. It spells the protocol out, and shares no code with it.
type Link struct {
	Socket *websocket.Conn
	// Screen has the output.
	Screen *gbytes.Buffer
	End    atomic.Pointer[websocket.CloseError]
}

func SessionURL(t *terminal.Terminal) string {
	return Shared.TerminalURL() + "/terminals/" + t.Status.SessionID + "/ws"
}

func Dial(url string) *Link {
	GinkgoHelper()
	socket, _, err := websocket.Dial(Ctx, url, &websocket.DialOptions{Subprotocols: []string{"tty"}}) //nolint:bodyclose // The socket owns the body.
	Expect(err).NotTo(HaveOccurred())
	Expect(socket.Subprotocol()).To(Equal("tty"))
	socket.SetReadLimit(-1)
	l, done := &Link{Socket: socket, Screen: gbytes.NewBuffer()}, make(chan struct{})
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
				l.End.Store(&closed)
				return
			}
			Expect(kind == websocket.MessageBinary && frame[0] == '0' && utf8.Valid(frame)).To(BeTrue(), "frame %q", frame)
			Must(l.Screen.Write(frame[1:]))
		}
	}()
	return l
}

// Connect opens a terminal as Platform Mesh's portal does.
func Connect(url, token string) *Link {
	GinkgoHelper()
	l := Dial(url)
	l.Send(fmt.Sprintf(`{"AuthToken":%q,"columns":120,"rows":40}`, token))
	l.Send("0" + token + "\n")
	return l
}

// Send ignores a failure, as a refusal may already have closed the socket.
func (l *Link) Send(frame string) { _ = l.Socket.Write(Ctx, websocket.MessageBinary, []byte(frame)) }

// Run types a command, and waits for output that its echo does not match.
func (l *Link) Run(command, pattern string) {
	GinkgoHelper()
	Expect(command).NotTo(MatchRegexp(pattern), "the echo would match")
	l.Send("0" + command + "\r")
	Eventually(l.Screen).Should(gbytes.Say("%s", pattern))
}

// Pid returns the ID of a process that outlives its shell, unless the agent ends it.
func (l *Link) Pid() int {
	GinkgoHelper()
	l.Run(`nohup sleep 600 >/dev/null 2>&1 & echo "job=$!"`, `job=\d+\r`)
	return LastNumber(l.Screen, "job")
}

func LastNumber(screen *gbytes.Buffer, key string) int {
	matches := regexp.MustCompile(key+`=(\d+)`).FindAllSubmatch(screen.Contents(), -1)
	return Must(strconv.Atoi(string(matches[len(matches)-1][1])))
}

func Alive(pid int) func() bool { return func() bool { return syscall.Kill(pid, 0) == nil } }

func (l *Link) ClosesWith(code int, reason string) {
	GinkgoHelper()
	Eventually(l.End.Load).Should(SatisfyAll(Not(BeNil()), HaveField("Code", BeEquivalentTo(code)), HaveField("Reason", ContainSubstring(reason))))
}
