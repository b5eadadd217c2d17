// Package e2e_test runs the built binaries against a real kcp, each under its own service account.
package e2e_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
)

const (
	repository         = "../.."
	controller         = install.MarketplaceController
	virtualWorkspace   = install.MarketplaceVirtualWorkspace
	contentController  = localstack.ContentController
	contentWorkspace   = localstack.ContentVirtualWorkspace
	moduleController   = localstack.ModuleController
	terminalController = localstack.TerminalController

	// noFsync keeps kcp's etcd from waiting for the disk. Only a crash of the machine would tell.
	noFsync = "UNSAFE_E2E_HACK_DISABLE_ETCD_FSYNC"
)

var (
	services = []string{controller, virtualWorkspace, contentController, contentWorkspace, terminalController, moduleController}

	// ctx ends with the running spec.
	ctx       context.Context
	binDir    string
	kcpBinary string
	// stack is shared by the specs of one process, each of which works in workspaces of its own.
	stack *platform
	// sso is an issuer that its kcp trusts.
	sso *issuer
)

// platform is a running stack, and its admin's client.
type platform struct {
	*localstack.Stack
	root *install.Workspace
}

func TestE2E(t *testing.T) {
	log.SetLogger(logr.Discard())
	kcpapi.Register(terminal.AddToScheme, terminal.GroupVersion, "Terminal")
	RegisterFailHandler(Fail)
	// This bounds a hang. No spec measures time.
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "End to end")
}

// The binaries are built once, and each of Ginkgo's processes runs a stack of its own.
var _ = SynchronizedBeforeSuite(buildBinaries, func(suiteCtx SpecContext, dir []byte) {
	binDir = string(dir)
	GinkgoT().Setenv(noFsync, "true")
	if os.Getenv("SOUK_RACE") != "" {
		failOnRaces()
	}
	kcpBinary = must(localstack.FindKCP(suiteCtx, "", report))
	kcpBinary = must(filepath.Abs(kcpBinary))
	opts := stackOptions()
	sso = newIssuer()
	opts.Enable, opts.KCPArgs = []string{"terminal"}, sso.kcpFlags()
	stack = adopt(localstack.Start(suiteCtx, opts))
	// Only its own specs have the portal, so that the others are the same with and without Node.js.
	renewContext()
	Expect(operator().modules("disable", localstack.Portal)).To(printing("The module is off"))
	AddReportEntry("kcp", kcpBinary+" serves apis.kcp.io/"+string(stack.root.Version))
})

// buildBinaries returns the folder that it built them into.
func buildBinaries(suiteCtx SpecContext) []byte {
	dir := GinkgoT().TempDir()
	build := exec.CommandContext(suiteCtx, "go", "build", "-ldflags=-s -w", "-o", dir, "./cmd/...", "./test/kubectl", "./test/bench")
	build.Dir, build.Stderr = repository, os.Stderr
	Expect(build.Run()).To(Succeed())
	if os.Getenv("SOUK_RACE") != "" {
		build = exec.CommandContext(suiteCtx, "go", "build", "-race", "-o", dir, "./cmd/...")
		build.Dir, build.Stderr, build.Env = repository, os.Stderr, append(os.Environ(), "CGO_ENABLED=1")
		Expect(build.Run()).To(Succeed())
	}
	Expect(os.Symlink("souk", filepath.Join(dir, "kubectl-souk"))).To(Succeed())
	return []byte(dir)
}

// failOnRaces fails the suite if any of the services reports a data race.
func failOnRaces() {
	reports := GinkgoT().TempDir()
	GinkgoT().Setenv("GORACE", "atexit_sleep_ms=0 log_path="+filepath.Join(reports, "race"))
	DeferCleanup(func() {
		for _, file := range must(os.ReadDir(reports)) {
			Fail(readFile(filepath.Join(reports, file.Name())))
		}
	})
}

var _ = BeforeEach(renewContext)

func renewContext() {
	var cancel context.CancelFunc
	ctx, cancel = context.WithTimeout(context.Background(), 8*time.Minute)
	DeferCleanup(cancel)
}

var _ = JustAfterEach(func() { stack.printLogsOnFailure() })

func (p *platform) printLogsOnFailure() {
	for _, name := range append([]string{localstack.Portal, localstack.LookupService, localstack.PluginController}, services...) {
		if CurrentSpecReport().Failed() && p != nil && p.Process(name) != nil {
			text := readFile(p.Process(name).LogFile)
			GinkgoWriter.Printf("The end of the log of %s:\n%s\n", name, text[max(0, len(text)-1000):])
		}
	}
}

var _ = ReportAfterSuite("SOUK_NO_SKIP", func(suite Report) {
	if os.Getenv("SOUK_NO_SKIP") != "" {
		Expect(suite.SpecReports.CountWithState(types.SpecStateSkipped|types.SpecStatePending)).To(BeZero(), "specs were skipped")
	}
})

// Ginkgo's summary names failures without their messages, and a long log is often kept only in part.
var _ = ReportAfterSuite("why specs failed", func(suite Report) {
	for _, spec := range suite.SpecReports.WithState(types.SpecStateFailureStates) {
		AddReportEntry(spec.Failure.Location.String(), fmt.Sprintf("%.1500s", spec.Failure.Message+spec.Failure.ForwardedPanic))
	}
})

func stackOptions() localstack.Options {
	return localstack.Options{Dir: GinkgoT().TempDir(), KCPBinary: kcpBinary, BinDir: binDir, Progress: report}
}

// adopt stops a stack when its spec, or the suite, ends.
func adopt(s *localstack.Stack, err error) *platform {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(s.Stop)
	return &platform{s, must(install.Root(s.Config(localstack.Admin, localstack.Root)))}
}

// restart runs one of the shared stack's binaries anew.
func restart(name string) {
	GinkgoHelper()
	stack.Process(name).Stop()
	Expect(stack.Process(name).Start(ctx)).To(Succeed())
}

func report(message string) { GinkgoWriter.Println(message) }

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func readFile(path string) string {
	GinkgoHelper()
	return string(must(os.ReadFile(path)))
}

// writeTemp returns the path of a file that lasts as long as the spec.
func writeTemp(data []byte) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "file")
	Expect(os.WriteFile(path, data, 0o600)).To(Succeed())
	return path
}
