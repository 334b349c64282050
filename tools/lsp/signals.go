package lsp

import (
	"context"
	"encoding/json"
	"strings"
	"time"
)

// signals is what a server has said of its own accord. The client's mutex guards it.
type signals struct {
	working   map[string]task // progress under way, by token
	finished  map[string]int  // how often progress has ended, by title
	lastStir  time.Time       // the last sign of work that is, or may soon be, under way
	published map[string]publication
	status    serverStatus
	// loggedReady and loggedFault are what the server's readyLog and faultLog have matched.
	loggedReady bool
	loggedFault string
	// complaint is the last warning or error that the server wanted a user to see.
	complaint string
	// relapses counts the times that the server was ready, and then was not.
	relapses int
}

type task struct {
	Kind    string `json:"kind"`
	Title   string `json:"title"`
	Message string `json:"message"`
}

// serverStatus is rust-analyzer's signal.
type serverStatus struct {
	Health    string `json:"health"`
	Quiescent bool   `json:"quiescent"`
	Message   string `json:"message"`
}

// publication is the last set of diagnostics that a server pushed for a file.
type publication struct {
	URI         string           `json:"uri"`
	Version     int              `json:"version"` // 0 from servers that do not say
	Diagnostics []wireDiagnostic `json:"diagnostics"`
	count       int
}

// notice holds the fields of every notification that signals follow.
type notice struct {
	serverStatus
	publication
	Type  int             `json:"type"`
	Token json.RawMessage `json:"token"`
	Value task            `json:"value"`
}

func (s *signals) record(from *server, method string, n notice) {
	const warning = 2
	switch method {
	case "window/workDoneProgress/create":
		s.lastStir = time.Now()
	case "$/progress":
		s.progress(string(n.Token), n.Value)
	case "experimental/serverStatus":
		s.status = n.serverStatus
	case "textDocument/publishDiagnostics":
		n.count = s.published[uriPath(n.URI)].count + 1
		s.published[uriPath(n.URI)] = n.publication
	case "window/logMessage":
		s.loggedReady = s.loggedReady || from.readyLog != nil && from.readyLog.MatchString(n.Message)
		if from.faultLog != nil && from.faultLog.MatchString(n.Message) {
			s.loggedFault = n.Message
		}
	case "window/showMessage":
		if n.Type <= warning {
			s.complaint = n.Message
		}
	}
}

func (s *signals) progress(token string, t task) {
	s.lastStir = time.Now()
	if begun, ok := s.working[token]; ok && t.Kind == "end" {
		s.finished[begun.Title]++
		delete(s.working, token)
	} else if t.Kind == "begin" {
		s.working[token] = t
	}
}

// doing finds progress under way by the start of its title.
func (s *signals) doing(title string) (task, bool) {
	for _, t := range s.working {
		if strings.HasPrefix(t.Title, title) {
			return t, true
		}
	}
	return task{}, false
}

// done reports whether progress of this title has ended, and not begun again.
func (s *signals) done(title string) bool {
	_, again := s.doing(title)
	return s.finished[title] > 0 && !again
}

// drained is the readiness of a server whose every task is part of its index.
func drained(_ project, s *signals) bool { return len(s.working) == 0 }

// loggedDoubt is the doubt of a server that only logs its trouble with the build settings.
func loggedDoubt(_ context.Context, q *inquiry) (string, error) {
	return observe(q.client, func(s *signals) string { return s.loggedFault }), nil
}

// ready needs the client's mutex.
func (c *client) ready(s *signals) bool {
	if c.server.ready != nil {
		return c.server.ready(c.project, s)
	}
	return drained(c.project, s) && time.Since(s.lastStir) >= quietPeriod
}

// update changes the signals and wakes whoever waits on them.
func (c *client) update(change func(*signals)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wasReady := c.ready(&c.signals)
	change(&c.signals)
	if wasReady && !c.ready(&c.signals) {
		c.signals.relapses++
	}
	close(c.changed)
	c.changed = make(chan struct{})
}

// observe reads the signals.
func observe[T any](c *client, read func(*signals) T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return read(&c.signals)
}

// await returns when the signals meet a condition.
func (c *client) await(ctx context.Context, met func(*signals) bool) error {
	for {
		c.mu.Lock()
		var quiet <-chan time.Time
		if left := quietPeriod - time.Since(c.signals.lastStir); left > 0 {
			quiet = time.After(left)
		}
		done, changed := met(&c.signals), c.changed
		c.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-quiet:
		case <-c.conn.DisconnectNotify():
			return errExited
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
