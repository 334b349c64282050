package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"mars/indexer/cross"
	"mars/internal/failure"
)

const (
	repoArgument = "repo"
	// EveryRepo, as a tool's repo argument, asks all the served repos.
	EveryRepo = "*"
	// maxNamedRepos is how many names a schema or an error lists.
	maxNamedRepos = 30
)

// Caller is the registry as one caller sees it: a Session in one repo, or a Served set of repos.
type Caller interface {
	// Admitted returns the tools that the gates admit, and Check says why another is refused.
	Admitted() []*Tool
	Check(t *Tool) error
	// Schema describes the arguments that a tool takes from this caller.
	Schema(t *Tool) Schema
	Call(ctx context.Context, name string, args json.RawMessage) (Call, error)
}

// Schema implements Caller.
func (s *Session) Schema(t *Tool) Schema { return t.Schema() }

// Served is the tools over a set of repos. No answer or error shows anything of a repo outside the set.
type Served struct {
	Gates
	fleet *Fleet
	repos cross.Repos
}

// Serving returns the tools over some repos. It opens nothing, so a server can call it for each request,
// with the repos that the request may see.
func (f *Fleet) Serving(repos []cross.Repo) *Served {
	return &Served{Gates: f.options.Gates, fleet: f, repos: cross.Distinct(repos)}
}

// Schema implements Caller. It offers the repo argument only if several repos are served.
func (s *Served) Schema(t *Tool) Schema {
	if len(s.repos) < 2 {
		return t.Schema()
	}
	if t.across == nil {
		schema := t.Schema()
		schema.Properties[repoArgument] = Property{Type: "string", Description: "The repo to work in: " + namesOf(s.repos) + "."}
		schema.Required = append(schema.Required, repoArgument)
		return schema
	}
	schema := schemaOf(t.acrossArgs)
	schema.Properties[repoArgument] = Property{
		Type: "string", Default: json.RawMessage(`"` + EveryRepo + `"`),
		Description: "* to ask all repos, with the uses between them, or one alone: " + namesOf(s.repos) + ".",
	}
	return schema
}

func namesOf(repos cross.Repos) string {
	var names []string
	for _, r := range repos[:min(len(repos), maxNamedRepos)] {
		names = append(names, r.Name)
	}
	if more := len(repos) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("or one of %d more, which code_map and code_search name", more))
	}
	return strings.Join(names, ", ")
}

// Call implements Caller. It runs a tool in the repo that the repo argument names, or across all of them.
func (s *Served) Call(ctx context.Context, name string, args json.RawMessage) (Call, error) {
	start := time.Now()
	answer := func(result Result, err error) (Call, error) {
		return finishCall(name, result, err, s.fleet.options.MaxOutputBytes, start), err
	}
	t, err := Lookup(name)
	if err == nil {
		err = s.Check(t)
	}
	if err != nil {
		return answer(nil, err)
	}
	named, args, err := takeRepoArgument(args)
	if err != nil {
		return answer(nil, err)
	}
	if t.across != nil && len(s.repos) > 0 && (named == "" || named == EveryRepo) {
		return answer(t.guarded(ctx, func(ctx context.Context) (Result, error) { return t.across(ctx, s, args) }))
	}
	repo, err := s.choose(repoArgument, named)
	if err != nil {
		return answer(nil, err)
	}
	session, release, err := s.fleet.session(repo)
	if err != nil {
		return answer(nil, err)
	}
	defer release()
	return session.Call(ctx, name, args)
}

// choose returns the one repo that the value of an argument means.
func (s *Served) choose(argument, value string) (cross.Repo, error) {
	if repo, ok := s.repos.Named(value); ok {
		return repo, nil
	}
	switch {
	case len(s.repos) == 0:
		return cross.Repo{}, failure.New(failure.NotFound, "no repo is served").Try("register one with `mars register`")
	case value != "" && value != EveryRepo:
		return cross.Repo{}, failure.New(failure.NotFound, "no served repo is named %.80q", value).Try("give one of: %s", namesOf(s.repos))
	case len(s.repos) > 1:
		return cross.Repo{}, badArgument(argument, "must name one repo for this tool: %s", namesOf(s.repos))
	}
	return s.repos[0], nil
}

// takeRepoArgument splits the repo argument from the tool's own.
func takeRepoArgument(args json.RawMessage) (repo string, rest json.RawMessage, err error) {
	given, err := argumentsOf(args)
	raw := given[repoArgument]
	if err != nil || raw == nil {
		return "", args, err
	}
	repo, ok := scalar(raw)
	if !ok && string(raw) != "null" {
		return "", nil, badArgument(repoArgument, "must be one string")
	}
	delete(given, repoArgument)
	rest, err = json.Marshal(given)
	return strings.TrimSpace(repo), rest, err
}
