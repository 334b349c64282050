package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"mars/configs"
	"mars/indexer"
	"mars/indexer/cross"
	"mars/internal/home"
	"mars/internal/repo"
	"mars/protocol"
	"mars/tools/sandbox"
)

// Options describe one caller.
type Options struct {
	Gates
	// Root is the real path of the tree that the tools work in.
	Root string
	// Role labels what the caller records.
	Role string
	// MaxOutputBytes bounds the text of each call; DefaultMaxOutputBytes if zero.
	MaxOutputBytes int

	Home   home.Home
	Config *configs.Config
	// Sandbox replaces the one that Config gives, as a job does to add its repo's mounts.
	Sandbox *sandbox.Sandbox
	// Watch says that the session is long-lived, so that watching the tree pays.
	Watch bool
	// IndexProgress, if set, hears how far a refresh of the graph is.
	IndexProgress func(indexer.Progress)

	// Program is the mars binary, and Repo the path under which this host keeps the
	// repo's history. mars_cli's reading subcommands need both; a remote worker has no Repo.
	Program, Repo string
	// RepoID names the repo whose recording chooses tests. By default it is that of Root, which a job's clone must override.
	RepoID string
	// RecordCheck receives each check that the caller runs.
	RecordCheck func(context.Context, protocol.Check) error
	// Audit, if set, hears of each call of a tool that is not read-only. A job has its trace instead.
	Audit func(context.Context, Call)
	// BeforePush, if set, must succeed before git_push sends anything: a job that has pushed is never retried.
	BeforePush func(context.Context) error
	// Base, if set, is the commit from which run_tests counts the change. WholeSuite has it run every test instead, for a
	// caller that is to do without the graph.
	Base       string
	WholeSuite bool
	// Roles, if set, are the names that a disposition may suggest.
	Roles []string

	// served is set where the repo is one of a Fleet's. The graph's answers then carry its name.
	served cross.Repo
}

func (o Options) checkAllowlist() error {
	for _, name := range o.Allowlist {
		if _, err := Lookup(name); err != nil {
			return fmt.Errorf("the allowlist names an %w", err)
		}
	}
	return nil
}

func (o Options) withDefaults() Options {
	o.MaxOutputBytes = cmp.Or(o.MaxOutputBytes, DefaultMaxOutputBytes)
	return o
}

// Session is one caller's use of the tools. It is safe for concurrent calls.
type Session struct {
	Options
	files      *os.Root
	homeInRepo string            // where the mars home is under Root, if it is
	authored   sync.Map          // the stamps of the files that the caller wrote, which hold no secret from it
	spared     map[string]string // the stamps of a person's uncommitted files, by path
	writing    sync.Mutex        // makes a file tool's check, read and write one step

	mu          sync.Mutex
	counters    protocol.Counters
	disposition *protocol.Disposition
	resources   map[string]*resource
}

// Open starts a session. It opens no graph and starts no process until a tool needs one.
func Open(o Options) (*Session, error) {
	if err := o.checkAllowlist(); err != nil {
		return nil, err
	}
	o = o.withDefaults()
	box := sandbox.New(o.Home, o.Config.Sandbox, repo.ID(o.Root), o.Root)
	if o.Sandbox != nil {
		box = *o.Sandbox
	}
	files, err := os.OpenRoot(o.Root)
	if err != nil {
		return nil, fmt.Errorf("open the repo: %w", err)
	}
	s := &Session{Options: o, files: files, counters: protocol.Counters{}, resources: map[string]*resource{}}
	s.Sandbox, box.Own, box.Job = &box, s.wrote, sandbox.NewJob()
	if dir, err := repo.RealPath(o.Home.Dir); err == nil {
		if name, err := filepath.Rel(o.Root, dir); err == nil && filepath.IsLocal(name) {
			s.homeInRepo = name
		}
	}
	return s, nil
}

// Close ends whatever the tools opened. No call may be running.
func (s *Session) Close() error {
	err := s.files.Close()
	for _, name := range slices.Sorted(maps.Keys(s.resources)) {
		if value := s.resources[name].value; value != nil {
			err = errors.Join(err, value.Close())
		}
	}
	return errors.Join(err, s.Sandbox.Job.Close())
}

// Counters returns the totals of the calls so far.
func (s *Session) Counters() protocol.Counters {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.counters)
}

// Disposition returns what the caller has recorded, or nil.
func (s *Session) Disposition() *protocol.Disposition {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.disposition
}

// runner runs processes as the profile says. Only the host profile runs them unconfined.
func (s *Session) runner() sandbox.Starter {
	if s.Profile == protocol.ProfileHost {
		return sandbox.Host{Root: s.Root}
	}
	return *s.Sandbox
}

type resource struct {
	opening sync.Mutex
	value   io.Closer
}

// shared returns the session's one resource of this name, such as its graph. The
// first call to need it opens it, while other tools go on; Close closes it.
func shared[T io.Closer](s *Session, name string, open func() (T, error)) (T, error) {
	s.mu.Lock()
	r := s.resources[name]
	if r == nil {
		r = &resource{}
		s.resources[name] = r
	}
	s.mu.Unlock()

	r.opening.Lock()
	defer r.opening.Unlock()
	if value, ok := r.value.(T); ok {
		return value, nil
	}
	value, err := open()
	if err == nil {
		r.value = value
	}
	return value, err
}
