package framework

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"github.com/prometheus/procfs"

	"github.com/souk-project/souk/internal/localstack"
)

const WritesMetric = "souk_controller_writes_total"

// Command returns a built binary, in an environment that has nothing of the developer's.
func Command(binary string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(BinDir, binary), args...) //nolint:noctx // start ends it with its spec.
	cmd.Dir = GinkgoT().TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "PATH=" + BinDir + string(os.PathListSeparator) + os.Getenv("PATH"), "SOUK_KCP=" + KCPBinary, "GORACE=" + os.Getenv("GORACE")}
	return cmd
}

func Start(cmd *exec.Cmd) *gexec.Session {
	GinkgoHelper()
	report("$ " + cmd.String())
	session := Must(gexec.Start(cmd, GinkgoWriter, GinkgoWriter))
	DeferCleanup(func() { session.Terminate().Wait() })
	return session
}

type Result struct {
	Code     int
	Err, Out string
}

func Run(cmd *exec.Cmd) Result {
	GinkgoHelper()
	session := Start(cmd).Wait("5m")
	return Result{Code: session.ExitCode(), Err: string(session.Err.Contents()), Out: string(session.Out.Contents())}
}

func Printing(texts ...string) OmegaMatcher { return EndWith(0, "Out", texts) }

func FailWith(texts ...string) OmegaMatcher { return EndWith(1, "Err", texts) }

func EndWith(code int, stream string, texts []string) OmegaMatcher {
	matchers := []OmegaMatcher{HaveCode(code)}
	for _, text := range texts {
		matchers = append(matchers, HaveField(stream, ContainSubstring(text)))
	}
	return SatisfyAll(matchers...)
}

// Command returns souk or kubectl, as the workspace's user.
func (w *Workspace) Command(binary string, args ...string) *exec.Cmd {
	cmd := Command(binary, args...)
	cmd.Args = append(cmd.Args, "--server="+w.Config.Host, "--token="+w.Config.BearerToken)
	cmd.Env = append(cmd.Env, w.Platform.Env()...)
	return cmd
}

func (w *Workspace) Marketplace(args ...string) Result {
	GinkgoHelper()
	return Run(w.Command("souk", append([]string{"marketplace"}, args...)...))
}

func (w *Workspace) Kubectl(stdin string, args ...string) Result {
	GinkgoHelper()
	cmd := w.Command("kubectl", args...)
	cmd.Stdin = strings.NewReader(stdin)
	return Run(cmd)
}

func Listen() net.Listener {
	GinkgoHelper()
	return Must(new(net.ListenConfig).Listen(Ctx, "tcp", "127.0.0.1:0"))
}

// Ports are handed out in turn, from below those of the stacks and of outgoing connections. The kernel may give one twice.
const firstPort, portCount = 12000, 8000

// Ginkgo's processes have one parent, so they start alike, and each then takes every nth port.
var portTurn = os.Getppid() * 500

func FreePort() string {
	GinkgoHelper()
	suite, _ := GinkgoConfiguration()
	for range portCount {
		portTurn += suite.ParallelTotal
		port := strconv.Itoa(firstPort + (portTurn+suite.ParallelProcess)%portCount)
		if listener, err := new(net.ListenConfig).Listen(Ctx, "tcp", "127.0.0.1:"+port); err == nil {
			Expect(listener.Close()).To(Succeed())
			return port
		}
	}
	Fail("no port is free")
	return ""
}

// Replica is a further process of one of the shared stack's binaries.
type Replica struct {
	*gexec.Session
	URL, HealthURL, MetricsURL string
}

var ServicePaths = map[string]string{VirtualWorkspace: "/services/marketplace", ContentWorkspace: "/services/contentconfigurations"}

func StartReplica(name string, args ...string) *Replica {
	GinkgoHelper()
	r := LaunchReplica(name, args...)
	Eventually(Get(http.DefaultClient, r.HealthURL+"/readyz")).Should(HaveCode(http.StatusOK))
	return r
}

