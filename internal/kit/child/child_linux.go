// Package child ties a child process's life to its parent's.
package child

import "syscall"

// Attributes keep Ctrl-C from reaching a child before its turn, and send it a
// signal if its parent is killed. The kernel sends that when the starting
// thread ends, so start and await the child on a locked one.
func Attributes(onOrphaned syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: onOrphaned}
}
