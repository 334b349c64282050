package impact

import (
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/tests"
	"mars/internal/lazy"
)

// The graph holds only the ways into a symbol that it has now. This file covers the users that a changed or deleted
// declaration has lost, and those that it keeps from loading.

// runsUnasked are the flags by which a symbol runs though nothing names it.
const runsUnasked = graph.Initializer | graph.TestSetup | graph.Implicit

var (
	// literals matches strings, numbers and comments, none of which names anything.
	literals = lazy.Regexp(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|\b\d\w*|(#|//).*`)
	// plainDecorator matches the decorators and annotations that hand a symbol to nobody.
	plainDecorator = lazy.Regexp(`@[\w.]*\b(property|setter|deleter|staticmethod|classmethod|abstractmethod|overload|override|final|` +
		`dataclass|cache|lru_cache|cached_property|(async)?contextmanager|wraps|` +
		`Override|Deprecated|SuppressWarnings|FunctionalInterface)\b(\([^()]*\))?`)
	sharingWord = lazy.Regexp(`@[\w.]+|\b(export|default)\b`)
	// neededName matches what a Python header evaluates, as far as its spelling tells that from a parameter or a builtin.
	neededName = lazy.Regexp(`(?:^|[^\w.])([A-Z]\w*|\w+\.)`)
)

// declaration is one version of a symbol.
type declaration struct {
	graph.Symbol
	lines []string // of its file
}

// header returns the lines above the symbol's name, and the text before and after the name on its own line.
// It leaves out literals and plain decorators.
func (d declaration) header() (decorators []string, before, after string) {
	if d.StartLine < 1 || d.NameLine < d.StartLine || d.NameLine > len(d.lines) || d.Kind == graph.KindRoute {
		return nil, "", ""
	}
	clean := func(line string) string {
		return plainDecorator().ReplaceAllString(literals().ReplaceAllString(line, " "), " ")
	}
	for _, line := range d.lines[d.StartLine-1 : d.NameLine-1] {
		decorators = append(decorators, clean(line))
	}
	if before, after, found := strings.Cut(clean(d.lines[d.NameLine-1]), " "+d.Name); found {
		return decorators, before, after
	}
	return decorators, "", ""
}

// ties returns the parts of a declaration through which code may get it without its name: decorators, exports and base classes.
func (d declaration) ties() []string {
	decorators, before, after := d.header()
	ties := append(decorators, sharingWord().FindAllString(before, -1)...)
	if d.Kind == graph.KindClass && query.DialectOf(d.Language).Dynamic {
		bases, _, _ := strings.Cut(after, ":")
		ties = append(ties, bases)
	}
	return ties
}

// isRegistered reports whether a declaration has a decorator or a base, either of which may have put it into a registry.
func (d declaration) isRegistered() bool {
	return d.Flags&graph.TestSetup != 0 || len(wordsOnlyIn(d.ties(), []string{"export default"})) > 0
}

// loses reports whether a declaration had a way in that its next version may lack. Without one, it was deleted.
func (d declaration) loses(next *declaration) bool {
	if next == nil {
		return d.isRegistered()
	}
	return d.Flags&^next.Flags&runsUnasked != 0 || len(wordsOnlyIn(d.ties(), next.ties())) > 0
}

// coverLostUsers handles a symbol that has lost a decorator, an export or a base. In Java it takes the project. For a script it
// returns true, and the caller counts the whole file as changed.
func (s *seeds) coverLostUsers(old declaration, next *declaration) (throughFile bool) {
	switch d := query.DialectOf(old.Language); {
	case d.Dynamic:
		return old.loses(next)
	case d.Family == "java" && query.IsType(&old.Symbol) && old.loses(next):
		s.takeFindersOf(old.Symbol)
	}
	return false
}

// coverDeletedFile covers the tests for which a framework loaded a file that nothing had to import.
func (s *seeds) coverDeletedFile(outline []graph.Symbol, lines []string) {
	file, family := outline[0].Path, graph.Family(outline[0].Language)
	registers := func(symbol graph.Symbol) bool { return symbol.Parent == 0 && declaration{symbol, lines}.isRegistered() }
	if path.Base(file) == "conftest.py" {
		s.addScope(scope{query.DirOf(file), family}, cause{file, "pytest loaded it for every test below its folder"})
	} else if (family == "python" || family == "java") && slices.ContainsFunc(outline[1:], registers) {
		s.takeFindersOf(outline[0])
	}
}

// takeFindersOf takes the tests of a symbol's project, in any of which a framework may have found it.
func (s *seeds) takeFindersOf(symbol graph.Symbol) {
	if !tests.IsNamedLikeTest(symbol.Path) {
		u := scope{s.r.Projects.Of(symbol.Path), graph.Family(symbol.Language)}
		s.takeProject(u, cause{symbol.Path, "a framework may have found what it no longer declares"})
	}
}

// needsUnknownName reports whether the header of a Python function or class names something that its file has not named before.
// The module then fails as it loads.
func (d declaration) needsUnknownName() bool {
	if d.Language != "python" || !query.IsCallable(d.Symbol) && d.Kind != graph.KindClass || d.NameLine > len(d.lines) {
		return false
	}
	decorators, _, _ := d.header()
	header := strings.Join(append(decorators, literals().ReplaceAllString(d.Signature, " ")), " ")
	return slices.ContainsFunc(neededName().FindAllStringSubmatch(header, -1), func(match []string) bool {
		name := strings.TrimSuffix(match[1], ".")
		names := func(line string) bool { return hasWord(line, name) }
		return !slices.Contains([]string{d.Name, "None", "True", "False", "Exception"}, name) &&
			!slices.ContainsFunc(d.lines[:d.StartLine-1], names)
	})
}
