package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mars/internal/home"
	"mars/internal/sqlite"
	"mars/protocol"
)

// CloseAbandoned fails the jobs of private fleets whose process has gone, and pauses their
// workflows. Both would otherwise be listed as running for ever.
func (d *Databases) CloseAbandoned(ctx context.Context) error {
	owners, err := sqlite.Rows(ctx, d.Ledger.db, func(row *sql.Rows, owner *string) error { return row.Scan(owner) },
		`SELECT owner FROM jobs WHERE owner != '' AND finished_at IS NULL
		 UNION SELECT owner FROM workflows WHERE state = 'running' AND owner != ''`)
	if err != nil || len(owners) == 0 {
		return err
	}
	alive, err := home.Sweep(d.Home.Work())
	for _, owner := range owners {
		if !slices.Contains(alive, owner) {
			jobs, listErr := d.Ledger.jobs(ctx, `owner = ? AND finished_at IS NULL`, owner)
			err = errors.Join(err, listErr, d.Abandon(ctx, jobs, "the command that ran it was killed"), d.Ledger.pauseWorkflows(ctx, owner))
		}
	}
	return err
}

// Abandon marks as failed those of these jobs that are still unfinished, for nothing will finish them. Each keeps the cost
// of its attempts, and its error names a bundle with the commits of its last checkpoint.
func (d *Databases) Abandon(ctx context.Context, jobs []protocol.JobInfo, reason string) error {
	for i := range jobs {
		job := &jobs[i]
		job.State, job.FinishedAt, job.Error = protocol.StateFailed, new(time.Now().UTC()), reason
		if !job.Kind.Descriptor().NeedsModel {
			continue
		}
		_, err := Read(ctx, d, job.RepoID, func(s *Store) (struct{}, error) { return struct{}{}, d.keepCheckpoint(ctx, s, job) })
		if err != nil { // one repo's database must not keep the others' jobs listed as running
			job.Error += fmt.Sprintf("; its last checkpoint, if any, is in %s: %v", d.Home.Checkpoint(job.ID), err)
		}
	}
	return sqlite.Write(ctx, d.Ledger.db, func(tx *sql.Tx) error {
		const update = `UPDATE jobs SET state = ?, finished_at = ?, info = ? WHERE id = ? AND run = ? AND finished_at IS NULL`
		for _, job := range jobs {
			if _, err := tx.ExecContext(ctx, update, job.State, sqlite.Time(job.FinishedAt), sqlite.JSON(&job), job.ID, job.Run); err != nil {
				return err
			}
		}
		return nil
	})
}

// keepCheckpoint moves an abandoned job's bundle to where it is never pruned, and deletes its conversation, which no job can
// continue. It can be repeated, also by two processes at once.
func (d *Databases) keepCheckpoint(ctx context.Context, s *Store, job *protocol.JobInfo) error {
	spent, spentErr := s.Spent(ctx, protocol.Job{ID: job.ID, Run: job.Run}, "")
	saved, err := s.Checkpoint(ctx, job.ID)
	if err := errors.Join(spentErr, err); err != nil {
		return err
	}
	job.CostUSD = spent.CostUSD()
	kept := d.Home.Undelivered(job.ID, job.Run)
	if saved != nil && saved.Run == job.Run && saved.HasWork() {
		if err := home.MkdirAll(filepath.Dir(kept)); err != nil {
			return err
		}
		if err := os.Rename(d.Home.Checkpoint(job.ID, saved.Work.Bundle), kept); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	if _, err := os.Stat(kept); err == nil {
		job.Error += fmt.Sprintf("; `git fetch %s` gets the commits and edits of its last checkpoint", kept)
	}
	_, err = s.db.ExecContext(ctx, `DELETE FROM checkpoints WHERE job_id = ? AND lease != ''`, job.ID)
	return err
}
