package indexer

import "golang.org/x/sys/unix"

// reliableEvents reports whether dir is on a local file system, where the kernel
// sees every write. On a network or FUSE mount it would miss those of others.
func reliableEvents(dir string) bool {
	const zfs = 0x2fc12fc1
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil {
		return false
	}
	switch uint32(stat.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs:
		return true
	}
	return false
}
