package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"mars/internal/testenv"
)

func events(t *testing.T, f *Folders) uint64 {
	t.Helper()
	n, err := f.Events()
	testenv.Must(t, err)
	return n
}

func TestEveryKindOfChangeIsCountedAtOnceAndAReadIsNot(t *testing.T) {
	dir, f := t.TempDir(), New()
	defer f.Close()
	testenv.Must(t, f.Add(dir))
	file := filepath.Join(dir, "a")
	throughMap := func() error {
		fd, err := unix.Open(file, unix.O_RDWR, 0)
		testenv.Must(t, err)
		memory, err := unix.Mmap(fd, 0, 1, unix.PROT_WRITE, unix.MAP_SHARED)
		testenv.Must(t, errors.Join(err, unix.Close(fd)))
		memory[0] = 'y'
		return unix.Munmap(memory)
	}
	for i, change := range []func() error{
		func() error { return os.WriteFile(file, []byte("xx"), 0o600) },
		throughMap,
		func() error { return os.Truncate(file, 1) },
		func() error { return os.Chmod(file, 0o700) },
		func() error { return os.Link(file, file+"2") },
		func() error { return os.Rename(file+"2", filepath.Join(t.TempDir(), "out")) },
		func() error { return os.Symlink("a", file+"3") },
		func() error { return os.Remove(file + "3") },
		func() error { return os.Mkdir(file+"4", 0o700) },
	} {
		before := events(t, f)
		testenv.Must(t, change())
		after := events(t, f)
		_, readErr := os.ReadFile(file)
		_, listErr := os.ReadDir(dir)
		testenv.Must(t, errors.Join(readErr, listErr))
		if read := events(t, f); after == before || read != after {
			t.Errorf("change %d: %d events before it, %d after it, and %d after reading", i, before, after, read)
		}
	}
}

func TestAMissingFolderIsAnErrorAndAnUnreliableOneBlinds(t *testing.T) {
	f := New()
	defer f.Close()
	if err := f.Add(filepath.Join(t.TempDir(), "gone")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing folder gives %v", err)
	}
	events(t, f)
	addErr := f.Add("/proc")
	if _, err := f.Events(); !errors.Is(addErr, ErrBlind) || !errors.Is(err, ErrBlind) {
		t.Errorf("/proc gives %v, and then the count gives %v", addErr, err)
	}
}

func TestAnOverflowIsCountedAndKeepsNoDeletedFolder(t *testing.T) {
	dir, f := t.TempDir(), New()
	defer f.Close()
	below := filepath.Join(dir, "below")
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	testenv.Must(t, errors.Join(err, os.Mkdir(below, 0o700), f.Add(dir), f.Add(below)))
	var most int
	if _, err := fmt.Sscan(string(limit), &most); err != nil || most > 1<<16 {
		t.Skipf("the queue holds %s events", limit)
	}
	for range most / 2 {
		testenv.Must(t, errors.Join(os.Chmod(dir, 0o700), os.Chmod(below, 0o700)))
	}
	testenv.Must(t, os.Remove(below))
	if n := events(t, f); n <= uint64(most) || len(f.watches) > 0 {
		t.Errorf("%d events, and %d folders are still held", n, len(f.watches))
	}
}

func TestSetsAndFoldersAreBoundedAndGivenBack(t *testing.T) {
	dir := t.TempDir()
	var sets []*Folders
	for range maxSets {
		sets = append(sets, New())
	}
	if _, err := New().Events(); !errors.Is(err, ErrBlind) {
		t.Errorf("a set past the limit gives %v", err)
	}
	if !freeFolders.TryAcquire(maxFolders - 2) {
		t.Fatal("earlier tests left folders watched")
	}
	add := func(name int) error {
		path := filepath.Join(dir, fmt.Sprint(name))
		testenv.Must(t, os.MkdirAll(path, 0o700))
		return sets[0].Add(path)
	}
	testenv.Must(t, errors.Join(add(1), add(2), add(2), os.Remove(filepath.Join(dir, "1"))))
	events(t, sets[0])
	if third, fourth := add(3), add(4); third != nil || !errors.Is(fourth, ErrBlind) {
		t.Errorf("a folder in place of a deleted one gives %v, and one past the limit %v", third, fourth)
	}
	freeFolders.Release(maxFolders - 2)
	for _, f := range sets {
		f.Close()
	}
	if !freeSets.TryAcquire(maxSets) || !freeFolders.TryAcquire(maxFolders) {
		t.Fatal("the closed sets kept their share")
	}
	freeSets.Release(maxSets)
	freeFolders.Release(maxFolders)
}
