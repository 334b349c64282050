package sandbox

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// awaitExit returns once a process that is not our child has ended. For the
// first process of a PID namespace, that is after all the others in it.
func awaitExit(pid int) error {
	const patienceMillis = 30_000
	fd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) {
		return nil // already reaped; kernels differ in how they say so
	}
	if err != nil {
		return fmt.Errorf("watch the sandbox's first process: %w", err)
	}
	defer unix.Close(fd)
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, patienceMillis)
		switch {
		case errors.Is(err, unix.EINTR):
		case err == nil && ready == 0:
			return errors.New("the sandbox's processes did not end")
		default:
			return err
		}
	}
}

func blockSize(disk *unix.Statfs_t) int64 { return disk.Bsize }
