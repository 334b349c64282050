package store

import (
	"context"
	"errors"
	"os"
	"time"

	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
)

// CheckBackup refuses a folder that is not a whole backup which this release can read.
func CheckBackup(ctx context.Context, dir string) error {
	if _, err := os.Stat(home.Home{Dir: dir}.Path(backupMarker)); err != nil {
		return failure.New(failure.Refused, "%s is not a complete mars backup", dir).Try("name a folder that `mars backup` wrote")
	}
	// A trial restore finds a damaged or newer file before anything is replaced.
	trial, err := os.MkdirTemp("", "mars-restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(trial)
	_, err = Restore(ctx, home.Home{Dir: trial}, dir)
	return err
}

// Restore replaces a home's databases with those of a backup, and returns the number of repos.
// The home keeps its unfinished jobs, its workflows, its tokens, what counts against its budget, and the repos that the backup lacks.
func Restore(ctx context.Context, h home.Home, dir string) (repos int, err error) {
	own, err := readKept(ctx, h)
	if err != nil {
		return 0, err
	}
	backup := home.Home{Dir: dir}
	files, err := databases(backup)
	if err != nil {
		return 0, err
	}
	for _, file := range files {
		if err := copyDatabase(ctx, file.schema, backup.Path(file.name), h.Path(file.name), true); err != nil {
			return 0, err
		}
	}
	restored, err := OpenDatabases(ctx, h, h.Ledger())
	if err != nil {
		return 0, err
	}
	defer restored.Close()
	// A repo's database may be a little newer than the ledger that was copied before it.
	return len(files) - 1, errors.Join(own.writeTo(ctx, restored), restored.Reindex(ctx))
}

// kept is the part of a home's ledger that outlives a restore.
type kept struct {
	repos      []protocol.RepoInfo
	workflows  []Workflow
	tokens     []storedToken
	spending   []leaseSpending
	unfinished map[string][]protocol.JobInfo
}

func readKept(ctx context.Context, h home.Home) (k kept, err error) {
	ledger, err := OpenLedger(ctx, h.Ledger())
	if err != nil {
		return k, err
	}
	defer ledger.Close()
	if k.repos, err = readRepos(ctx, ledger.db, ""); err != nil {
		return k, err
	}
	if k.workflows, err = ledger.workflows(ctx, "1"); err != nil {
		return k, err
	}
	if k.tokens, err = ledger.allTokens(ctx); err != nil {
		return k, err
	}
	if k.spending, err = ledger.allSpending(ctx); err != nil {
		return k, err
	}
	k.unfinished, err = ledger.Unfinished(ctx)
	return k, err
}

func (k kept) writeTo(ctx context.Context, restored *Databases) error {
	ledger := restored.Ledger
	// The queue is no part of a backup, so the jobs that were in it then are not listed.
	// Nor may a session that has since been ended come back.
	_, err := ledger.db.ExecContext(ctx, `DELETE FROM jobs WHERE finished_at IS NULL; DELETE FROM passes`)
	for _, r := range k.repos {
		inBackup, lookErr := ledger.Repo(ctx, r.ID)
		if err = errors.Join(err, lookErr); inBackup == nil {
			err = errors.Join(err, ledger.SaveRepo(ctx, r))
		} else if inBackup.Root != r.Root {
			// The repo has moved since. At its old path, its folder would pass for a new repo with default trust.
			err = errors.Join(err, restored.Move(ctx, r.ID, r.Root))
		}
	}
	for _, w := range k.workflows {
		_, saveErr := ledger.insertWorkflow(ctx, "REPLACE", w)
		err = errors.Join(err, saveErr)
	}
	for _, t := range k.tokens {
		_, saveErr := ledger.insertToken(ctx, "REPLACE", t)
		err = errors.Join(err, saveErr)
	}
	err = errors.Join(err, ledger.replaceSpending(ctx, k.spending))
	for owner, jobs := range k.unfinished {
		err = errors.Join(err, ledger.IndexJobs(ctx, owner, jobs, nil))
	}
	return err
}

// SaveBeforeRestore backs up a home's own records, if it has any, and returns where. Damaged files
// are moved there. Without force, it refuses a home that has records.
func SaveBeforeRestore(ctx context.Context, h home.Home, force bool) (string, error) {
	if isEmpty(ctx, h) {
		return "", nil
	}
	if !force {
		return "", failure.New(failure.Refused, "the mars home %s has records of its own", h.Dir).
			Try("add --force to replace them; they are backed up first")
	}
	dir := h.Path("backups", "before-restore-"+time.Now().UTC().Format("20060102T150405.000"))
	_, damaged, err := Backup(ctx, h, dir)
	for _, path := range damaged {
		err = errors.Join(err, moveAside(path, dir))
	}
	return dir, err
}

// isEmpty is false also when that cannot be told.
func isEmpty(ctx context.Context, h home.Home) bool {
	own, readErr := readKept(ctx, h)
	stored, err := storedRepos(h.Dir)
	return readErr == nil && err == nil && len(own.repos)+len(stored) == 0
}
