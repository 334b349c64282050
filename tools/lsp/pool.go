package lsp

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"mars/configs"
	"mars/internal/failure"
)

// Options describe one tree, and how its servers may run.
type Options struct {
	// Root is the tree's real path.
	Root     string
	Settings configs.LSP
	// StateDir is a cache folder, shared by all trees, for what servers would write into a repo.
	StateDir string
	// Trusted lets servers run the repo's build scripts on the host.
	Trusted bool
	// Confine, if set, starts every server. With neither it nor Trusted, only servers
	// that can be kept from running the repo's code are started.
	Confine Confiner
}

// Pool holds the servers of one tree, one per project. It is safe for concurrent use:
// questions to one server take turns, and those to different servers do not.
type Pool struct {
	options Options
	servers []*server

	mu       sync.Mutex
	programs map[*server]string
	slots    map[slotKey]*slot
	freed    chan struct{} // closed, and replaced, when a slot is released
	closed   bool
}

// slot is a place for one project's server. The pool's mutex guards it.
type slot struct {
	project project
	client  *client // nil until it has been started
	held    bool
	used    time.Time
	idle    *time.Timer
}

// NewPool starts no server: the first question does.
func NewPool(o Options) *Pool {
	o.sweepState()
	return &Pool{
		options: o, servers: catalog(o.Settings.Servers),
		programs: map[*server]string{}, slots: map[slotKey]*slot{}, freed: make(chan struct{}),
	}
}

// program finds a server's program. Only a success is remembered, so that an install takes effect.
func (p *Pool) program(ctx context.Context, s *server) string {
	p.mu.Lock()
	program := p.programs[s]
	p.mu.Unlock()
	if program == "" {
		program = p.options.find(ctx, s.command[0], s.probe...)
		p.mu.Lock()
		p.programs[s] = program
		p.mu.Unlock()
	}
	return program
}

// serverFor picks the first server for a file that is installed and may run here.
func (p *Pool) serverFor(ctx context.Context, file string) (*server, error) {
	var missing *server
	for _, s := range p.servers {
		switch {
		case !s.handles(file):
		case p.program(ctx, s) != "":
			return s, p.options.admit(s)
		case missing == nil:
			missing = s
		}
	}
	if missing == nil {
		return nil, failure.New(failure.NotFound, "no language server reads %s", file).
			Try("name one for it under lsp.servers in the configuration, or use the graph tools")
	}
	return nil, failure.New(failure.NotFound, "%s, the language server for %s, is not installed", missing.name, missing.language).
		Try("%s", missing.install)
}

func (p *Pool) projectOf(ctx context.Context, file string) (project, error) {
	s, err := p.serverFor(ctx, file)
	if err != nil {
		return project{}, err
	}
	return findProject(p.options.Root, s, path.Dir(file)), nil
}

// acquire waits for a project's slot. At the cap it takes the place of the longest unused server.
func (p *Pool) acquire(ctx context.Context, pr project) (*slot, error) {
	for {
		p.mu.Lock()
		s, evicted := p.claim(pr)
		freed := p.freed
		p.mu.Unlock()
		stopAll(evicted)
		if s != nil {
			return s, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *Pool) claim(pr project) (claimed *slot, evicted *client) {
	s := p.slots[pr.key()]
	if s == nil {
		if len(p.slots) >= p.options.Settings.MaxServers {
			free := slices.DeleteFunc(slices.Collect(maps.Values(p.slots)), func(s *slot) bool { return s.held })
			if len(free) == 0 {
				return nil, nil
			}
			evicted = p.drop(slices.MinFunc(free, func(a, b *slot) int { return a.used.Compare(b.used) }))
		}
		s = &slot{}
		s.idle = time.AfterFunc(p.options.Settings.IdleTimeout, func() { p.expire(s) })
		p.slots[pr.key()] = s
	}
	if s.held {
		return nil, nil
	}
	s.project, s.held = pr, true
	return s, evicted
}

func (p *Pool) release(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.held, s.used = false, time.Now()
	if s.client == nil {
		p.drop(s)
	} else {
		s.idle.Reset(p.options.Settings.IdleTimeout)
	}
	close(p.freed)
	p.freed = make(chan struct{})
}

// drop empties a slot, and removes it unless it is held. The caller stops the client, once it has let go of the mutex.
func (p *Pool) drop(s *slot) *client {
	c := s.client
	s.client = nil
	if !s.held && p.slots[s.project.key()] == s {
		s.idle.Stop()
		delete(p.slots, s.project.key())
	}
	return c
}

func (p *Pool) expire(s *slot) {
	var c *client
	p.mu.Lock()
	if !s.held && time.Since(s.used) >= p.options.Settings.IdleTimeout {
		c = p.drop(s)
	}
	p.mu.Unlock()
	stopAll(c)
}

// current gives a held slot's server, alive and told of every change on disk.
func (p *Pool) current(ctx context.Context, s *slot) (*client, error) {
	p.mu.Lock()
	c := s.client
	p.mu.Unlock()
	var before snapshot
	if c != nil {
		before = c.disk
	}
	disk, err := scan(ctx, p.options.Root, s.project, before)
	if err != nil {
		return nil, err
	}
	if c != nil && c.alive() && c.follow(disk) == nil {
		return c, nil
	}
	stopAll(c)
	l, err := p.options.launch(ctx, s.project, p.program(ctx, s.project.server))
	if err != nil {
		return nil, err
	}
	if c, err = connect(l, disk); err != nil {
		return nil, err
	}
	p.mu.Lock()
	s.client = c
	closed := p.closed
	p.mu.Unlock()
	if closed {
		c.stop()
		return nil, errors.New("the language servers have been shut down")
	}
	return c, nil
}

// Reset stops the servers whose project holds a path or lies under it, busy or not,
// and says which they were. The next question starts a new one.
func (p *Pool) Reset(name string) []Instance {
	var clients []*client
	p.mu.Lock()
	for _, s := range p.slots {
		if s.client != nil && (under(s.project.dir, name) || under(name, s.project.dir)) {
			clients = append(clients, p.drop(s))
		}
	}
	clear(p.programs)
	p.mu.Unlock()
	stopAll(clients...)
	return instances(clients)
}

// Close stops every server, and returns when they are gone.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.Reset(".")
	return nil
}

func stopAll(clients ...*client) {
	for _, c := range clients {
		if c != nil {
			c.stop()
		}
	}
}
