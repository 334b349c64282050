package queue

import (
	"cmp"
	"io"
	"slices"

	"mars/internal/git"
	"mars/protocol"
)

// maxHaves bounds how many of a worker's commits are looked at.
const maxHaves = 64

// packSource writes a bundle of the commits that a worker lacks for its job.
func (s *fileServer) packSource(job protocol.Job, req protocol.SourceRequest, files *leaseFiles) (source protocol.Source, err error) {
	root := job.Repo.Root
	if source.Commit, err = git.Commit(s.ctx, root, cmp.Or(job.Commit, "HEAD")); err != nil {
		return source, err
	}
	if slices.Contains(req.Have, source.Commit) {
		return source, nil
	}
	if source.Shallow, err = git.Shallow(s.ctx, root); err != nil {
		return source, err
	}
	source.Bundle = "source"
	return source, files.create(source.Bundle, func(w io.Writer) error {
		return git.WriteBundle(s.ctx, root, w, []string{source.Commit}, req.Have[:min(len(req.Have), maxHaves)])
	})
}
