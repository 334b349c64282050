package workspace

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"mars/internal/git"
	"mars/internal/home"
)

// pristine lists a clone's files as mars wrote them. It is kept out of the job's reach.
//
// The kernel sets a file's change time whenever its content, mode, attributes or links change, and no process can set it
// back. So a file that still has its inode and its change time holds exactly the blob that it was made from.
type pristine struct {
	// Rules is all that decides, besides its blob, what a file holds.
	Rules string
	Files map[string]pristineFile
	// Folders holds each folder's mode. The top one is ".".
	Folders map[string]uint32
}

type pristineFile struct {
	Blob, Mode string
	Stamp      fileStamp
}

type fileStamp struct {
	Inode         uint64
	Changed, Size int64
}

func stampOf(s *unix.Stat_t) fileStamp { return fileStamp{s.Ino, s.Ctim.Nano(), s.Size} }

func (p *pristine) bytes() (total int64) {
	for _, file := range p.Files {
		total += file.Stamp.Size
	}
	return total
}

// conversionRules names the attributes that git applies when it writes a commit's files.
func (w *Workspace) conversionRules(entries []git.Entry) string {
	rules := []string{w.origin().Attributes}
	for _, entry := range entries {
		if strings.EqualFold(path.Base(entry.Path), ".gitattributes") {
			rules = append(rules, entry.Path, entry.Mode, entry.ID)
		}
	}
	return strings.Join(rules, "\x00")
}

// reuse removes from a spare tree all that is not one of these entries, and returns the entries that have yet to be written.
func (w *Workspace) reuse(spare *pristine, entries []git.Entry) (missing []git.Entry, err error) {
	wanted := &pristine{Files: map[string]pristineFile{}, Folders: spare.Folders}
	if spare.Rules == w.conversionRules(entries) {
		for _, entry := range entries {
			if file := spare.Files[entry.Path]; file.Blob == entry.ID && file.Mode == entry.Mode {
				wanted.Files[entry.Path] = file
			}
		}
	}
	kept, err := wanted.removeOthers(w.Dir, []string{".git"})
	return slices.DeleteFunc(slices.Clone(entries), func(entry git.Entry) bool { return kept[entry.Path] }), err
}

// notePristine lists the files that git has written, but for those that mars has written again. stamps holds each one's stamp.
func (w *Workspace) notePristine(entries []git.Entry, stamps map[string]fileStamp, rewritten []string) error {
	list := &pristine{Rules: w.conversionRules(entries), Files: map[string]pristineFile{}, Folders: map[string]uint32{}}
	for _, name := range rewritten {
		delete(stamps, name)
	}
	var newest int64
	for _, entry := range entries {
		stamp, isPlain := stamps[entry.Path]
		if !isPlain {
			continue
		}
		list.Files[entry.Path], newest = pristineFile{entry.ID, entry.Mode, stamp}, max(newest, stamp.Changed)
		for dir := path.Dir(entry.Path); list.Folders[dir] == 0; dir = path.Dir(dir) {
			var s unix.Stat_t
			if err := unix.Lstat(filepath.Join(w.Dir, dir), &s); err != nil {
				return err
			}
			list.Folders[dir] = uint32(s.Mode) //nolint:unconvert // it is narrower on macOS
		}
	}
	if awaitLaterChangeTime(w.gitPath("config"), newest) {
		w.pristine = list
	}
	return nil
}

// awaitLaterChangeTime waits until the file system's clock has passed a time, since a change within the same tick would
// not show. It touches the file at probe. It returns false where the clock is too coarse to wait for.
func awaitLaterChangeTime(probe string, than int64) bool {
	for range 25 {
		var s unix.Stat_t
		if errors.Join(os.Chtimes(probe, time.Now(), time.Now()), unix.Lstat(probe, &s)) == nil && s.Ctim.Nano() > than {
			return true
		}
		time.Sleep(time.Millisecond)
	}
	return false
}

// removeOthers deletes all under root but the untouched files of the list, their folders, and the names in leave.
// It returns the files that it kept.
func (p *pristine) removeOthers(root string, leave []string) (kept map[string]bool, err error) {
	kept = map[string]bool{}
	var clean func(dir string) error
	clean = func(dir string) error {
		entries, err := os.ReadDir(filepath.Join(root, dir))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			name, keptBefore := path.Join(dir, entry.Name()), len(kept)
			if slices.Contains(leave, name) {
				continue
			}
			if entry.IsDir() && p.isUntouchedFolder(root, name) {
				err = errors.Join(err, clean(name))
			} else if !entry.IsDir() && p.isUntouchedFile(root, name) {
				kept[name] = true
			}
			if len(kept) == keptBefore {
				err = errors.Join(err, home.RemoveAll(filepath.Join(root, name)))
			}
		}
		return err
	}
	return kept, clean(".")
}

func (p *pristine) isUntouchedFile(root, name string) bool {
	var s unix.Stat_t
	file, isListed := p.Files[name]
	return isListed && unix.Lstat(filepath.Join(root, name), &s) == nil && stampOf(&s) == file.Stamp
}

// isUntouchedFolder cannot go by the change time, which moves with every file that is made in the folder.
func (p *pristine) isUntouchedFolder(root, name string) bool {
	var s unix.Stat_t
	dir := filepath.Join(root, name)
	return unix.Lstat(dir, &s) == nil && uint32(s.Mode) == p.Folders[name] && !hasOwnAttributes(dir) //nolint:unconvert // as above
}

// hasOwnAttributes reports whether a folder has an access list or another extended attribute than the system's security labels.
func hasOwnAttributes(dir string) bool {
	names := make([]byte, 256)
	n, err := unix.Llistxattr(dir, names)
	if err != nil {
		return !errors.Is(err, unix.ENOTSUP)
	}
	isOwn := func(name string) bool { return name != "" && name != "security.selinux" }
	return slices.ContainsFunc(strings.Split(string(names[:n]), "\x00"), isOwn)
}
