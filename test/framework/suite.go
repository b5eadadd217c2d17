// Package framework holds what the specs share: the servers that they run, clients for workspaces, and matchers.
// The specs import it with a dot, as they do Ginkgo and Gomega.
package framework

import (
	"context"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/localstack"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
	"github.com/souk-project/souk/internal/plugins/plugin"
	"github.com/souk-project/souk/internal/terminal/protocol"
	"github.com/souk-project/souk/internal/ui/authors"
)

// Corpus holds public manifests of Platform Mesh's providers. It is not part of the repository.
var Corpus = filepath.Join(Repository, "..", "shared", "corpus")

const (
	Repository         = "../.."
	Controller         = install.MarketplaceController
	VirtualWorkspace   = install.MarketplaceVirtualWorkspace
	ContentController  = localstack.ContentController
	ContentWorkspace   = localstack.ContentVirtualWorkspace
	ModuleController   = localstack.ModuleController
	TerminalController = localstack.TerminalController
)

var (
	Services = []string{Controller, VirtualWorkspace, ContentController, ContentWorkspace, TerminalController, ModuleController}

	// Ctx ends with the running spec.
	Ctx       context.Context
	BinDir    string
	KCPBinary string
)

// Platform is a running stack, and its admin's client.
type Platform struct {
	*localstack.Stack
	Root *install.Workspace
}

// failOnRaces fails the suite if any of the services reports a data race.
func failOnRaces() {
	reports := GinkgoT().TempDir()
	GinkgoT().Setenv("GORACE", "atexit_sleep_ms=0 log_path="+filepath.Join(reports, "race"))
	DeferCleanup(func() {
		for _, file := range Must(os.ReadDir(reports)) {
			Fail(ReadFile(filepath.Join(reports, file.Name())))
		}
	})
}

func RenewContext() {
	var cancel context.CancelFunc
	Ctx, cancel = context.WithTimeout(context.Background(), 15*time.Minute)
	DeferCleanup(cancel)
}

func (p *Platform) PrintLogsOnFailure() {
	for _, name := range append([]string{localstack.Portal, localstack.LookupService, localstack.PluginController}, Services...) {
		if CurrentSpecReport().Failed() && p != nil && p.Process(name) != nil {
			text := ReadFile(p.Process(name).LogFile)
			GinkgoWriter.Printf("The end of the log of %s:\n%s\n", name, text[max(0, len(text)-1000):])
		}
	}
}

func StackOptions() localstack.Options {
	return localstack.Options{Dir: stackDir(), KCPBinary: KCPBinary, BinDir: BinDir, Progress: report}
}

// stackDir returns a folder in memory, if there is room for one.
//
// kcp's cache server has no watch cache. Whenever one of its watches is renewed, etcd reads all that has been written since
// that watch's last event, and takes no writes meanwhile. From a slow disk, that outlasts the 7 s that etcd gives a request.
func stackDir() string {
	const memory, room = "/dev/shm", 4 << 30
	var fs unix.Statfs_t
	if err := unix.Statfs(memory, &fs); err != nil || float64(fs.Bavail)*float64(fs.Bsize) < room {
		return GinkgoT().TempDir()
	}
	dir := Must(os.MkdirTemp(memory, "souk-"))
	DeferCleanup(os.RemoveAll, dir)
	return dir
}

// Adopt stops a stack when its spec, or the suite, ends.
func Adopt(s *localstack.Stack, err error) *Platform {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(s.Stop)
	return newPlatform(s)
}

func newPlatform(s *localstack.Stack) *Platform {
	return &Platform{s, Must(install.Root(s.Config(localstack.Admin, localstack.Root), authors.Kinds, plugin.Kinds, protocol.Kinds, unsplit.Kinds))}
}

// Restart runs one of the shared stack's binaries anew.
func Restart(name string) {
	GinkgoHelper()
	Shared.Process(name).Stop()
	Expect(Shared.Process(name).Start(Ctx)).To(Succeed())
}

func report(message string) { GinkgoWriter.Println(message) }

func Must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func ReadFile(path string) string {
	GinkgoHelper()
	return string(Must(os.ReadFile(path)))
}

// WriteTemp returns the path of a file that lasts as long as the spec.
func WriteTemp(data []byte) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "file")
	Expect(os.WriteFile(path, data, 0o600)).To(Succeed())
	return path
}

// Prepare takes the folder from BuildBinaries, in each of Ginkgo's processes.
func Prepare(suiteCtx SpecContext, dir []byte) {
	BinDir = string(dir)
	if os.Getenv("SOUK_RACE") != "" {
		failOnRaces()
	}
	KCPBinary = tuned(Must(filepath.Abs(Must(localstack.FindKCP(suiteCtx, "", report)))))
	prepareShared()
}
