package agent

import (
	"errors"
	"syscall"
)

// awaitExit returns a child's exit status. Meanwhile it reaps the orphans that the agent inherits.
func awaitExit(pid int) int {
	for {
		var status syscall.WaitStatus
		switch reaped, err := syscall.Wait4(-1, &status, 0, nil); {
		case reaped == pid && status.Signaled():
			return 128 + int(status.Signal())
		case reaped == pid:
			return status.ExitStatus()
		case err != nil && !errors.Is(err, syscall.EINTR):
			return -1
		}
	}
}
