package lsp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"mars/internal/failure"
)

// Installation says whether one server can be used.
type Installation struct {
	Language   string     `json:"language"`
	Server     string     `json:"server"`
	Installed  bool       `json:"installed"`
	Path       string     `json:"path,omitempty"`
	Confidence Confidence `json:"confidence"` // of its best answers
	// Install says how to get a missing server, and Problem why an installed one will not be started.
	Install string `json:"install,omitempty"`
	Problem string `json:"problem,omitempty"`
}

func (i Installation) String() string {
	name := i.Server
	if i.Confidence != High {
		name += fmt.Sprintf(" (%s)", i.Confidence)
	}
	switch {
	case !i.Installed:
		return fmt.Sprintf("%s: %s is not installed; %s", i.Language, name, i.Install)
	case i.Problem != "":
		return fmt.Sprintf("%s: %s at %s; %s", i.Language, name, i.Path, i.Problem)
	}
	return fmt.Sprintf("%s: %s at %s", i.Language, name, i.Path)
}

// Survey lists every server, installed or not. It starts none.
func Survey(ctx context.Context, o Options) []Installation {
	var list []Installation
	for _, s := range catalog(o.Settings.Servers) {
		i := Installation{Language: s.language, Server: s.name, Confidence: cmp.Or(s.maturity, High)}
		i.Path = o.find(ctx, s.command[0], s.probe...)
		if i.Installed = i.Path != ""; !i.Installed {
			i.Install = s.install
		} else if err := o.admit(s); err != nil {
			i.Problem = failure.Line(err)
		}
		list = append(list, i)
	}
	return list
}

// Instance is a server that has been started.
type Instance struct {
	Root  string `json:"root"`
	State string `json:"state"` // starting, indexing, ready or exited
	Trust
}

// Status is a pool's servers at one moment.
type Status struct {
	// Trust is the weakest of the Running servers'.
	Trust
	Results []Installation `json:"results"`
	Running []Instance     `json:"running"`
}

// Status describes the pool without waiting for any server.
func (p *Pool) Status(ctx context.Context) Status {
	var clients []*client
	p.mu.Lock()
	for _, s := range p.slots {
		if s.client != nil {
			clients = append(clients, s.client)
		}
	}
	p.mu.Unlock()
	status := Status{Results: Survey(ctx, p.options), Running: instances(clients)}
	var parts []Trust
	for _, instance := range status.Running {
		parts = append(parts, instance.Trust)
	}
	status.Trust = weakest(parts)
	return status
}

func instances(clients []*client) []Instance {
	list := make([]Instance, len(clients))
	for i, c := range clients {
		list[i] = Instance{c.dir, c.state(), c.trust()}
		if list[i].State != "ready" {
			list[i].notIndexed(c.server.name + " is " + strings.Replace(list[i].State, "exited", "not running", 1))
		}
	}
	slices.SortFunc(list, func(a, b Instance) int {
		return cmp.Or(strings.Compare(a.Server, b.Server), strings.Compare(a.Root, b.Root))
	})
	return list
}

func (c *client) state() string {
	switch {
	case !c.alive():
		return "exited"
	case !c.started():
		return "starting"
	case !c.indexed.Load() || !observe(c, c.ready):
		return "indexing"
	}
	return "ready"
}
