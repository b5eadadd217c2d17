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

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/localstack"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
	"github.com/souk-project/souk/internal/plugins/plugin"
	"github.com/souk-project/souk/internal/terminal/protocol"
	"github.com/souk-project/souk/internal/ui/authors"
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

// buildBinaries returns a folder with what `make build` makes, and the tests' own programs. All are kept between runs, so only what has changed is linked again.
func buildBinaries(suiteCtx SpecContext) []byte {
	build := func(env []string, args ...string) {
		cmd := exec.CommandContext(suiteCtx, args[0], args[1:]...)
		cmd.Dir, cmd.Stderr, cmd.Env = repository, os.Stderr, append(os.Environ(), env...)
		Expect(cmd.Run()).To(Succeed())
	}
	bin := must(filepath.Abs(filepath.Join(repository, "bin")))
	build(nil, "make", "binaries")
	build(nil, "go", "build", "-ldflags=-s -w", "-o", toolsDir()+"/", "./test/kubectl", "./test/bench")

	// Hard links keep a build during the run from replacing a binary.
	dir := must(os.MkdirTemp(toolsDir(), "run-"))
	DeferCleanup(os.RemoveAll, dir)
	files := []string{filepath.Join(toolsDir(), "kubectl"), filepath.Join(toolsDir(), "bench")}
	if os.Getenv("SOUK_RACE") != "" {
		build([]string{"CGO_ENABLED=1"}, "go", "build", "-race", "-o", dir, "./cmd/...")
	} else {
		for _, command := range must(os.ReadDir(filepath.Join(repository, "cmd"))) {
			files = append(files, filepath.Join(bin, command.Name()))
		}
	}
	for _, file := range files {
		Expect(os.Link(file, filepath.Join(dir, filepath.Base(file)))).To(Succeed())
	}
	Expect(os.Symlink("souk", filepath.Join(dir, "kubectl-souk"))).To(Succeed())
	return []byte(dir)
}

// toolsDir keeps the programs that only tests need.
func toolsDir() string { return must(filepath.Abs(filepath.Join(repository, "bin", "test"))) }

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
	return &platform{s, must(install.Root(s.Config(localstack.Admin, localstack.Root), authors.Kinds, plugin.Kinds, protocol.Kinds, unsplit.Kinds))}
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
