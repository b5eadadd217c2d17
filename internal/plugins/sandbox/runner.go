package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/child"
	"github.com/souk-project/souk/internal/kit/helm"
)

const (
	// maxDuration leaves time for the hooks of an upgrade and of its rollback.
	maxDuration  = 25 * time.Minute
	pollInterval = 25 * time.Millisecond
)

// ErrLimit is in the error of a job that was killed for what it used.
var ErrLimit = errors.New("Helm was stopped") //nolint:staticcheck // It is a name.

// Limits are those of one job. They hold on Linux.
type Limits struct {
	// CPU is processor time, so that a chart does not fail for others' load.
	CPU time.Duration
	// Memory is resident bytes.
	Memory int
}

// Runner starts the processes, and caches charts between them. It is safe for concurrent use.
type Runner struct {
	command []string
	charts  *cache
}

// NewRunner takes the command line of a program that calls Serve.
func NewRunner(command ...string) *Runner {
	return &Runner{command: command, charts: newCache(cacheSize)}
}

// Run does a job. Its error shows no secret. If ctx ends, the process is killed, and a later job recovers from that.
func (r *Runner) Run(ctx context.Context, job Job, limits Limits) (helm.Deployed, error) {
	in, key := request{Job: job}, keyOf(job)
	if job.Action == Ensure {
		in.Archive = r.charts.get(key)
	}
	text, err := json.Marshal(in)
	if err != nil {
		return helm.Deployed{}, err
	}
	out, err := r.exchange(ctx, text, limits)
	if err != nil {
		var kept helm.Deployed
		// The process has died before it could roll back, or repair.
		if job.Action == Ensure && ctx.Err() == nil {
			job.Action = Repair
			kept, _ = r.Run(ctx, job, limits)
		}
		return kept, err
	}
	if out.Error != "" {
		// Its author may yet publish a better one under the same version.
		return out.Deployed, errors.New(out.Error)
	}
	r.charts.add(key, out.Archive)
	return out.Deployed, nil
}

func (r *Runner) exchange(ctx context.Context, in []byte, limits Limits) (response, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxDuration, fmt.Errorf("%w, as it took longer than the limit of %s", ErrLimit, maxDuration))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, r.command[0], r.command[1:]...) //nolint:gosec // It is this very program.
	// What Helm logs may quote values, so it goes nowhere.
	cmd.Stdin, cmd.Stdout, cmd.SysProcAttr = bytes.NewReader(in), &out, child.Attributes(syscall.SIGKILL)
	cmd.Env = append(os.Environ(), "GOMAXPROCS=1", fmt.Sprintf("GOMEMLIMIT=%d", limits.Memory*3/4))
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return response{}, fmt.Errorf("start Helm's process: %w", err)
	}
	go func() { stop(limits.watch(ctx, cmd.Process.Pid)) }()
	err := cmd.Wait()
	last, unread := lastResponse(&out)
	exceeded, isExcess := errors.AsType[excess](context.Cause(ctx))
	switch at := cmp.Or(last.Stage, &rendering); {
	case err != nil && isExcess:
		return response{}, fmt.Errorf("%w, as %s took more than the limit of %w; %s", ErrLimit, at.Work, exceeded, at.Advice)
	case err != nil && ctx.Err() != nil:
		return response{}, context.Cause(ctx)
	case err != nil:
		return response{}, fmt.Errorf("Helm's process crashed (%w); see whether `helm template` takes the chart", err) //nolint:staticcheck // It is a name.
	case unread != nil:
		return response{}, fmt.Errorf("read the answer of Helm's process: %w", unread)
	}
	return last, nil
}

func lastResponse(out io.Reader) (last response, err error) {
	for lines := json.NewDecoder(out); lines.More(); {
		var next response
		if err := lines.Decode(&next); err != nil {
			return last, err
		}
		last = next
	}
	return last, nil
}

// excess names the limit that a process has passed.
type excess string

func (e excess) Error() string { return string(e) }

// watch returns once a process is over a limit, or ctx ends. The kernel's own limits on memory do not fit Go, which reserves far more than it uses.
func (l Limits) watch(ctx context.Context, pid int) error {
	process, unseen := procfs.NewProc(pid)
	for await.Sleep(ctx, pollInterval) {
		if unseen != nil {
			continue
		}
		switch stat, _ := process.Stat(); {
		case stat.CPUTime() > l.CPU.Seconds():
			return excess(fmt.Sprintf("%s of processor time", l.CPU))
		case stat.ResidentMemory() > l.Memory:
			return excess(fmt.Sprintf("%d MiB of memory", l.Memory>>20))
		}
	}
	return nil
}
