//go:build !linux

package launcher

import "syscall"

// dieWithParent has no means outside Linux: there, SIGKILL leaves the child running.
func dieWithParent() *syscall.SysProcAttr { return nil }
