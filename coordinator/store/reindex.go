package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"mars/internal/sqlite"
	"mars/protocol"
)

const reindexPage = 1000

// storedRepos lists the ids of the repos that have a database under a home, or under a backup of one.
func storedRepos(dir string) ([]string, error) {
	files, err := fs.Glob(os.DirFS(dir), "db/*/mars.db")
	for i, file := range files {
		files[i] = filepath.Base(filepath.Dir(file))
	}
	return files, err
}

// Reindex adds to the ledger every finished job in the repos' own databases.
func (d *Databases) Reindex(ctx context.Context) error {
	ids, err := storedRepos(d.Home.Dir)
	for _, id := range ids {
		err = errors.Join(err, d.reindex(ctx, id))
	}
	return err
}

func (d *Databases) reindex(ctx context.Context, repoID string) error {
	store, err := Open(ctx, d.Home.DB(repoID))
	if err != nil {
		return err
	}
	defer store.Close()
	for seq := int64(0); ; {
		runs, err := store.JobsAfter(ctx, seq, reindexPage)
		if err != nil {
			return err
		}
		if len(runs) == 0 {
			// Set, not raised: the database may have been restored or deleted.
			_, err = d.Ledger.db.ExecContext(ctx, `UPDATE repos SET finished = ? WHERE id = ?`, seq, repoID)
			return err
		}
		jobs := make([]protocol.JobInfo, len(runs))
		for i, run := range runs {
			jobs[i], seq = run.Info, run.Seq
		}
		if err := d.Ledger.IndexJobs(ctx, "", jobs, map[string]int64{repoID: seq}); err != nil {
			return err
		}
	}
}

// Move gives a repo its new path, in its jobs too. Run again, it completes a move that was interrupted.
func (d *Databases) Move(ctx context.Context, repoID, root string) error {
	_, err := Read(ctx, d, repoID, func(store *Store) (sql.Result, error) {
		return store.db.ExecContext(ctx, `UPDATE jobs SET job = json_set(job, '$.repo.root', ?1), info = json_set(info, '$.repo', ?1)`, root)
	})
	if err != nil {
		return err
	}
	return sqlite.Write(ctx, d.Ledger.db, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `UPDATE jobs SET info = json_set(info, '$.repo', ?) WHERE repo_id = ?`, root, repoID); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE repos SET root = ? WHERE id = ?`, root, repoID)
		return err
	})
}
