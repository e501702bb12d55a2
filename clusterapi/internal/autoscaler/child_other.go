//go:build !linux

package autoscaler

import "syscall"

// dieWithParent has no means outside Linux: there, SIGKILL leaves the child running.
func dieWithParent() *syscall.SysProcAttr { return nil }
