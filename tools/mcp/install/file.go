package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"mars/internal/failure"
)

// Save writes the change. The file keeps its mode, its owner and the links to it.
func (c Change) Save() error {
	if c.Empty() {
		return nil
	}
	info, err := os.Stat(c.File)
	if errors.Is(err, fs.ErrNotExist) {
		// A folder can be entered by those who can read its file.
		if err := os.MkdirAll(filepath.Dir(c.File), c.newMode|c.newMode&0o444>>2); err != nil {
			return err
		}
		return os.WriteFile(c.File, []byte(c.after), c.newMode)
	} else if err != nil {
		return err
	}
	const writable = 2 // W_OK
	if info.Mode()&0o200 == 0 || syscall.Access(c.File, writable) != nil {
		return failure.New(failure.Refused, "%s is read-only", c.File).Try("--dry-run prints the change, to make by hand")
	}
	// A running client may read the file at any moment, so it is replaced in one step where that can be done. It cannot for a
	// file that has other names, is another user's, or is mounted by itself into a container.
	stat := info.Sys().(*syscall.Stat_t)
	if stat.Nlink > 1 {
		return os.WriteFile(c.File, []byte(c.after), 0)
	}
	err = c.replace(info.Mode().Perm(), stat)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EBUSY) {
		return os.WriteFile(c.File, []byte(c.after), 0)
	}
	return err
}

func (c Change) replace(mode fs.FileMode, owner *syscall.Stat_t) error {
	temp, err := os.CreateTemp(filepath.Dir(c.File), ".mars-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.WriteString(c.after)
	if err := errors.Join(err, temp.Chown(int(owner.Uid), int(owner.Gid)), temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), c.File)
}
