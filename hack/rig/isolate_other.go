//go:build !linux

package rig

import (
	"errors"
	"syscall"
)

func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }

func isolated() (*syscall.SysProcAttr, error) { return nil, errors.ErrUnsupported }

func raiseLoopback() error { return errors.ErrUnsupported }
