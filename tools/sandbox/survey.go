package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"mars/internal/watch"
)

// survey is what mars finds in a workspace before a command.
type survey struct {
	checkout
	// unseen are the folders that a command cannot reach: the hidden ones, and the real git directories.
	unseen []string
	// repos are the repository marks in the tree.
	repos []string
	// suspects are the files that look like credentials. They are looked for only under HideSecrets.
	suspects []string
}

// surveyor keeps a Job's last survey for as long as nothing happens in the tree. Most commands only read, and walking a
// large tree before and after each would take far longer than the command.
type surveyor struct {
	mu      sync.Mutex
	folders *watch.Folders
	// last was made for box, when folders had seen so many events. It is nil if some folder went unwatched.
	last   *survey
	box    Sandbox
	place  place
	events uint64
}

// place identifies the folder at a path, and what is mounted inside it. Either can change with no file event.
type place struct {
	device, inode uint64
	mounts        string // those inside the tree
}

// mountPath escapes a path as /proc/self/mountinfo does.
var mountPath = strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`)

func placeOf(root string) (p place) {
	var stat unix.Stat_t
	if unix.Stat(root, &stat) == nil {
		p.device, p.inode = uint64(stat.Dev), stat.Ino //nolint:unconvert // it is narrower on macOS
	}
	table, _ := os.ReadFile("/proc/self/mountinfo") // there is no sandbox without /proc
	inside := " " + mountPath.Replace(root) + "/"
	for line := range strings.Lines(string(table)) {
		if strings.Contains(line, inside) {
			p.mounts += line
		}
	}
	return p
}

// survey looks at the workspace of a Sandbox. The caller has the workspace's turn.
func (v *surveyor) survey(ctx context.Context, box Sandbox) (*survey, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.folders == nil {
		v.folders = watch.New()
	}
	last, here := &survey{}, placeOf(box.Root)
	if v.isQuiet() && v.place == here && v.box.Root == box.Root && v.box.HideSecrets == box.HideSecrets {
		last = v.last
	}
	var watchErr error
	if v.last = nil; last.root == "" {
		v.box, v.place = box, here
		v.events, watchErr = v.folders.Events()
	}
	c, err := inspect(ctx, box.Root, last.checkout)
	if err != nil {
		return nil, err
	}
	found := &survey{checkout: c, unseen: slices.Clone(c.gitDirs), repos: last.repos, suspects: last.suspects}
	for _, path := range box.Hidden {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			found.unseen = append(found.unseen, resolved)
		}
	}
	// Which files are suspect also depends on which are tracked.
	if last.root == "" || !slices.Equal(found.unseen, last.unseen) || box.HideSecrets && !bytes.Equal(c.index, last.index) {
		walk := treeWalk{skip: found.unseen, secrets: newSecrets(c, box), enter: func(dir string) {
			// A command can write in a folder that is closed to listing, and so to watching.
			if err := v.folders.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
				watchErr = err
			}
		}}
		if found.repos, err = walk.findRepos(box.Root); err != nil {
			return nil, err
		}
		found.suspects = walk.secrets.takeSuspects()
	}
	if watchErr == nil {
		v.last = found
	}
	return found, nil
}

// isQuiet reports whether nothing has happened in the tree since the last survey began. The caller holds the lock.
func (v *surveyor) isQuiet() bool {
	if v.last == nil {
		return false
	}
	events, err := v.folders.Events()
	return err == nil && events == v.events
}

// stillHolds reports whether the tree is as a survey found it.
func (v *surveyor) stillHolds(found *survey) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.last == found && v.isQuiet() && v.place == placeOf(found.root)
}

// makePlaceholder makes an empty folder to mount on. Neither that nor its removal outdates the survey.
func (v *surveyor) makePlaceholder(path string) error {
	return v.overlook(func() error { return os.Mkdir(path, 0o700) })
}

func (v *surveyor) removePlaceholder(path string) {
	_ = v.overlook(func() error { return os.Remove(path) }) // it stays if its owner has filled it meanwhile
}

// overlook makes a change that raises one event, and does not count that.
func (v *surveyor) overlook(change func() error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	wasQuiet, err := v.isQuiet(), change()
	if v.events++; !wasQuiet || err != nil || !v.isQuiet() {
		v.last = nil
	}
	return err
}

func (v *surveyor) close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.folders != nil {
		v.folders.Close()
	}
	v.folders, v.last = nil, nil
}
