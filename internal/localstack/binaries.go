package localstack

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/souk-project/souk/tools"
)

// The version in tools/kcp.mod, and the minor version of its Kubernetes.
const (
	kcpVersion   = "v0.26.0"
	kcpKubeMinor = "31"
)

// findBinary looks in dir, or beside the running binary, and then in PATH.
func findBinary(dir, name string) (string, error) {
	if self, err := os.Executable(); dir == "" && err == nil {
		dir = filepath.Dir(self)
	}
	if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
		return path, nil
	}
	return exec.LookPath(name)
}

// FindKCP returns the given binary or that of $SOUK_KCP, else one beside souk or
// in PATH, else the pinned version, which it builds once into the user's cache.
func FindKCP(ctx context.Context, given string, progress func(message string)) (string, error) {
	if chosen := cmp.Or(given, os.Getenv("SOUK_KCP")); chosen != "" {
		path, err := exec.LookPath(chosen)
		if err != nil {
			return "", fmt.Errorf("--kcp-binary or SOUK_KCP must name a kcp binary: %w", err)
		}
		return path, nil
	}
	if path, err := findBinary("", KCP); err == nil {
		return path, nil
	}

	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a place to build kcp: %w", err)
	}
	pinned := sha256.Sum256(tools.KCPMod)
	dir := filepath.Join(cache, "souk", fmt.Sprintf("kcp-%s-%x", kcpVersion, pinned[:4]))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	defer lock.Close()
	if locked, _ := lock.TryLock(); !locked {
		progress("Waiting for another souk to build kcp")
		if _, err := lock.TryLockContext(ctx, time.Second); err != nil {
			return "", err
		}
	}
	path := filepath.Join(dir, KCP)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, buildKCP(ctx, dir, progress)
}

func buildKCP(ctx context.Context, dir string, progress func(message string)) error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("found neither kcp nor Go to build it with; install one of them, or pass --kcp-binary")
	}
	if err := errors.Join(writeFile(filepath.Join(dir, "go.mod"), tools.KCPMod), writeFile(filepath.Join(dir, "go.sum"), tools.KCPSum)); err != nil {
		return err
	}
	progress(fmt.Sprintf("Building kcp %s into %s. This happens once, and takes some minutes", kcpVersion, dir))

	ldflags := []string{"-s", "-w"}
	for _, value := range []string{"gitMajor=1", "gitMinor=" + kcpKubeMinor, "gitVersion=v1." + kcpKubeMinor + ".0+kcp-" + kcpVersion} {
		ldflags = append(ldflags, "-X", "k8s.io/component-base/version."+value, "-X", "k8s.io/client-go/pkg/version."+value)
	}
	// The flags for the compiler replace any in GOFLAGS, as the binary is kept for all later runs.
	//nolint:gosec // Every argument is a constant.
	cmd := exec.CommandContext(ctx, "go", "build", "-v", "-buildvcs=false", "-gcflags=all=-dwarf=false", "-ldflags", strings.Join(ldflags, " "), "-o", KCP+".new", "github.com/kcp-dev/kcp/cmd/kcp")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = stopGrace
	output := &buildOutput{}
	cmd.Stderr = output

	done := make(chan error, 1)
	go func() { done <- cmd.Run() }()
	ticker := time.NewTicker(15 * time.Second)
	defer ticker.Stop()
	for started := time.Now(); ; {
		select {
		case <-ticker.C:
			progress(fmt.Sprintf("Building kcp: %d modules fetched and packages compiled after %s", output.lines.Load(), time.Since(started).Round(time.Second)))
		case err := <-done:
			if err != nil {
				return fmt.Errorf("build kcp: %w\n%s", err, output.tail)
			}
			return os.Rename(filepath.Join(dir, KCP+".new"), filepath.Join(dir, KCP))
		}
	}
}

// buildOutput counts the lines of "go build -v", and keeps their end.
type buildOutput struct {
	lines atomic.Int64
	tail  []byte
}

func (o *buildOutput) Write(data []byte) (int, error) {
	o.lines.Add(int64(bytes.Count(data, []byte("\n"))))
	o.tail = append(o.tail, data...)
	o.tail = o.tail[max(0, len(o.tail)-2048):]
	return len(data), nil
}
