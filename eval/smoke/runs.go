package smoke

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"mars/configs"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
)

// markerName is the file that shows a folder to be a run. It holds the folder's own name, so that a
// copy which someone keeps under another name is theirs, and it is locked while the run goes on.
const markerName = ".mars-smoke-run"

// runDir names the folder of a run. That of a case from history is known beforehand, so that its repo can be given settings.
func (r Runner) runDir(c Case, arm Arm) string {
	if c.past != nil {
		return filepath.Join(r.Root, strings.TrimSuffix(c.Name+"-"+c.past.runID+"-"+string(arm), "-"))
	}
	return filepath.Join(r.Root, c.Name+"-"+protocol.NewID(time.Now()))
}

// SettingsFor returns the set-up, mounts and variables of the repo that cases from history come from, once for each repo
// that their runs will make. The workers need them in their configuration.
func (r Runner) SettingsFor(cases []Case) (all configs.Repos) {
	for _, c := range cases {
		if c.past == nil || c.past.judge.Settings().Path+c.past.judge.Settings().ID == "" {
			continue
		}
		for _, arm := range r.arms() {
			settings := c.past.judge.Settings()
			settings.ID, settings.Path = "", repoOf(r.runDir(c, arm))
			all = append(all, settings)
		}
	}
	return all
}

// newRun makes the folder of a run, and holds it until release is called.
func (r Runner) newRun(c Case, arm Arm) (dir string, release func() error, err error) {
	dir = r.runDir(c, arm)
	if err := home.MkdirAll(dir); err != nil {
		return "", nil, err
	}
	marker := flock.New(filepath.Join(dir, markerName))
	if err := marker.Lock(); err != nil {
		return "", nil, err
	}
	if err := os.WriteFile(marker.Path(), []byte(filepath.Base(dir)), 0o600); err != nil {
		return "", nil, errors.Join(err, marker.Close())
	}
	return dir, marker.Close, nil
}

// remove deletes a run with all that the mars home holds about its repo.
func (r Runner) remove(ctx context.Context, dir string) error {
	if _, err := r.Service.Eject(ctx, repoOf(dir), true); err != nil && !failure.Is(err, failure.NotFound) {
		return err
	}
	return home.RemoveAll(dir)
}

// Cleanup removes the kept runs under the root, and nothing else. It returns how many there were.
func (r Runner) Cleanup(ctx context.Context) (cleaned int, err error) {
	entries, err := os.ReadDir(r.Root)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	for _, entry := range entries {
		dir := filepath.Join(r.Root, entry.Name())
		marker := flock.New(filepath.Join(dir, markerName))
		if name, _ := os.ReadFile(marker.Path()); !entry.IsDir() || string(name) != entry.Name() {
			continue
		}
		if free, _ := marker.TryLock(); free {
			if err := errors.Join(r.remove(ctx, dir), marker.Close()); err != nil {
				return cleaned, err
			}
			cleaned++
		}
	}
	return cleaned, err
}
