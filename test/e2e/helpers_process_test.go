package e2e_test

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

	"github.com/souk-project/souk/internal/localstack"
)

// command returns a built binary, in an environment that has nothing of the developer's.
func command(binary string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(binDir, binary), args...) //nolint:noctx // start ends it with its spec.
	cmd.Dir = GinkgoT().TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH"), "SOUK_KCP=" + kcpBinary, "GORACE=" + os.Getenv("GORACE"), noFsync + "=true"}
	return cmd
}

func start(cmd *exec.Cmd) *gexec.Session {
	GinkgoHelper()
	report("$ " + cmd.String())
	session := must(gexec.Start(cmd, GinkgoWriter, GinkgoWriter))
	DeferCleanup(func() { session.Terminate().Wait() })
	return session
}

type result struct {
	Code     int
	Out, Err string
}

func run(cmd *exec.Cmd) result {
	GinkgoHelper()
	session := start(cmd).Wait("5m")
	return result{session.ExitCode(), string(session.Out.Contents()), string(session.Err.Contents())}
}

func printing(texts ...string) OmegaMatcher { return endWith(0, "Out", texts) }

func failWith(texts ...string) OmegaMatcher { return endWith(1, "Err", texts) }

func endWith(code int, stream string, texts []string) OmegaMatcher {
	matchers := []OmegaMatcher{HaveField("Code", code)}
	for _, text := range texts {
		matchers = append(matchers, HaveField(stream, ContainSubstring(text)))
	}
	return SatisfyAll(matchers...)
}

// command returns souk or kubectl, as the workspace's user.
func (w *workspace) command(binary string, args ...string) *exec.Cmd {
	cmd := command(binary, args...)
	cmd.Args = append(cmd.Args, "--server="+w.Config.Host, "--token="+w.Config.BearerToken)
	cmd.Env = append(cmd.Env, w.platform.Env()...)
	return cmd
}

func (w *workspace) marketplace(args ...string) result {
	GinkgoHelper()
	return run(w.command("souk", append([]string{"marketplace"}, args...)...))
}

func (w *workspace) kubectl(stdin string, args ...string) result {
	GinkgoHelper()
	cmd := w.command("kubectl", args...)
	cmd.Stdin = strings.NewReader(stdin)
	return run(cmd)
}

func listen() net.Listener {
	GinkgoHelper()
	return must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
}

// Ports are handed out in turn, from below those of the stacks and of outgoing connections. The kernel may give one twice.
const firstPort, portCount = 12000, 8000

// Ginkgo's processes have one parent, so they start alike, and each then takes every nth port.
var portTurn = os.Getppid() * 500

func freePort() string {
	GinkgoHelper()
	suite, _ := GinkgoConfiguration()
	for range portCount {
		portTurn += suite.ParallelTotal
		port := strconv.Itoa(firstPort + (portTurn+suite.ParallelProcess)%portCount)
		if listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+port); err == nil {
			Expect(listener.Close()).To(Succeed())
			return port
		}
	}
	Fail("no port is free")
	return ""
}

// replica is a further process of one of the shared stack's binaries.
type replica struct {
	*gexec.Session
	url, healthURL, metricsURL string
}

var servicePaths = map[string]string{virtualWorkspace: "/services/marketplace", contentWorkspace: "/services/contentconfigurations"}

func startReplica(name string, args ...string) *replica {
	GinkgoHelper()
	r := launchReplica(name, args...)
	Eventually(get(http.DefaultClient, r.healthURL+"/readyz")).Should(haveCode(http.StatusOK))
	return r
}

func launchReplica(name string, args ...string) *replica {
	GinkgoHelper()
	health, metrics := "127.0.0.1:"+freePort(), "127.0.0.1:"+freePort()
	r := &replica{healthURL: "http://" + health, metricsURL: "http://" + metrics + "/metrics"}
	// Of two values for a flag, the last one counts.
	own := []string{"--health-probe-bind-address=" + health, "--metrics-bind-address=" + metrics}
	if service := servicePaths[name]; service != "" {
		port := freePort()
		r.url, own = "https://127.0.0.1:"+port+service, append(own, "--secure-port="+port)
	}
	if scheme := map[string]string{localstack.Portal: "http://", localstack.LookupService: "https://"}[name]; scheme != "" {
		address := "127.0.0.1:" + freePort()
		r.url, own = scheme+address, append(own, "--listen-address="+address)
	}
	if name == terminalController && !paused[name] {
		own = append(own, "--webhook-bind-address=127.0.0.1:"+freePort(), "--local-bind-address=127.0.0.1:"+freePort(), "--local-dir="+GinkgoT().TempDir())
	}
	r.Session = start(command(name, slices.Concat(stack.Process(name).Args, own, args)...))
	return r
}

// paused holds the binaries whose ports and files a replica may take over.
var paused = map[string]bool{}

// replace runs a binary of the shared stack with other flags, for the rest of the spec.
func replace(name string, args ...string) *replica {
	GinkgoHelper()
	pause(name)
	return startReplica(name, args...)
}

// pause stops a binary of the shared stack for the rest of the spec.
func pause(name string) *localstack.Process {
	process := stack.Process(name)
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

// metric adds up the samples whose lines start with a prefix.
func metric(url, prefix string) float64 {
	GinkgoHelper()
	sum := 0.0
	for line := range strings.Lines(must(get(http.DefaultClient, url)()).Body) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			sum += must(strconv.ParseFloat(fields[len(fields)-1], 64))
		}
	}
	return sum
}

// awaitIdle waits for a controller to have no work in hand or in its queues.
func awaitIdle(name string) {
	GinkgoHelper()
	Eventually(backlog).WithArguments(stack.Process(name).MetricsURL).Should(BeZero())
}

func backlog(metricsURL string) float64 {
	return metric(metricsURL, "workqueue_depth") + metric(metricsURL, "controller_runtime_active_workers")
}

// writesAfterRestart restarts a controller, and returns how often it has written once it is idle.
func writesAfterRestart(name string) float64 {
	restart(name)
	url := stack.Process(name).MetricsURL
	Eventually(func(g Gomega) {
		g.Expect(metric(url, "controller_runtime_reconcile_total")).To(BeNumerically(">=", metric(url, "souk_export_workspaces")))
		g.Expect(metric(url, "souk_content_fetches_total")).To(BeNumerically(">=", metric(url, "souk_content_remote_sources")))
		g.Expect(backlog(url)).To(BeZero())
	}).Should(Succeed())
	return metric(url, writesMetric)
}

// builtVersion is the version that the binaries report.
func builtVersion() string {
	return strings.TrimSpace(strings.TrimPrefix(run(command("souk", "--version")).Out, "souk version"))
}
