package queue

import (
	"io"

	"mars/coordinator/gitrepo"
	"mars/internal/source"
	"mars/protocol"
)

func (c *core) sources() source.Cache { return source.NewCache(c.Home, c.Config.Worker.MirrorsMB<<20) }

// packSource writes the archive of what a worker lacks for its job.
func (s *fileServer) packSource(job protocol.Job, req protocol.SourceRequest, files *leaseFiles) (packed protocol.Source, err error) {
	packed.Archive = "source"
	err = files.create(packed.Archive, func(w io.Writer) (err error) {
		packed.Commit, err = gitrepo.Pack(s.ctx, s.sources(), job, req.Have, w)
		return err
	})
	return packed, err
}

// deliver brings the commits in a job's bundle into its repo.
func (c *core) deliver(job protocol.Job, work protocol.Work, bundle string) (gitrepo.Delivery, error) {
	return gitrepo.Deliver(c.ctx, c.Home, c.sources(), job, work, bundle)
}
