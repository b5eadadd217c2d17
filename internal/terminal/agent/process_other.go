//go:build !linux

package agent

import "syscall"

func guardProcess() error { return nil }

// killRemaining reaches only the shell's own process group. Closing the PTY hangs up on the others.
func killRemaining(pid int) { _ = syscall.Kill(-pid, syscall.SIGKILL) }
