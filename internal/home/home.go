// Package home lays out the folder in which mars keeps its state. All of it is owner-only.
//
// A Home is only a path, with a method that names each place below it. Temporary folders are Scratch values: each is locked
// by the process that made it, so Sweep can tell which ones a dead process has left, and remove them.
package home

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"mars/internal/failure"
)

// Home is a mars home. Its methods only name paths; whoever writes a file makes its folder.
type Home struct {
	Dir string
	// DBOverride replaces the per-repo database, for commands that work on one repo with --db.
	DBOverride string
}

// Default returns $MARS_HOME, or else ~/.mars.
func Default() (Home, error) {
	dir := ExpandTilde(os.Getenv("MARS_HOME"))
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return Home{}, fmt.Errorf("find the mars home (set MARS_HOME): %w", err)
		}
		dir = filepath.Join(user, ".mars")
	}
	dir, err := filepath.Abs(dir)
	return Home{Dir: dir}, err
}

// Path joins elem to the home.
func (h Home) Path(elem ...string) string {
	return filepath.Join(append([]string{h.Dir}, elem...)...)
}

// Config is the default configuration file.
func (h Home) Config() string { return h.Path("config.yaml") }

// RepoDir holds everything that is stored about one repo.
func (h Home) RepoDir(repoID string) string { return h.Path("db", repoID) }

// DB is a repo's database.
func (h Home) DB(repoID string) string {
	if h.DBOverride != "" {
		return h.DBOverride
	}
	return filepath.Join(h.RepoDir(repoID), "mars.db")
}

// Ledger is the database of what spans repos.
func (h Home) Ledger() string { return h.Path("fleet.db") }

// Cache is a folder of things that can be made again.
func (h Home) Cache(name string) string { return h.Path("cache", name) }

// Work holds the scratch folders of running jobs and coordinators.
func (h Home) Work() string { return h.Path("work") }

// Logs is the folder of the log files.
func (h Home) Logs() string { return h.Path("traces", "logs") }

// HostID identifies this home among the hosts of a fleet.
func (h Home) HostID() (string, error) {
	id, err := Secret(h.Path("host-id"))
	return strings.ToLower(id), err
}

// MkdirAll makes an owner-only folder.
func MkdirAll(dir string) error { return os.MkdirAll(dir, 0o700) }

// WriteFile replaces an owner-only file in one step, making its folder if need be.
func WriteFile(path string, data []byte) error { return place(path, data, os.Rename) }

// Once returns the content of an owner-only file, which generate makes on first use. Processes
// that race to make it agree on one.
func Once(path string, generate func() ([]byte, error)) ([]byte, error) {
	data, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if data, err = generate(); err != nil {
		return nil, err
	}
	if err := place(path, data, os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.ReadFile(path)
}

// Secret returns the random text stored at path, generating it on first use.
func Secret(path string) (string, error) {
	data, err := Once(path, func() ([]byte, error) { return []byte(rand.Text() + "\n"), nil })
	secret := strings.TrimSpace(string(data))
	if err == nil && secret == "" {
		err = fmt.Errorf("%s is empty: delete it to have a new one generated", path)
	}
	return secret, err
}

// place writes data beside path, then gives it that name with move.
func place(path string, data []byte, move func(from, to string) error) error {
	if err := MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return move(temp.Name(), path)
}

// Append adds text to an owner-only file, making the file and its folder if need be.
func Append(path, text string) error {
	if err := MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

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

// Remotes is the folder of a home that holds the mirrors of remote repos.
const Remotes = "remotes"

// Checkpoint is the folder that holds an unfinished job's checkpoint or, with a name, a bundle in it.
func (h Home) Checkpoint(jobID string, bundle ...string) string {
	return h.Path(append([]string{"checkpoints", jobID}, bundle...)...)
}

// Undelivered is the bundle that keeps the commits of a job's run if they could not become a branch.
func (h Home) Undelivered(jobID string, run int) string {
	return h.Path("undelivered", fmt.Sprintf("%s-%d.bundle", jobID, run))
}
