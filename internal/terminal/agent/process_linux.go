package agent

import (
	"errors"
	"fmt"
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// guardProcess makes the agent inherit its shell's orphans. It also hides its
// memory from the shell, as a stranger's token passes through on its way to being refused.
func guardProcess() error {
	if err := errors.Join(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)); err != nil {
		return fmt.Errorf("prctl: %w", err)
	}
	return nil
}

// killRemaining ends all that a shell has left behind. Each round makes the next generation the agent's children.
func killRemaining(int) {
	for killed := true; killed; {
		killed = false
		all, _ := procfs.AllProcs()
		for _, process := range all {
			stat, err := process.Stat()
			if err != nil || stat.PPID != os.Getpid() {
				continue
			}
			if unix.Kill(process.PID, unix.SIGKILL) == nil {
				_, _ = unix.Wait4(process.PID, nil, 0, nil)
				killed = true
			}
		}
	}
}
