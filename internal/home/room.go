package home

import (
	"fmt"
	"syscall"

	"mars/internal/failure"
)

// CheckRoom refuses work when the home's disk has less than leastMB free. Stopping early leaves
// room to record why.
func (h Home) CheckRoom(leastMB int64) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(h.Dir, &disk); err != nil {
		return fmt.Errorf("measure the disk of %s: %w", h.Dir, err)
	}
	if freeMB := int64(disk.Bavail * uint64(disk.Bsize) >> 20); freeMB < leastMB {
		return failure.New(failure.Busy, "the disk of %s is full: %d MB free, and queue.min_free_mb is %d", h.Dir, freeMB, leastMB).
			Try("free some space, then retry")
	}
	return nil
}