func LaunchReplica(name string, args ...string) *Replica {
	GinkgoHelper()
	health, metrics := "127.0.0.1:"+FreePort(), "127.0.0.1:"+FreePort()
	r := &Replica{HealthURL: "http://" + health, MetricsURL: "http://" + metrics + "/metrics"}
	// Of two values for a flag, the last one counts.
	own := []string{"--health-probe-bind-address=" + health, "--metrics-bind-address=" + metrics}
	if service := ServicePaths[name]; service != "" {
		port := FreePort()
		r.URL, own = "https://127.0.0.1:"+port+service, append(own, "--secure-port="+port)
	}
	if scheme := map[string]string{localstack.Portal: "http://", localstack.LookupService: "https://"}[name]; scheme != "" {
		address := "127.0.0.1:" + FreePort()
		r.URL, own = scheme+address, append(own, "--listen-address="+address)
	}
	if name == TerminalController && !paused[name] {
		own = append(own, "--webhook-bind-address=127.0.0.1:"+FreePort(), "--local-bind-address=127.0.0.1:"+FreePort(), "--local-dir="+GinkgoT().TempDir())
	}
	r.Session = Start(Command(name, slices.Concat(Shared.Process(name).Args, own, args)...))
	return r
}

// paused holds the binaries whose ports and files a replica may take over.
var paused = map[string]bool{}

// Replace runs a binary of the shared stack with other flags, for the rest of the spec.
func Replace(name string, args ...string) *Replica {
	GinkgoHelper()
	Pause(name)
	return StartReplica(name, args...)
}

// Pause stops a binary of the shared stack for the rest of the spec.
func Pause(name string) *localstack.Process {
	process := Shared.Process(name)
	process.Stop()
	paused[name] = true
	DeferCleanup(func() {
		delete(paused, name)
		// After a BeforeAll, this runs once the last spec's context has ended.
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		process.Stop()
		Expect(process.Start(ctx)).To(Succeed())
	})
	return process
}

// Metric adds up the samples whose lines start with a prefix.
func Metric(url, prefix string) float64 {
	GinkgoHelper()
	sum := 0.0
	for line := range strings.Lines(Must(Get(http.DefaultClient, url)()).Body) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			sum += Must(strconv.ParseFloat(fields[len(fields)-1], 64))
		}
	}
	return sum
}

// AwaitIdle waits for a controller to have no work in hand or in its queues.
func AwaitIdle(name string) {
	GinkgoHelper()
	Eventually(Backlog).WithArguments(Shared.Process(name).MetricsURL).Should(BeZero())
}

// Backlog reads the stages in the order in which work passes them, so that none slips through between two readings.
func Backlog(metricsURL string) float64 {
	return Metric(metricsURL, "souk_uncounted_changes") + Metric(metricsURL, "workqueue_depth") + Metric(metricsURL, "controller_runtime_active_workers")
}

// WritesAfterRestart restarts a controller, and returns how often it has written once it is idle.
func WritesAfterRestart(name string) float64 {
	Restart(name)
	url := Shared.Process(name).MetricsURL
	Eventually(func(g Gomega) {
		g.Expect(Metric(url, "controller_runtime_reconcile_total")).To(BeNumerically(">=", Metric(url, "souk_export_workspaces")))
		g.Expect(Metric(url, "souk_content_fetches_total")).To(BeNumerically(">=", Metric(url, "souk_content_remote_sources")))
		g.Expect(Backlog(url)).To(BeZero())
	}).Should(Succeed())
	return Metric(url, WritesMetric)
}

func (p *Platform) Doctor(args ...string) Result {
	GinkgoHelper()
	cmd := Command("souk", append([]string{"doctor"}, args...)...)
	cmd.Env = append(cmd.Env, p.Env()...)
	return Run(cmd)
}

// PeakMiB returns the most memory that a running process has had resident.
func PeakMiB(process *os.Process) float64 {
	GinkgoHelper()
	return float64(Must(Must(procfs.NewProc(process.Pid)).NewStatus()).VmHWM) / (1 << 20)
}
