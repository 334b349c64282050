//go:build !linux

package scan

import "golang.org/x/sys/unix"

// openReal opens a path whose last part must be no symbolic link.
func openReal(path string, flags int) (int, error) { return unix.Open(path, flags|unix.O_NOFOLLOW, 0) }
