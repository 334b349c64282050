//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func awaitExit(int) error { return errors.ErrUnsupported }

func blockSize(disk *unix.Statfs_t) int64 { return int64(disk.Bsize) }

func pauseProcesses(context.Context, int) (resume func(), err error) {
	return nil, errors.ErrUnsupported
}
