package launcher

import "syscall"

// dieWithParent has the kernel kill the child even if we get no chance to.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
