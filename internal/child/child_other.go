//go:build !linux

package localstack

import "syscall"

// childAttributes leave a child in souk's process group, as only Linux can tie its life to souk's.
func childAttributes() *syscall.SysProcAttr { return nil }
