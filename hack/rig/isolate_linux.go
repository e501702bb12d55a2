package rig

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// isolated asks for a network of the process's own.
func isolated() (*syscall.SysProcAttr, error) {
	attr := dieWithParent()
	attr.Cloneflags = syscall.CLONE_NEWNET
	if os.Geteuid() == 0 {
		return attr, nil
	}
	// Where AppArmor restricts user namespaces, one can be made but gives no rights.
	if value, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"); string(value) == "1\n" {
		return nil, fmt.Errorf("AppArmor restricts user namespaces: %w", os.ErrPermission)
	}
	attr.Cloneflags |= syscall.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	return attr, nil
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return fmt.Errorf("raising the loopback interface: %w", err)
	}
	defer func() { _ = unix.Close(fd) }()
	request, err := unix.NewIfreq("lo")
	if err == nil {
		request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
		err = unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
	}
	if err != nil {
		return fmt.Errorf("raising the loopback interface: %w", err)
	}
	return nil
}
