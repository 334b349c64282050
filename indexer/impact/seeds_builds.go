package impact

import (
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
)

// noteRedeclared records the symbols of a Go file whose users may no longer compile. old holds each one's other version, if it has one.
func (s *seeds) noteRedeclared(symbols []graph.Symbol, old []*graph.Symbol, then edit) {
	for i, symbol := range symbols[1:] {
		switch was := old[i+1]; {
		case was == nil && symbol.Flags&graph.Abstract != 0 && old[symbol.Parent] != nil: // an interface asks for one more method
			s.redeclared = append(s.redeclared, symbols[symbol.Parent])
		case was != nil && (shapeOf(symbol) != shapeOf(*was) || slices.Contains(then.embedders, was.ID.Index)):
			s.redeclared = append(s.redeclared, symbol)
		}
	}
}

// shapeOf returns a signature without a value, a field's tag or a comment.
func shapeOf(s graph.Symbol) string {
	if at := strings.IndexAny(s.Signature, "=`/"); at >= 0 && !query.IsCallable(s) && !query.IsType(&s) {
		return strings.TrimSpace(s.Signature[:at])
	}
	return s.Signature
}

// coverBrokenBuilds takes each Go package that uses a declaration which is gone or has another shape, on a line that did not
// change with it. If that no longer compiles, every test that needs the package fails, whatever it runs.
func (s *seeds) coverBrokenBuilds() {
	taken := map[graph.FileID]bool{}
	take := func(file graph.FileID, used graph.Symbol) {
		if !taken[file] && query.DialectOf(s.r.File(file).Language).Packaged {
			taken[file], s.bystanders = true, append(s.bystanders, bystander{graph.ID{File: file}, "may not build without", hopAt(used)})
		}
	}
	for _, symbol := range s.redeclared {
		for _, e := range s.r.Inbound(symbol.ID) {
			_, changed := slices.BinarySearch(s.changedLines[e.File], e.Line)
			if !changed && e.Confidence != graph.Weak && !e.Dispatched {
				take(e.From.File, symbol)
			}
		}
	}
	for _, symbol := range s.touched {
		if symbol.Absent && symbol.Kind != graph.KindFile && query.DialectOf(symbol.Language).Packaged {
			for _, m := range s.r.Mentions(symbol.Name) {
				if !m.Member && m.Type != graph.Imports {
					take(m.From.File, symbol.Symbol)
				}
			}
		}
	}
}
