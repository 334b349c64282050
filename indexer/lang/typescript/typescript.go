// Package typescript reads TypeScript and JavaScript into the code graph: JSX, ES modules and
// CommonJS. It describes each file to package dynamic, and resolves imports from tsconfig.json and
// package.json alone, so that the graph is the same with or without node_modules or a build.
package typescript

import (
	"bytes"
	"context"
	_ "embed" // the prelude
	"path"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-typescript/bindings/go"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

//go:embed prelude.d.ts
var prelude string

// Names of members that no identifier can have.
const (
	callMember    = "()"
	guardMember   = "(is)" // of what a type guard returns: the type that it proves
	iterateMember = "[Symbol.iterator]"
)

const defaultExport = "default"

type language struct {
	plain, jsx *syntax.Grammar // `<T>x` is a cast in one and an element in the other
	dialect    *dynamic.Dialect
}

// New returns the language.
func New() lang.Language {
	l := &language{plain: syntax.NewGrammar(grammar.LanguageTypescript), jsx: syntax.NewGrammar(grammar.LanguageTSX)}
	l.dialect = &dynamic.Dialect{
		Qualifier:      qualifier,
		Prelude:        func() (*lang.Facts, error) { return l.extract("prelude.d.ts", []byte(prelude)) },
		Constructors:   []string{"constructor"},
		CallMember:     callMember,
		IterateMember:  iterateMember,
		TupleType:      "Array",
		DefaultExport:  defaultExport,
		LibraryMembers: libraryMembers,
		LibraryNames:   globalNames,
	}
	return l
}

func (*language) Name() string { return "typescript" }

func (*language) Version() int { return dynamic.Version + 5 }

func (*language) Match(file string) string {
	switch path.Ext(file) {
	case ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte":
		return "typescript"
	case ".js", ".jsx", ".mjs", ".cjs":
		return "javascript"
	case ".json":
		if isConfig(file) {
			return "json"
		}
	}
	return ""
}

func (l *language) NewLinker() lang.Linker { return dynamic.NewLinker(l.dialect, &modules{}) }

func (l *language) Extract(_ context.Context, file string, src []byte) (*lang.Facts, error) {
	if path.Ext(file) == ".json" {
		return extractConfig(file, src), nil
	}
	return l.extract(file, src)
}

func (l *language) extract(file string, src []byte) (*lang.Facts, error) {
	var markup []byte
	if isComponent(file) {
		src, markup = splitComponent(src)
	}
	g := l.jsx
	if strings.HasSuffix(file, "ts") || bytes.Contains(markup, []byte(`lang="ts"`)) {
		g = l.plain
	}
	typed := strings.Contains(path.Ext(file), "ts") || isComponent(file)
	if typed {
		src = respell(src)
	}
	tree, err := g.Parse(src)
	if err != nil {
		return nil, err
	}
	root := tree.Root()
	x := &extractor{Builder: dynamic.NewBuilder(l.dialect, file, tree), tree: tree,
		script: !isComponent(file) && isScript(root), blockEnd: root.End()}
	x.frame = &frame{scope: x.Top}
	if !typed {
		x.docGrammar = l.plain
	}
	x.children(root)
	x.docAliases()
	if isComponent(file) {
		x.useFromMarkup(root, markup)
	}
	if x.Flags |= testFlags(file, x.declaresTests); x.Flags&graph.TestFile != 0 {
		x.Use(dynamic.LoadsAll, dynamic.Module(setupFiles), 1)
	}
	if isRunnerConfig(file) {
		x.publishSetups(root, false)
		x.publishAliases(root)
	}
	x.finishExports()
	publishPlace(x.Facts, file)
	facts := x.Finish()
	framework.DescribeTree(facts, "javascript", src, root)
	return facts, nil
}

// isScript reports whether a file is no module, so that its top-level names are global.
func isScript(root syntax.Node) bool {
	text := root.Text()
	return !root.Has("import_statement") && !root.Has("export_statement") &&
		!strings.Contains(text, "require(") && !strings.Contains(text, "exports")
}

func withoutExtension(file string) string {
	return strings.TrimSuffix(strings.TrimSuffix(file, path.Ext(file)), ".d")
}

// qualifier is the name that an import of the file ends with.
func qualifier(file string) string {
	module := withoutExtension(file)
	return path.Base(strings.TrimSuffix(module, "/index")) + "."
}

// testFlags follows the default discovery of Vitest, Jest, Mocha, Deno and node --test. In a folder
// of tests, what declares none is a helper.
func testFlags(file string, declaresTests bool) graph.FileFlags {
	name := path.Base(withoutExtension(file))
	inTests := slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool {
		return folder == "test" || folder == "tests" || folder == "__tests__" || folder == "spec" || folder == "__mocks__"
	})
	namedLikeOne := strings.Contains(name, ".") && path.Ext(name) != ".bench" || // a.e2e.ts, a.cy.ts
		name == "test" || strings.HasPrefix(name, "test-") || strings.HasSuffix(name, "-test") || strings.HasSuffix(name, "-spec")
	switch ext := path.Ext(name); {
	case ext == ".min": // a minified library may call a function named test
		return 0
	case ext == ".test", ext == ".spec", strings.HasSuffix(name, "_test"), declaresTests && (inTests || namedLikeOne):
		return graph.TestFile
	case inTests:
		return graph.TestSupport
	}
	return 0
}
