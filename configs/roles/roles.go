// Package roles reads a repo's role manifest, which is laid key by key over the built-in one.
//
// A manifest is the repo's, so it is not trusted: it can narrow what a role may do and choose
// among the operator's model tiers and agents, and nothing more.
package roles

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/robfig/cron/v3"

	"mars/internal/failure"
	"mars/internal/tickets"
	"mars/internal/tree"
	"mars/protocol"
)

// Where a repo keeps its roles.
const (
	Dir          = ".harness"
	ManifestPath = Dir + "/manifest.yaml"
)

// The roles that a lifecycle relies on. Every manifest has them, since the built-in roles always apply.
const (
	Planner  = "planner"
	Engineer = "engineer"
)

// DispositionTool is in every role's allowlist: without it a job could only fail.
const DispositionTool = "job_disposition_record"

const (
	defaultMaxTurns = 50
	noTickets       = "none"
)

//go:embed builtin
var builtin embed.FS

// Manifest is the roles of one repo.
type Manifest struct {
	Name  string
	Roles map[string]Role
	// Own says that the repo has a manifest.
	Own bool
}

// Role is one role, with every default filled in.
type Role struct {
	Name     string
	Prompt   string // the text
	Tools    []string
	Model    string         // a tier, or empty for the operator's plain model settings
	Agent    string         // one of the operator's agent programs, or empty for mars's own loop
	Trust    protocol.Trust // a ceiling
	MaxTurns int
	Schedule cron.Schedule // nil if it has none
	Then     []string
	// Tickets is the state from which a job with no task takes its ticket, and Duty its task if there is none.
	Tickets string
	Duty    string

	promptFile string
}

// TrustUnder is the trust with which the role runs: the stored one or else the profile's, and no
// more than its manifest allows.
func (r Role) TrustUnder(stored protocol.Trust, profile protocol.Profile) protocol.Trust {
	if trust := cmp.Or(stored, protocol.DefaultTrust(profile)); r.Trust.Admits(trust) {
		return trust
	}
	return r.Trust
}

// Builtin returns the built-in roles, without their prompts.
func Builtin() (Manifest, error) {
	m := Manifest{Roles: map[string]Role{}}
	err := m.parse(builtinFile("manifest.yaml"))
	return m, err
}

// Load reads the roles of a tree.
func Load(ctx context.Context, t tree.Tree) (Manifest, error) {
	m, err := Builtin()
	if err != nil {
		return m, err
	}
	text, err := t.Read(ctx, ManifestPath)
	if m.Own = err == nil; m.Own {
		err = m.parse(text)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = refuseMisnamed(ctx, t)
	}
	for _, name := range m.Names() {
		if err == nil {
			m.Roles[name], err = m.complete(ctx, t, m.Roles[name])
		}
	}
	if err != nil {
		return m, failure.New(failure.Refused, "%w", err)
	}
	return m, nil
}

// refuseMisnamed keeps a manifest under another spelling of its name from being ignored in silence.
func refuseMisnamed(ctx context.Context, t tree.Tree) error {
	found, err := t.Spellings(ctx, ManifestPath)
	if len(found) > 0 && found[0] != ManifestPath {
		return fmt.Errorf("%s must be named %s", found[0], ManifestPath)
	}
	return err
}

// Names lists the roles in order.
func (m Manifest) Names() []string { return slices.Sorted(maps.Keys(m.Roles)) }

// Role finds a role by name.
func (m Manifest) Role(name string) (Role, error) {
	role, ok := m.Roles[name]
	if !ok {
		return role, failure.New(failure.NotFound, "unknown role %q", name).
			Try("use one of %s, or add it to %s (and commit that, for a served job)", strings.Join(m.Names(), ", "), ManifestPath)
	}
	return role, nil
}

// complete fills in a role's defaults, reads its prompt and checks what it refers to.
func (m Manifest) complete(ctx context.Context, t tree.Tree, r Role) (Role, error) {
	for _, next := range r.Then {
		if _, ok := m.Roles[next]; !ok {
			return r, fmt.Errorf("%s: roles.%s.then: unknown role %q", ManifestPath, r.Name, next)
		}
	}
	if r.Tools == nil {
		r.Tools = readOnlyTools()
	}
	if !slices.Contains(r.Tools, DispositionTool) {
		r.Tools = append(r.Tools, DispositionTool)
	}
	if r.Tickets == "" && r.Duty == "" && (slices.Contains(r.Tools, "file_write") || slices.Contains(r.Tools, "file_edit")) {
		r.Tickets = tickets.Backlog
	} else if r.Tickets == noTickets {
		r.Tickets = ""
	}
	var err error
	if r.Prompt, err = t.Read(ctx, path.Join(Dir, r.promptFile)); errors.Is(err, fs.ErrNotExist) {
		if r.Prompt = builtinFile(r.promptFile); r.Prompt != "" {
			err = nil
		}
	}
	if err != nil {
		return r, fmt.Errorf("%s: roles.%s.prompt: %w", ManifestPath, r.Name, err)
	}
	return r, nil
}

// readOnlyTools is the allowlist of a role that names none: the built-in reviewer's.
func readOnlyTools() []string {
	m, _ := Builtin() // Load has just parsed it
	return m.Roles["reviewer"].Tools
}

// builtinFile returns the built-in file with this path under .harness, or nothing.
func builtinFile(name string) string {
	data, _ := builtin.ReadFile(path.Join("builtin", name))
	return string(data)
}
