package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"mars/internal/failure"
	"mars/protocol"
)

const reindexPage = 1000

// StoredRepos lists the ids of the repos that have a database under a home, or under a backup of one.
func StoredRepos(dir string) ([]string, error) {
	files, err := fs.Glob(os.DirFS(dir), "db/*/mars.db")
	for i, file := range files {
		files[i] = filepath.Base(filepath.Dir(file))
	}
	return files, err
}

// Reindex adds to the ledger every finished job in the repos' own databases.
func (d *Databases) Reindex(ctx context.Context) error {
	ids, err := StoredRepos(d.Home.Dir)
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

// Relink gives the records of a repo that has moved to its new place. Run again, it completes a
// move that was interrupted.
func (d *Databases) Relink(ctx context.Context, from Repo, toID, toRoot string) error {
	for _, state := range []protocol.State{protocol.StateQueued, protocol.StateRunning} {
		if jobs, err := d.Ledger.Jobs(ctx, protocol.JobFilter{RepoID: from.ID, State: state, Limit: 1}); err != nil || len(jobs) > 0 {
			return errors.Join(err, failure.New(failure.Refused, "%s has unfinished jobs", from.Root).Try("wait for them, or cancel them"))
		}
	}
	if _, err := os.Stat(d.Home.DB(from.ID)); err == nil {
		if _, err := os.Stat(d.Home.DB(toID)); err == nil {
			return failure.New(failure.Refused, "%s has records of its own", toRoot).Try("remove them with `mars eject --apply` there, or keep both")
		}
		// Whatever is at the new place is a cache.
		if err := errors.Join(os.RemoveAll(d.Home.RepoDir(toID)), os.Rename(d.Home.RepoDir(from.ID), d.Home.RepoDir(toID))); err != nil {
			return err
		}
	}
	store, err := Open(ctx, d.Home.DB(toID))
	if err != nil {
		return err
	}
	defer store.Close()
	if _, err := store.db.ExecContext(ctx,
		`UPDATE jobs SET job = json_set(job, '$.repo.id', ?1, '$.repo.root', ?2), info = json_set(info, '$.repo_id', ?1, '$.repo', ?2)`,
		toID, toRoot); err != nil {
		return err
	}
	if err := d.Ledger.Forget(ctx, from.ID); err != nil {
		return err
	}
	return d.reindex(ctx, toID)
}
