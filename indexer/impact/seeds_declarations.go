package impact

import (
	"slices"
	"strings"

	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/query"
)

// The graph holds only the ways into a symbol that it has now. This file covers the users that a changed declaration has lost.

// runsUnasked are the flags by which a symbol runs though nothing names it.
const runsUnasked = graph.Initializer | graph.TestSetup | graph.Implicit

// losesUsers reports whether the old version of a symbol had a way in that the new one may lack: a flag, a decorator, or a word
// such as export or default. Whoever came that way loaded its file.
func losesUsers(now, then graph.Symbol, here, other change.Version) bool {
	if then.Flags&^now.Flags&runsUnasked != 0 {
		return true
	}
	return query.DialectOf(now.Language).Dynamic && len(wordsOnlyIn(beforeName(then, other.Lines), beforeName(now, here.Lines))) > 0
}

// beforeName returns the text of a declaration up to its name.
func beforeName(s graph.Symbol, lines []string) []string {
	if s.StartLine < 1 || s.NameLine < s.StartLine || s.NameLine > len(lines) || s.Kind == graph.KindRoute {
		return nil
	}
	last, _, found := strings.Cut(lines[s.NameLine-1], " "+s.Name)
	if !found {
		last = ""
	}
	return append(slices.Clone(lines[s.StartLine-1:s.NameLine-1]), last)
}

// coverBrokenBuilds takes each Go package that uses a declaration which is gone, or has other parameters or another type, in code
// that did not change with it. If that no longer compiles, every test that needs the package fails, whatever it runs.
func (s *seeds) coverBrokenBuilds() {
	changed := map[graph.ID]bool{}
	for _, symbol := range s.touched {
		changed[symbol.ID] = changed[symbol.ID] || !symbol.Absent
	}
	take := func(user graph.ID, used graph.Symbol) {
		if file := (graph.ID{File: user.File}); !changed[user] && !changed[file] && query.DialectOf(s.r.File(user.File).Language).Packaged {
			changed[file], s.bystanders = true, append(s.bystanders, bystander{file, "may not build without", hopAt(used)})
		}
	}
	for _, symbol := range s.redeclared {
		for _, e := range s.r.Inbound(symbol.ID) {
			if e.Confidence != graph.Weak && !e.Dispatched {
				take(e.From, symbol)
			}
		}
	}
	for _, symbol := range s.touched {
		if symbol.Absent && symbol.Kind != graph.KindFile && query.DialectOf(symbol.Language).Packaged {
			for _, m := range s.r.Mentions(symbol.Name) {
				if !m.Member && m.Type != graph.Imports {
					take(m.From, symbol.Symbol)
				}
			}
		}
	}
}

// isRedeclared reports whether a symbol of a compiled package has another signature. A new value alone is none.
func isRedeclared(now, then graph.Symbol) bool {
	shape := func(s graph.Symbol) string {
		if s.Kind == graph.KindConstant || s.Kind == graph.KindVariable {
			s.Signature, _, _ = strings.Cut(s.Signature, "=")
		}
		s.Signature, _, _ = strings.Cut(s.Signature, "`") // a field's tag
		s.Signature, _, _ = strings.Cut(s.Signature, "//")
		return strings.TrimSpace(s.Signature)
	}
	return query.DialectOf(now.Language).Packaged && shape(now) != shape(then)
}
