package tools

import (
	"errors"
	"io/fs"
	"slices"
	"sync"

	"mars/indexer/cross"
	"mars/internal/failure"
)

// maxIdleSessions bounds what a Fleet keeps open between calls, however many repos it serves.
const maxIdleSessions = 8

// Fleet runs the tools in any number of repos. It opens a repo's session when a call needs one, and closes
// those that were used longest ago. It is safe for concurrent use.
type Fleet struct {
	options Options
	adjust  func(cross.Repo, *Options)

	mu       sync.Mutex
	sessions []*pooledSession // the most recently used last
}

type pooledSession struct {
	*Session
	repo  cross.Repo
	calls int // that are running
}

// OpenFleet prepares to serve several repos. Each session starts from options, with the repo's Root and RepoID. adjust, if
// it is not nil, then changes whatever else differs between repos.
func OpenFleet(options Options, adjust func(cross.Repo, *Options)) (*Fleet, error) {
	if err := options.checkAllowlist(); err != nil {
		return nil, err
	}
	return &Fleet{options: options.withDefaults(), adjust: adjust}, nil
}

// Close ends every session. No call may be running.
func (f *Fleet) Close() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.sessions {
		err = errors.Join(err, s.Close())
	}
	f.sessions = nil
	return err
}

// session returns a repo's session, which stays open until release is called.
func (f *Fleet) session(repo cross.Repo) (_ *Session, release func(), err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := &pooledSession{repo: repo}
	if i := slices.IndexFunc(f.sessions, func(s *pooledSession) bool { return s.repo == repo }); i >= 0 {
		s = f.sessions[i]
		f.sessions = slices.Delete(f.sessions, i, i+1)
	} else if s.Session, err = f.open(repo); err != nil {
		return nil, nil, err
	}
	s.calls++
	f.sessions = append(f.sessions, s)
	return s.Session, func() {
		if idle := f.release(s); idle != nil {
			_ = idle.Close() // the call that happened to come last is not to blame for it
		}
	}, nil
}

func (f *Fleet) open(repo cross.Repo) (*Session, error) {
	options := f.options
	options.Root, options.RepoID, options.served = repo.Root, repo.ID, repo
	if f.adjust != nil {
		f.adjust(repo, &options)
	}
	session, err := Open(options)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, failure.New(failure.NotFound, "the folder of %s has gone", repo.Name).
			Try("if it moved, run `mars register --moved-from` with its old path")
	}
	return session, err
}

// release ends one call. It returns a session that is now one too many, for the caller to close.
func (f *Fleet) release(s *pooledSession) *Session {
	f.mu.Lock()
	defer f.mu.Unlock()
	s.calls--
	i := slices.IndexFunc(f.sessions, func(s *pooledSession) bool { return s.calls == 0 })
	if len(f.sessions) <= maxIdleSessions || i < 0 {
		return nil
	}
	idle := f.sessions[i]
	f.sessions = slices.Delete(f.sessions, i, i+1)
	return idle.Session
}
