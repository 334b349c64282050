package store

import (
	"context"
	"errors"
	"os"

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
// The home keeps its unfinished jobs, and the repos that the backup lacks.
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
	ledger, err := OpenLedger(ctx, h.Ledger())
	if err != nil {
		return 0, err
	}
	defer ledger.Close()
	// A repo's database may be a little newer than the ledger that was copied before it.
	return len(files) - 1, errors.Join(own.writeTo(ctx, ledger), (&Databases{Home: h, Ledger: ledger}).Reindex(ctx))
}

// kept is the part of a home's ledger that outlives a restore.
type kept struct {
	repos      []Repo
	unfinished map[string][]protocol.JobInfo
}

func readKept(ctx context.Context, h home.Home) (k kept, err error) {
	ledger, err := OpenLedger(ctx, h.Ledger())
	if err != nil {
		return k, err
	}
	defer ledger.Close()
	if k.repos, err = ledger.repos(ctx, ""); err != nil {
		return k, err
	}
	k.unfinished, err = ledger.Unfinished(ctx)
	return k, err
}

func (k kept) writeTo(ctx context.Context, ledger *Ledger) error {
	// The queue is no part of a backup, so the jobs that were in it then are not listed.
	_, err := ledger.db.ExecContext(ctx, `DELETE FROM jobs WHERE finished_at IS NULL`)
	for _, r := range k.repos {
		_, insertErr := ledger.db.ExecContext(ctx,
			`INSERT INTO repos (id, root, registered, remote, schedules, scratch) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
			r.ID, r.Root, r.Registered, r.Remote, r.Schedules, r.Scratch)
		err = errors.Join(err, insertErr)
	}
	for owner, jobs := range k.unfinished {
		err = errors.Join(err, ledger.IndexJobs(ctx, owner, jobs, nil))
	}
	return err
}
