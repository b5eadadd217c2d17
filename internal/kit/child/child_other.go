//go:build !linux

package child

import "syscall"

// Attributes leave a child in its parent's process group, as only Linux can tie their lives.
func Attributes(syscall.Signal) *syscall.SysProcAttr { return nil }
