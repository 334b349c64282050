package python

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
	"mars/internal/lazy"
)

// This file covers code that is loaded with no import statement. A group is the specifier of a
// package, which stands for all the modules below it.

func (m *modules) Group(t *lang.Tree, from, name string) []string {
	var files []string
	if pkg := m.Import(t, from, name).Path; stem(pkg) == "__init__" {
		dir := path.Dir(pkg)
		for _, member := range t.Lookup(folderKey + path.Base(dir)) {
			if string(member.Value) == dir && stem(member.Path) != "__main__" && testFlags(member.Path) == 0 {
				files = append(files, member.Path)
			}
		}
	}
	return files
}

// importedByName returns what import_module gives for an argument. A name that is computed from a
// fixed start, as f"shop.backends.{name}" is, may load any module of that package.
func (x *extractor) importedByName(name syntax.Node) *dynamic.Node {
	if text := literalText(name); text != "" {
		return x.Use(dynamic.Imports, dynamic.Module(text), name.Line())
	}
	for name.Kind() == "binary_operator" || name.Kind() == "call" || name.Kind() == "attribute" { // +, % and format
		name = name.First()
	}
	start := name.First().Next()
	text, _, _ := strings.Cut(strings.ReplaceAll(start.Text(), "%", "{"), "{")
	switch dot := strings.LastIndexByte(text, '.'); {
	case name.Text() == "__name__", name.Text() == "__package__", text == "" && strings.HasPrefix(start.Text(), "{__"):
		x.Use(dynamic.LoadsAll, dynamic.Module("."), name.Line())
	case name.Kind() == "string" && dot >= 0:
		x.Use(dynamic.LoadsAll, dynamic.Module(text[:max(dot, 1)]), name.Line())
	}
	return nil
}

// namedInString covers a string such as "shop.views.Cart" or "shop.cli:main", by which settings and
// lazy loaders name code, and the module that a command line runs with -m.
func (x *extractor) namedInString(n syntax.Node) {
	text, line := literalText(n), n.Line()
	if module := literalText(n.Next()); text == "-m" && isDottedName(module) {
		x.Use(dynamic.Loads, dynamic.Module(module), line)
		x.Use(dynamic.Loads, dynamic.Module(module+".__main__"), line)
	}
	if cut := strings.LastIndexAny(text, ".:"); cut > 0 && cut < len(text)-1 && unicode.IsLower(rune(text[0])) && isDottedName(text) {
		module := x.Use(dynamic.Loads, dynamic.Module(text[:cut]), line)
		named := x.Use(dynamic.Loads, x.Use(dynamic.Exposes, dynamic.Member(module, text[cut+1:]), line), line)
		if strings.Contains(x.Symbols[0].QualifiedName, "settings") { // a framework may call any method of such a class
			x.Use(dynamic.Reflects, named, line)
		}
	}
}

// importedInString covers source that is generated, or handed to another interpreter: whatever it
// imports, it may use.
func (x *extractor) importedInString(n syntax.Node) {
	if n.Parent().Kind() == "expression_statement" || !strings.Contains(n.Text(), "import ") { // a docstring runs nothing
		return
	}
	for _, m := range importLine().FindAllStringSubmatch(n.Text(), maxElements) {
		x.Use(dynamic.Reads, x.Use(dynamic.Loads, dynamic.Module(m[1]+m[2]), n.Line()), n.Line())
	}
}

var importLine = lazy.Regexp(`(?:^\w*["']+|\n|\\n|;)[ \t]*(?:from (\w[\w.]*) import |import (\w[\w.]*))`)

func isDottedName(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r != '.' && r != ':' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// noteSetting covers the plugins that pytest loads for a module.
func (x *extractor) noteSetting(binding *dynamic.Node, value syntax.Node) {
	if binding.Name != "pytest_plugins" {
		return
	}
	for _, plugin := range append(slices.Collect(value.Children()), value) {
		if name := literalText(plugin); name != "" {
			x.Use(dynamic.Loads, dynamic.Module(name), plugin.Line())
		}
	}
}

// noteImport covers the tests that a file imports, which a runner collects as well as those that it declares.
func (x *extractor) noteImport(module string, member *dynamic.Node, line int) {
	switch {
	case x.Flags&graph.TestFile == 0 || x.frame.scope != x.Top:
	case member.Name == dynamic.Wildcard && strings.Contains(module, "test"):
		x.Use(dynamic.Reads, dynamic.Module(module), line)
	case strings.HasPrefix(member.Name, "test_"), strings.HasPrefix(member.Name, "Test") && strings.Contains(module, "test"):
		x.Use(dynamic.Selects, member, line)
	}
}

// ownModule returns the file's own module for globals() and sys.modules[__name__], else nil.
func (x *extractor) ownModule(n syntax.Node) *dynamic.Node {
	if text := n.Text(); text != "globals()" && text != "sys.modules[__name__]" {
		return nil
	}
	if name := stem(x.Symbols[0].Name); name != "__init__" {
		return dynamic.Module("." + name)
	}
	return dynamic.Module(".")
}
