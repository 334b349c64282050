package queue

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"mars/internal/bus"
	"mars/internal/git"
	"mars/protocol"
)

const (
	// sourceWait is less than a worker waits for an answer. A large bundle takes several asks.
	sourceWait = 3 * time.Second
	maxHaves   = 64
)

// shipment is the bundle that is made for one lease.
type shipment struct {
	done chan struct{}
	protocol.Source
	err error
}

// shipSource puts the commits that a worker lacks for its job into the object store.
func (c *Queue) shipSource(req protocol.SourceRequest) (protocol.Source, error) {
	c.mu.Lock()
	e := c.leased(req.Lease)
	if e == nil {
		c.mu.Unlock()
		return protocol.Source{}, errLeaseLost
	}
	s, job := e.lease.source, e.Job
	if s == nil {
		s = &shipment{done: make(chan struct{})}
		e.lease.source = s
		go func() {
			defer close(s.done)
			s.Source, s.err = c.bundle(job, req)
		}()
	}
	c.mu.Unlock()
	select {
	case <-s.done:
	case <-time.After(sourceWait):
		return protocol.Source{}, errors.New("the source is being packed")
	}
	if s.err != nil && c.Err() == nil {
		return protocol.Source{}, &bus.Refusal{Reason: s.err.Error()}
	}
	return s.Source, s.err
}

func (c *Queue) bundle(job protocol.Job, req protocol.SourceRequest) (source protocol.Source, err error) {
	root := job.Repo.Root
	if source.Commit, err = git.Commit(c.ctx, root, cmp.Or(job.Commit, "HEAD")); err != nil {
		return source, err
	}
	if slices.Contains(req.Have, source.Commit) {
		return source, nil
	}
	if source.Shallow, err = git.Shallow(c.ctx, root); err != nil {
		return source, err
	}
	source.Bundle = req.Lease.ObjectName("source")
	return source, c.Conn.Upload(c.ctx, protocol.SourceBucket, source.Bundle, c.scratch.Dir, func(w io.Writer) error {
		return git.WriteBundle(c.ctx, root, w, []string{source.Commit}, req.Have[:min(len(req.Have), maxHaves)])
	})
}
