package framework

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Version is the one that the specs' binaries report. As it does not name the commit, a commit alone has none of them linked again.
const Version = "v1.2.3"

// Make returns make with the specs' release as its subject. Without -trimpath, that shares its compiled packages with the tests.
func Make(args ...string) *exec.Cmd {
	cmd := exec.Command("make", append([]string{"VERSION=" + Version, "RELEASE_FLAGS=-buildvcs=false"}, args...)...) //nolint:noctx // A cold build may outlast a spec's context.
	cmd.Dir = Repository
	return cmd
}

// BuildBinaries returns a folder with a release's binaries, and the tests' own programs. All are kept between runs, so only what has changed is linked again.
func BuildBinaries() []byte {
	// "make dist" takes its binaries from this folder.
	release := Must(filepath.Abs(filepath.Join(Repository, "bin", "release", runtime.GOOS+"-"+runtime.GOARCH)))
	build := Make("release-build", "OUT="+release)
	if os.Getenv("SOUK_RACE") != "" {
		release = filepath.Join(ToolsDir(), "race")
		build = Make("build", "OUT="+release, "BUILD_FLAGS=-race", "CGO_ENABLED=1")
	}
	build.Stderr = os.Stderr
	Expect(build.Run()).To(Succeed())
	GoCommand("build", "-buildvcs=false", "-ldflags=-s -w", "-o", ToolsDir()+"/", "./hack/kubectl", "./test/bench", "./test/routingproxy")

	// Hard links keep a build during the run from replacing a binary.
	dir := Must(os.MkdirTemp(ToolsDir(), "run-"))
	DeferCleanup(os.RemoveAll, dir)
	files := []string{filepath.Join(ToolsDir(), "kubectl"), filepath.Join(ToolsDir(), "bench"), filepath.Join(ToolsDir(), "routingproxy")}
	for _, command := range Must(os.ReadDir(filepath.Join(Repository, "cmd"))) {
		files = append(files, filepath.Join(release, command.Name()))
	}
	for _, file := range files {
		Expect(os.Link(file, filepath.Join(dir, filepath.Base(file)))).To(Succeed())
	}
	Expect(os.Symlink("souk", filepath.Join(dir, "kubectl-souk"))).To(Succeed())
	return []byte(dir)
}

// ToolsDir keeps the programs that only tests need.
func ToolsDir() string { return Must(filepath.Abs(filepath.Join(Repository, "bin", "test"))) }

// tunedScript has kcp trade memory for CPU, and log little. Its etcd does not wait for the disk, which only a crash of the machine would tell.
// The memory limit leaves room above the 2.3 GB that the specs of budgets keep in use.
const tunedScript = `#!/bin/sh
export GOGC=400 GOMEMLIMIT=4GiB GODEBUG=madvdontneed=0 UNSAFE_E2E_HACK_DISABLE_ETCD_FSYNC=true
[ "$1" = start ] && set -- "$@" --v=0
exec "$0.real" "$@"
`

// tuned returns a script that runs a kcp binary. A front-proxy beside the binary is also beside the script, where souk up looks for it.
func tuned(kcp string) string {
	dir := GinkgoT().TempDir()
	script := filepath.Join(dir, "kcp")
	Expect(os.Symlink(kcp, script+".real")).To(Succeed())
	Expect(os.Symlink(filepath.Join(filepath.Dir(kcp), FrontProxy), filepath.Join(dir, FrontProxy))).To(Succeed())
	Expect(os.WriteFile(script, []byte(tunedScript), 0o700)).To(Succeed()) //nolint:gosec // It must be executable.
	return script
}
