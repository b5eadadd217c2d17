package localstack

import "syscall"

// childAttributes keep Ctrl-C from reaching a child before its turn, and end it if souk is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
