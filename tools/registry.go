// Package tools is the one registry of what an agent, the command line and an
// MCP client can do in a repo.
//
// A tool is one file that calls register from init. Every call goes through
// Session.Call, which applies the three gates (execution profile, trust,
// allowlist), checks the arguments, sets a timeout, cuts the output and feeds
// the counters, so a handler does none of that. Where several repos are served,
// Served.Call first picks the session by the call's repo argument.
package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"
)

//go:generate go test -run TestReferenceIsCurrent . -update

// Result is what a handler returns: a struct, whose JSON is the call's
// `result`. One that also has a method ExitCode() int sets the call's exit code.
type Result interface {
	// Text is what a model reads.
	Text() string
}

// Access is a tool's trust policy: what it can do decides who may call it.
type Access string

const (
	// ReadOnly tools leave the repo as it is.
	ReadOnly Access = "read-only"
	// Mutating tools change the repo, or run a command of the caller's choosing.
	Mutating Access = "mutating"
	// Publishing tools change something beyond the repo.
	Publishing Access = "publishing"
)

// Tool describes a tool.
type Tool struct {
	Name        string
	Description string
	Access      Access
	// Timeout bounds one call; a minute by default.
	Timeout time.Duration

	args reflect.Type
	run  func(ctx context.Context, s *Session, args json.RawMessage) (Result, error)
	// across, if set, answers for several repos at once, and acrossArgs are its arguments.
	acrossArgs reflect.Type
	across     func(ctx context.Context, s *Served, args json.RawMessage) (Result, error)
}

var registry = map[string]*Tool{}

// register adds a tool. A is a struct of string, int, bool and []string fields, or of slices
// of such structs. From their tags come both the schema and the checks:
//
//	Limit int `json:"limit" help:"Most results." default:"20" min:"1" max:"2000"`
//	Query string `json:"query" help:"..." required:"true" enum:"a,b"`
//
// A required string may not be blank unless it is tagged blank:"ok". A *string tells blank from
// absent. Tags are read on use, so that registering costs nothing at start-up.
func register[A any, R Result](t Tool, handler func(context.Context, *Session, A) (R, error)) {
	if registry[t.Name] != nil || t.Access == "" {
		panic("a tool needs a name of its own and an Access: " + t.Name)
	}
	t.Timeout = cmp.Or(t.Timeout, time.Minute)
	t.args, t.run = reflect.TypeFor[A](), decoding(handler)
	registry[t.Name] = &t
}

// registerAcross gives a registered tool a second handler, which runs when its repo argument is *.
func registerAcross[A any, R Result](name string, handler func(context.Context, *Served, A) (R, error)) {
	registry[name].acrossArgs, registry[name].across = reflect.TypeFor[A](), decoding(handler)
}

// decoding makes a handler take its arguments as JSON.
func decoding[C Caller, A any, R Result](
	handler func(context.Context, C, A) (R, error),
) func(context.Context, C, json.RawMessage) (Result, error) {
	return func(ctx context.Context, caller C, raw json.RawMessage) (Result, error) {
		var args A
		if err := decodeArgs(raw, &args); err != nil {
			return nil, err
		}
		return handler(ctx, caller, args)
	}
}

// All returns every tool, by name.
func All() []*Tool {
	return slices.SortedFunc(maps.Values(registry), func(a, b *Tool) int { return cmp.Compare(a.Name, b.Name) })
}

// Definition is a tool in the form of OpenAI's function calling.
type Definition struct {
	Type     string   `json:"type"`
	Function Function `json:"function"`
}

// Function is the body of a Definition.
type Function struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Parameters  Schema `json:"parameters"`
}

// Definition describes the tool to a model.
func (t *Tool) Definition() Definition {
	return Definition{"function", Function{t.Name, t.Description, t.Schema()}}
}
