package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"mars/internal/plain"
	"mars/tools/sandbox"
)

const (
	// maxServers bounds a session's servers, each of which has the sandbox's limits to itself.
	maxServers = 4
	// serverGrace is how long a server is given to fail at once, so that the caller hears of it.
	serverGrace = time.Second
)

// shellServers are the commands that shell_exec keeps running, by name. They end with the session.
type shellServers struct {
	mu     sync.Mutex
	byName map[string]*shellServer
}

// shellServer is one such command, with the end of its output.
type shellServer struct {
	process *sandbox.Process
	mu      sync.Mutex
	output  plain.Tail
}

func (s *shellServer) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.Write(p)
}

// Close implements io.Closer.
func (all *shellServers) Close() error {
	for _, server := range all.byName {
		server.process.Stop()
	}
	return nil
}

// lockServers returns the session's servers, which the caller must unlock.
func (s *Session) lockServers() *shellServers {
	all, _ := shared(s, "shell servers", func() (*shellServers, error) { return &shellServers{byName: map[string]*shellServer{}}, nil })
	all.mu.Lock()
	return all
}

func (all *shellServers) names() string {
	return strings.Join(slices.Sorted(maps.Keys(all.byName)), ", ")
}

// startServer starts a server, in place of any of that name.
func (s *Session) startServer(ctx context.Context, name string, argv []string) (r processResult, err error) {
	all := s.lockServers()
	defer all.mu.Unlock()
	if old := all.byName[name]; old != nil {
		old.process.Stop()
		delete(all.byName, name)
	}
	if len(all.byName) == maxServers {
		return r, badArgument("server", "would be one too many: stop one of %s", all.names())
	}
	server := &shellServer{output: plain.Tail{Limit: s.MaxOutputBytes / 2}}
	if server.process, err = s.runner().Serve(ctx, sandbox.Command{Argv: argv, Output: server}); err != nil {
		return r, err
	}
	all.byName[name] = server
	select {
	case <-server.process.Done():
	case <-time.After(serverGrace):
	case <-ctx.Done():
	}
	return all.report(name)
}

// askServer returns a server's latest output, and stops it if asked to.
func (s *Session) askServer(name string, stop bool) (processResult, error) {
	all := s.lockServers()
	defer all.mu.Unlock()
	server := all.byName[name]
	if server == nil {
		return processResult{}, badArgument("server", "names none of the running servers [%s]", all.names())
	}
	if stop {
		server.process.Stop()
	}
	return all.report(name)
}

// report says how a server stands, and forgets one that has ended.
func (all *shellServers) report(name string) (r processResult, err error) {
	server, state := all.byName[name], "is running"
	select {
	case <-server.process.Done():
		delete(all.byName, name)
		var outcome sandbox.Outcome
		if outcome, err = server.process.Wait(); outcome.Stopped {
			state = "was stopped"
		} else {
			state, r.Code, r.Notes = "has ended", outcome.ExitCode, outcome.Notes
		}
	default:
	}
	server.mu.Lock()
	defer server.mu.Unlock()
	r.Output, r.Notes = server.output.String(), append(r.Notes, fmt.Sprintf("the server %s %s", name, state))
	return r, err
}
