package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/sqlite"
)

// A backup has the layout of a home. Its marker is written last, so one that was cut short has none.
const backupMarker = "backup-complete"

// Backup copies the ledger and every repo's database into an empty folder, and returns the number
// of repos. Each file is a snapshot, taken while writers go on.
func Backup(ctx context.Context, h home.Home, dir string) (repos int, err error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return 0, failure.New(failure.Refused, "%s is not empty", dir).Try("name a new folder")
	}
	to := home.Home{Dir: dir}
	ledger, err := OpenLedger(ctx, h.Ledger()) // made here if the home is new
	if err != nil {
		return 0, err
	}
	defer ledger.Close()
	if repos, err = copyAll(ctx, h, to); err != nil {
		return 0, err
	}
	return repos, home.WriteFile(to.Path(backupMarker), nil)
}

// CheckBackup refuses a folder that is not a whole backup which this release can read.
func CheckBackup(ctx context.Context, dir string) error {
	from := home.Home{Dir: dir}
	if _, err := os.Stat(from.Path(backupMarker)); err != nil {
		return failure.New(failure.Refused, "%s is not a complete mars backup", dir).Try("name a folder that `mars backup` wrote")
	}
	// A trial restore finds a damaged or newer file before anything is replaced, and leaves the backup as it is.
	trial, err := os.MkdirTemp("", "mars-restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(trial)
	_, err = Restore(ctx, home.Home{Dir: trial}, dir)
	return err
}

// Restore replaces a home's databases with those of a backup, and returns the number of repos.
// Repos that the backup lacks keep theirs.
func Restore(ctx context.Context, h home.Home, dir string) (repos int, err error) {
	if repos, err = copyAll(ctx, home.Home{Dir: dir}, h); err != nil {
		return 0, err
	}
	ledger, err := OpenLedger(ctx, h.Ledger())
	if err != nil {
		return 0, err
	}
	defer ledger.Close()
	// The queue is no part of a backup, and a repo's database may be a little newer than the ledger.
	if _, err := ledger.db.ExecContext(ctx, `DELETE FROM jobs WHERE finished_at IS NULL`); err != nil {
		return 0, err
	}
	return repos, History{h, ledger}.Reindex(ctx)
}

func copyAll(ctx context.Context, from, to home.Home) (repos int, err error) {
	if err := copyDatabase(ctx, "ledger", from.Ledger(), to.Ledger()); err != nil {
		return 0, err
	}
	ids, err := StoredRepos(from.Dir)
	if err != nil {
		return 0, err
	}
	for _, id := range ids {
		if err := copyDatabase(ctx, "repo", from.DB(id), to.DB(id)); err != nil {
			return 0, err
		}
	}
	return len(ids), nil
}

func copyDatabase(ctx context.Context, schema, from, to string) error {
	// To SQLite, an empty file is a sound database with nothing in it.
	if info, err := os.Stat(from); err != nil || info.Size() == 0 {
		return fmt.Errorf("copy %s: %w", from, cmp.Or(err, errors.New("the file is empty")))
	}
	db, err := open(ctx, to, schema)
	if err != nil {
		return err
	}
	defer db.Close()
	verdict := ""
	if err = sqlite.Copy(ctx, db, from); err == nil {
		err = db.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict)
	}
	if err == nil && verdict != "ok" {
		err = errors.New(verdict)
	}
	if err != nil {
		return fmt.Errorf("copy %s: %w", from, err)
	}
	return nil
}
