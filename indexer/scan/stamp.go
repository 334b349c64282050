package scan

import (
	"bytes"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Stamp stands for a file's content as long as it stays the same. The change time
// catches the edits that keep the size and restore the modification time, and the
// inode a folder swapped for another that was written in the same instant.
type Stamp struct {
	Size              int64
	Modified, Changed int64 // Unix nanoseconds
	Inode             uint64
}

func stampOf(stat *unix.Stat_t) Stamp {
	return Stamp{Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino}
}

// IsRecent reports whether another write might leave the stamp as it is.
func (s Stamp) IsRecent(now time.Time) bool { return s.unlessRecent(now).Changed == 0 }

// unlessRecent returns the stamp if a later write would change it. File times move in
// ticks, so a file written within the current tick gets a stamp that matches nothing.
func (s Stamp) unlessRecent(now time.Time) Stamp {
	tick := 20 * time.Millisecond
	if s.Changed%int64(time.Millisecond) == 0 {
		tick = 2 * time.Second
	}
	if now.Sub(time.Unix(0, s.Changed)).Abs() < tick {
		s.Changed = 0
	}
	return s
}

// Read returns the bytes of a regular file at a real path, and a stamp that vouches for no later content.
func Read(path string, limit int64) ([]byte, Stamp, error) {
	now := time.Now()
	fd, err := openReal(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK)
	if err != nil {
		return nil, Stamp{}, err
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return nil, Stamp{}, err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, Stamp{}, os.ErrNotExist
	}
	if stat.Size > limit {
		return nil, Stamp{}, errors.New(TooLarge(limit))
	}
	content := make([]byte, stat.Size)
	n, err := io.ReadFull(descriptor(fd), content)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // it shrank meanwhile, which outdates the stamp
	}
	return content[:n], stampOf(&stat).unlessRecent(now), err
}

// descriptor reads a file without the system calls that an os.File spends on the poller.
type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	n, err := unix.Read(int(d), p)
	if errors.Is(err, unix.EINTR) {
		return 0, nil
	} else if n == 0 && err == nil {
		return 0, io.EOF
	}
	return max(n, 0), err
}

// TrimBOM drops a UTF-8 byte-order mark.
func TrimBOM(content []byte) []byte { return bytes.TrimPrefix(content, []byte("\xef\xbb\xbf")) }

// readSmallFile returns the text of one of git's own files, or nothing.
func readSmallFile(path string) string {
	content, _, _ := Read(path, 4<<20)
	return string(TrimBOM(content))
}
