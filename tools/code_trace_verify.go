package tools

import (
	"context"
	"fmt"
	"slices"
	"time"

	"mars/indexer/graph"
	"mars/indexer/trace"
	"mars/internal/failure"
	"mars/tools/lsp"
)

// verifyBudget is how long after its first answer a verification may go on to more files.
const verifyBudget = time.Minute

// verifyTrace puts each candidate edge to a language server. One that the server binds to
// its target becomes exact, one that it rules out is removed and named, and the rest stay.
func verifyTrace(ctx context.Context, s *Session, res *trace.Result) error {
	if res.Status != graph.Fresh {
		res.Note("Nothing was verified: only a fresh graph's lines can be put to a language server.")
		return nil
	}
	bindings, err := s.bindCandidates(ctx, res)
	if err != nil || bindings == nil {
		return err
	}
	var confirmed, open int
	var refuted []string
	var edges []trace.Edge
	err = s.ReadGraph(ctx, func(g graph.Reader) error {
		confirmed, open, refuted, edges = 0, 0, nil, []trace.Edge{}
		for _, e := range res.Edges {
			found := bindings[siteOf(e)]
			switch {
			case !verifiable(e):
			case slices.ContainsFunc(found, func(b lsp.Binding) bool { return len(b.Definitions) == 1 && declares(b.Definitions, e.Target) }):
				e.Confidence = graph.Exact
				confirmed++
			case len(found) > 0 && !slices.ContainsFunc(found, func(b lsp.Binding) bool { return mayReach(g, b, e.Target) }):
				refuted = append(refuted, fmt.Sprintf("%s:%d does not reach %s, but %s", e.Path, e.Line, e.To,
					placeText(found[0].Definitions[0].Place)))
				continue
			default:
				open++
			}
			edges = append(edges, e)
		}
		return nil
	})
	res.Edges = edges
	res.Note("Language servers confirmed %s and ruled out %d; %d could not be settled, "+
		"as with a call through an interface or on a value of unknown type.",
		count(confirmed, "candidate edge", "candidate edges"), len(refuted), open)
	if len(refuted) > 0 {
		res.Note("Ruled out: %s.", someOf(refuted))
	}
	return err
}

// verifiable leaves out implements edges: the name on such a line is often the implementation's own.
func verifiable(e trace.Edge) bool {
	return e.Confidence == graph.Candidate && e.Type != graph.Implements
}

// site is a name on a line of a file.
type site struct {
	path string
	lsp.Mention
}

func siteOf(e trace.Edge) site {
	return site{e.Path, lsp.Mention{Line: e.Line, Name: e.Target.Name}}
}

// bindCandidates gives only the answers that can be believed, and notes why others are missing.
// It gives nil if there is nothing to ask.
func (s *Session) bindCandidates(ctx context.Context, res *trace.Result) (map[site][]lsp.Binding, error) {
	var files []string
	mentions := map[string][]lsp.Mention{}
	for _, e := range res.Edges {
		if !verifiable(e) || slices.Contains(mentions[e.Path], siteOf(e).Mention) {
			continue
		}
		if mentions[e.Path] == nil {
			files = append(files, e.Path)
		}
		mentions[e.Path] = append(mentions[e.Path], siteOf(e).Mention)
	}
	if len(files) == 0 {
		return nil, nil
	}
	pool, err := s.servers()
	if err != nil {
		return nil, err
	}
	bindings := map[site][]lsp.Binding{}
	var notes lsp.Trust
	deadline := time.Now().Add(s.Config.LSP.ReadyTimeout + verifyBudget)
	for _, file := range files {
		if time.Now().After(deadline) {
			notes.Note("Time ran out before every file was verified: lower limit.")
			break
		}
		answer, err := pool.Bindings(ctx, file, mentions[file])
		if err != nil {
			notes.Note("Could not verify: " + failure.Line(err) + ".")
			continue
		}
		if notes.Note(answer.Message); answer.Complete() {
			for _, b := range answer.Results {
				bindings[site{file, b.Mention}] = append(bindings[site{file, b.Mention}], b)
			}
		}
	}
	if notes.Message != "" {
		res.Note("%s", notes.Message)
	}
	return bindings, ctx.Err()
}
