// Package gitrepo is the coordinator's side of a job's git work. It packs a job's source for a worker on another host,
// and writes the commits that come back into the user's repo.
package gitrepo

import (
	"context"
	"errors"
	"io"

	"mars/internal/source"
	"mars/protocol"
)

// Pack writes the archive of a job's source, without the files that the worker has, and returns the job's commit.
func Pack(ctx context.Context, cache source.Cache, job protocol.Job, have []string, w io.Writer) (commit string, err error) {
	mirror, err := cache.Open(ctx, job.Repo.ID)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, mirror.Close()) }()
	src, err := mirror.Read(ctx, job.Repo.Root, job.Commit)
	if err != nil {
		return "", err
	}
	return src.Commit(), src.WriteArchive(w, have)
}
