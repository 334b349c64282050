package scan

import (
	"errors"

	"golang.org/x/sys/unix"
)

// openReal opens a path that must hold no symbolic link. A folder that is swapped for one during a scan then
// cannot lead out of the tree.
func openReal(path string, flags int) (int, error) {
	how := unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS} //nolint:gosec // flag bits
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // before Linux 5.6, or under a container's filter
		return unix.Open(path, flags|unix.O_NOFOLLOW, 0)
	}
	return fd, err
}
