package tools

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"mars/indexer/graph"
	"mars/indexer/lsp"
	"mars/indexer/query"
	"mars/internal/failure"
)

// verifyBudget is how long after its first answer a verification may go on to more files.
const verifyBudget = time.Minute

// verifyTrace puts each candidate edge to a language server. One that the server binds to
// its target becomes exact, one that it rules out is removed and named, and the rest stay.
func verifyTrace(ctx context.Context, s *Session, res *query.TraceResult) error {
	bindings, err := s.bindCandidates(ctx, res)
	if err != nil || bindings == nil {
		return err
	}
	var confirmed, open int
	var refuted []string
	var edges []query.TraceEdge
	err = s.ReadGraph(ctx, func(g graph.Reader) error {
		confirmed, open, refuted, edges = 0, 0, nil, []query.TraceEdge{}
		for _, e := range res.Edges {
			found := bindings[siteOf(e)]
			switch {
			case !verifiable(e):
			case slices.ContainsFunc(found, func(b lsp.Binding) bool { return len(b.Definitions) == 1 && declares(b.Definitions, e.Target) }):
				e.Confidence = graph.Exact
				confirmed++
			case len(found) > 0 && !slices.ContainsFunc(found, func(b lsp.Binding) bool { return mayReach(g, b, e.Target) }):
				refuted = append(refuted, fmt.Sprintf("%s:%d does not reach %s, but %s", e.Path, e.Line, e.To, placeText(found[0].Definitions[0].Place)))
				continue
			default:
				open++
			}
			edges = append(edges, e)
		}
		return nil
	})
	res.Edges = edges
	res.Note(fmt.Sprintf("Language servers confirmed %s and ruled out %d; %d could not be settled, as with a call through an interface or on a value of unknown type.",
		count(confirmed, "candidate edge", "candidate edges"), len(refuted), open))
	if len(refuted) > 0 {
		res.Note("Ruled out: " + someOf(refuted) + ".")
	}
	return err
}

// verifiable leaves out implements edges: the name on such a line is often the implementation's own.
func verifiable(e query.TraceEdge) bool {
	return e.Confidence == graph.Candidate && e.Type != graph.Implements
}

// site is a name on a line of a file.
type site struct {
	path string
	lsp.Mention
}

func siteOf(e query.TraceEdge) site {
	return site{e.Path, lsp.Mention{Line: e.Line, Name: e.Target.Name}}
}

// bindCandidates gives only the answers that can be believed, and notes why others are missing.
// It gives nil if there is nothing to ask.
func (s *Session) bindCandidates(ctx context.Context, res *query.TraceResult) (map[site][]lsp.Binding, error) {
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
		res.Note(notes.Message)
	}
	return bindings, ctx.Err()
}

func declares(places []lsp.Location, symbol graph.Symbol) bool {
	return slices.ContainsFunc(places, func(l lsp.Location) bool { return l.Path == symbol.Path && l.Line == symbol.NameLine })
}

// mayReach errs towards yes: a wrongly removed edge costs more than a candidate left standing.
func mayReach(g graph.Reader, b lsp.Binding, target graph.Symbol) bool {
	if len(b.Definitions) == 0 || declares(b.Definitions, target) || declares(b.Implementations, target) {
		return true
	}
	if b.Closed {
		return false
	}
	// The trace's own ID belongs to an earlier snapshot.
	target, known := declaredAt(g, target.Path, target.NameLine, target.Name)
	return !known || slices.ContainsFunc(b.Definitions, func(l lsp.Location) bool {
		if l.External {
			owner, isMember := g.Owner(target.ID)
			return isMember && hasUnknownSupertype(g, owner)
		}
		bound, known := declaredAt(g, l.Path, l.Line, target.Name)
		return !known || mayStandFor(g, bound, target)
	})
}

func declaredAt(g graph.Reader, path string, line int, name string) (graph.Symbol, bool) {
	if file, ok := g.FileByPath(path); ok {
		for _, symbol := range g.Symbols(file.ID) {
			if symbol.NameLine == line && symbol.Name == name {
				return symbol, true
			}
		}
	}
	return graph.Symbol{}, false
}

// mayStandFor reports whether a use of bound can end up at target: as another declaration
// of it, as a value that holds it, or by dispatch.
func mayStandFor(g graph.Reader, bound, target graph.Symbol) bool {
	owner, isMember := g.Owner(bound.ID)
	holdsValue := bound.Kind == graph.KindField || bound.Kind == graph.KindVariable || bound.Kind == graph.KindConstant
	return bound.QualifiedName == target.QualifiedName || holdsValue && bound.Kind != target.Kind ||
		bound.Flags&graph.Abstract != 0 || isMember && g.Symbol(owner).Kind == graph.KindInterface ||
		slices.Contains(ancestry(g, target.ID), bound.ID)
}

// ancestry lists a symbol and all that it extends, implements or overrides.
func ancestry(g graph.Reader, id graph.ID) []graph.ID {
	all := []graph.ID{id}
	for i := 0; i < len(all); i++ {
		for _, e := range g.Outbound(all[i]) {
			if (e.Type == graph.Implements || e.Type == graph.Extends) && !slices.Contains(all, e.To) {
				all = append(all, e.To)
			}
		}
	}
	return all
}

var signatureWord = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

// hasUnknownSupertype reports whether a type may descend from one outside the repo. The graph
// has no edges to those, so any word after a type's name that it cannot account for counts.
func hasUnknownSupertype(g graph.Reader, id graph.ID) bool {
	known := []string{"extends", "implements", "public", "protected", "private", "final", "object", "struct"}
	var words []string
	for _, ancestor := range ancestry(g, id) {
		symbol := g.Symbol(ancestor)
		own := signatureWord.FindAllString(symbol.Signature, -1)
		known, words = append(known, symbol.Name), append(words, own[slices.Index(own, symbol.Name)+1:]...)
	}
	return slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(known, word) })
}
