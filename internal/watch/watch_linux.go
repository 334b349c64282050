package watch

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"
)

// The kernel limits sets and folders for each user, so a process leaves most of both to editors and build tools.
const maxSets, maxFolders = 32, 50_000

var freeSets, freeFolders = semaphore.NewWeighted(maxSets), semaphore.NewWeighted(maxFolders)

const changes = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_MOVE |
	unix.IN_MOVE_SELF | unix.IN_DELETE_SELF

// Folders is a set of watched folders. It is safe for concurrent use, and must be closed.
type Folders struct {
	mu      sync.Mutex
	fd      int
	watches map[uint32]bool // nil once the set is blind
	events  uint64
}

// New returns an empty set, which is blind if the process or the user has too many.
func New() *Folders {
	if !freeSets.TryAcquire(1) {
		return &Folders{}
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		freeSets.Release(1)
		return &Folders{}
	}
	return &Folders{fd: fd, watches: map[uint32]bool{}}
}

// Add watches a folder's own entries, wherever it is moved to. Call it before reading the folder.
// A folder that is missing or closed to this user gives that error. Any other failure makes the set blind.
func (f *Folders) Add(dir string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watches == nil {
		return ErrBlind
	}
	id, err := unix.InotifyAddWatch(f.fd, dir, changes)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission):
		return err
	case err == nil && (f.watches[uint32(id)] || isLocal(dir) && freeFolders.TryAcquire(1)):
		f.watches[uint32(id)] = true
		return nil
	}
	f.release()
	return ErrBlind
}

// Events returns the number of changes so far. Like changes that follow each other may count as one.
func (f *Folders) Events() (uint64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var buffer [4096]byte
	for f.watches != nil {
		n, err := unix.Read(f.fd, buffer[:])
		switch {
		case errors.Is(err, unix.EAGAIN):
			return f.events, nil
		case err == nil:
			f.count(buffer[:n])
		case !errors.Is(err, unix.EINTR):
			f.release()
		}
	}
	return 0, ErrBlind
}

// count reads events as inotify(7) lays them out: a watch, a mask, a cookie, and a name with its length.
// An overflow of the queue is an event too.
func (f *Folders) count(events []byte) {
	for len(events) > 0 {
		id, mask := binary.NativeEndian.Uint32(events), binary.NativeEndian.Uint32(events[4:])
		if mask&unix.IN_IGNORED != 0 && f.watches[id] {
			delete(f.watches, id)
			freeFolders.Release(1)
		}
		if mask&unix.IN_Q_OVERFLOW != 0 {
			f.forgetAll()
		}
		f.events++
		events = events[unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(events[12:]):]
	}
}

// forgetAll follows an overflow, which may have dropped the news of deleted folders. A caller adds its folders again after any event.
func (f *Folders) forgetAll() {
	for id := range f.watches {
		_, _ = unix.InotifyRmWatch(f.fd, id) // fails for the deleted ones
	}
	freeFolders.Release(int64(len(f.watches)))
	clear(f.watches)
}

// Close makes the set blind.
func (f *Folders) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watches != nil {
		f.release()
	}
}

func (f *Folders) release() {
	freeFolders.Release(int64(len(f.watches)))
	freeSets.Release(1)
	f.watches = nil
	go func() { _ = unix.Close(f.fd) }() // the kernel takes tens of milliseconds over it
}

// isLocal reports whether dir is on a file system where the kernel sees every write. On a network or FUSE mount it would
// miss those of others.
func isLocal(dir string) bool {
	const zfs = 0x2fc12fc1
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil {
		return true // it has just gone, which is an event in its parent
	}
	switch uint32(stat.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs:
		return true
	}
	return false
}
