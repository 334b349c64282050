package workspace

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"mars/internal/git"
)

// The layout of an entry in versions 2 and 3 of the index, from gitformat-index(5).
const (
	indexHeaderBytes = 12
	statBytes        = 40 // ten 32-bit fields: ctime (two), mtime (two), device, inode, mode, user, group, size
	modeField        = 6
	extendedFlag     = 0x4000
)

// recordAsUnchanged makes git take the files, as they now are, for the content that the index names. It returns their stamps.
//
// Git does not trust the record of a file that was written in the same second as the index, and reads it again at each
// `git add` and `git status`. After a checkout, that is most files. So each file is dated back, and its record is written
// here: git has no command that does so without reading the file.
func (w *Workspace) recordAsUnchanged(entries []git.Entry) (map[string]fileStamp, error) {
	written, stamps := map[string]bool{}, map[string]fileStamp{}
	for _, entry := range entries {
		written[entry.Path] = !entry.IsSubmodule()
	}
	index, err := os.ReadFile(w.gitPath("index"))
	if err != nil {
		return nil, err
	}
	sum := sha1.New()
	if git.ObjectFormat(w.Base) == "sha256" {
		sum = sha256.New()
	}
	if len(index) < indexHeaderBytes+sum.Size() || binary.BigEndian.Uint32(index[4:]) > 3 {
		return nil, errors.New("git wrote an index of an unknown version: unset GIT_INDEX_VERSION")
	}
	earlier := unix.NsecToTimeval(time.Now().Add(-2 * time.Second).UnixNano())
	rest := index[indexHeaderBytes:]
	for range binary.BigEndian.Uint32(index[8:]) {
		nameAt := statBytes + sum.Size() + 2
		if binary.BigEndian.Uint16(rest[nameAt-2:])&extendedFlag != 0 {
			nameAt += 2
		}
		nameEnd := nameAt + bytes.IndexByte(rest[nameAt:], 0)
		if name := string(rest[nameAt:nameEnd]); written[name] {
			if stamps[name], err = backdate(filepath.Join(w.Dir, name), earlier, rest[:statBytes]); err != nil {
				return nil, fmt.Errorf("date %s back: %w", name, err)
			}
		}
		rest = rest[(nameEnd+8)&^7:] // one to eight NULs end an entry
	}
	body := index[:len(index)-sum.Size()]
	sum.Write(body)
	return stamps, os.WriteFile(w.gitPath("index"), sum.Sum(body), 0o600)
}

// backdate sets a file's time, and writes what git compares into the file's record. A file from a spare tree gets the
// same time as the rest, or make would take those for newer, and build again what the repo has committed.
func backdate(path string, modified unix.Timeval, record []byte) (fileStamp, error) {
	var s unix.Stat_t
	if err := errors.Join(unix.Lutimes(path, []unix.Timeval{modified, modified}), unix.Lstat(path, &s)); err != nil {
		return fileStamp{}, err
	}
	fields := [...]uint32{
		uint32(s.Ctim.Sec), uint32(s.Ctim.Nsec), uint32(s.Mtim.Sec), uint32(s.Mtim.Nsec),
		uint32(s.Dev), uint32(s.Ino), 0, s.Uid, s.Gid, uint32(s.Size),
	}
	for i, field := range fields {
		if i != modeField {
			binary.BigEndian.PutUint32(record[4*i:], field)
		}
	}
	return stampOf(&s), nil
}
