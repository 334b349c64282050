package python

import (
	"path"
	"strings"
	"sync"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

// Ambient names through which a file asks for what pytest would give it. No identifier has a space.
const (
	fixturePrefix      = "fixture "
	outerFixturePrefix = "outer fixture " // asked for by a fixture that overrides it
	conftests          = "all conftests"
)

// fixtureKey is published for each top-level fixture, since any module may be a plugin.
const fixtureKey = "py:fixture:"

var isPytests = sync.OnceValue(func() map[string]bool { return dynamic.Words(pytestFixtures) })

func (*modules) Ambient(r *dynamic.Resolver, from, name string) dynamic.Result {
	if name == conftests {
		var all dynamic.Result
		for _, file := range conftestsAbove(r, from) {
			all = all.Or(r.File(file))
		}
		return all.Or(dynamic.Unknown())
	}
	if fixture, ok := strings.CutPrefix(name, fixturePrefix); ok {
		return findFixture(r, append([]string{from}, conftestsAbove(r, from)...), fixture)
	}
	if fixture, ok := strings.CutPrefix(name, outerFixturePrefix); ok {
		return findFixture(r, conftestsAbove(r, from), fixture)
	}
	return dynamic.Result{}
}

// conftestsAbove lists the conftest.py files that apply to another file, nearest first.
func conftestsAbove(r *dynamic.Resolver, from string) []string {
	var files []string
	for dir := from; dir != "."; {
		dir = path.Dir(dir)
		if file := path.Join(dir, "conftest.py"); file != from && r.Tree.Exists(file) {
			files = append(files, file)
		}
	}
	return files
}

func findFixture(r *dynamic.Resolver, files []string, name string) dynamic.Result {
	providers := r.Tree.Lookup(fixtureKey + name)
	if len(providers) == 0 && isPytests()[name] {
		return dynamic.Outside()
	}
	if len(providers) == 0 {
		return dynamic.Unknown()
	}
	for _, file := range files {
		if found := r.Export(file, name); found.Has(dynamic.Injected) {
			return r.Invoke(found)
		}
	}
	plugins := dynamic.Unknown()
	for _, provider := range providers {
		if testFlags(provider.Path) != graph.TestFile && path.Base(provider.Path) != "conftest.py" {
			plugins = plugins.Or(r.Invoke(r.Export(provider.Path, name)).Guess())
		}
	}
	return plugins
}

// fixture is the value that pytest passes for a name, requested on a line.
func (x *extractor) fixture(name, requester string, line int) *dynamic.Node {
	if class := x.frame.class; class != nil && class.fixtures[name] && name != requester {
		return dynamic.Call(x.Use(dynamic.Selects, dynamic.Member(dynamic.Self(class.node), name), line), -1)
	}
	if name == requester && x.frame.class == nil {
		return x.Use(dynamic.Selects, dynamic.Ambient(outerFixturePrefix+name), line)
	}
	return x.Use(dynamic.Selects, dynamic.Ambient(fixturePrefix+name), line)
}

// namedFixtures covers usefixtures("a", "b") and getfixturevalue("a").
func (x *extractor) namedFixtures(arguments syntax.Node) (last *dynamic.Node) {
	for arg := range arguments.Children() {
		if name := literalText(arg); name != "" {
			last = x.fixture(name, "", arg.Line())
		} else { // a computed name may be any fixture's
			x.Use(dynamic.Reflects, dynamic.Ambient(conftests), arg.Line())
		}
	}
	return last
}

// parametrize notes the values that a mark gives to some parameters of the test that follows.
func (x *extractor) parametrize(list syntax.Node, cases *dynamic.Node) {
	names := strings.Fields(strings.ReplaceAll(literalText(list), ",", " "))
	for name := list.First(); list.Kind() != "string" && name.OK(); name = name.Next() {
		names = append(names, literalText(name))
	}
	if x.parametrized == nil {
		x.parametrized = map[string]*dynamic.Node{}
	}
	for i, name := range names {
		if x.parametrized[name] = dynamic.Item(cases, -1); len(names) > 1 {
			x.parametrized[name] = dynamic.Item(x.parametrized[name], i)
		}
	}
}

// injected is the value that pytest passes for a parameter of a test or a fixture. A mark may
// also be indirect, in which case the fixture runs all the same.
func (x *extractor) injected(param syntax.Node, function string) *dynamic.Node {
	fixture := x.fixture(param.Text(), function, param.Line())
	if value := x.parametrized[param.Text()]; value != nil {
		return dynamic.Prefer(fixture, value)
	}
	return fixture
}

// publishFixture makes a top-level fixture findable, under the name that its decorator may give it.
func (x *extractor) publishFixture(binding *dynamic.Node, name string) {
	if name != binding.Name {
		renamed := dynamic.Binding(name, dynamic.Injected, nil, binding.Value())
		renamed.ShareSymbol(binding)
		x.Top.Declare(renamed, dynamic.Span{})
	}
	x.Export(fixtureKey+name, nil)
}

// classFixtures returns the names of the fixtures that a class body declares.
func classFixtures(body syntax.Node) map[string]bool {
	var names map[string]bool
	for statement := range body.Children() {
		if statement.Kind() == "decorated_definition" && readDecorators(statement).fixture {
			if names == nil {
				names = map[string]bool{}
			}
			names[statement.Field("definition").Field("name").Text()] = true
		}
	}
	return names
}

// testRole returns the flags of a function that a test runner calls.
func (x *extractor) testRole(name string, d decorators) graph.SymbolFlags {
	switch {
	case d.fixture:
		return graph.TestSetup
	case x.Flags&(graph.TestFile|graph.TestSupport) == 0 || x.frame.function != nil:
		return 0
	case strings.HasPrefix(name, "test") && x.Flags&graph.TestFile != 0:
		return graph.TestCase
	case strings.HasPrefix(name, "test") && x.frame.class != nil:
		return graph.Implicit // a test class in another file may inherit it
	case isHook(name):
		return graph.TestSetup | graph.Implicit
	}
	return 0
}

func isHook(name string) bool {
	name = strings.ToLower(strings.TrimPrefix(name, "async"))
	return strings.HasPrefix(name, "setup") || strings.HasPrefix(name, "teardown") ||
		strings.HasPrefix(name, "pytest_") || name == "load_tests"
}
