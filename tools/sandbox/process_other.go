//go:build !linux

package sandbox

import (
	"errors"
	"syscall"
)

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func awaitExit(int) error { return errors.ErrUnsupported }
