// Package framework adds to the graph what frameworks do with no call in sight: they route requests to
// handlers, render templates, fill containers, load settings and start programs.
//
// The work has three steps.
//
//  1. Extraction. A language hands over a file's calls, strings and assignments in a neutral form (File).
//     Each Framework reads it, adds a symbol for each route, and publishes notes about the file.
//  2. Linking. Relink moves the links that only register a handler from the registering code to its route.
//  3. Reading. Graph wraps a snapshot and joins the notes of all files when it is asked: a request to the
//     routes that it matches, a template to the methods that it names. Nothing joined is stored, so a
//     refresh equals a rebuild.
//
// A door is a way in which a test runs code that it never imports: an HTTP client, a container, a process, a
// browser. A test at a door depends on everything behind it, unless routes narrow that. For example, a test
// that requests "/items/7" depends on the handler of "GET /items/{id}" alone, but one that requests a
// computed path, or a path that fits no known route, depends on every handler. An unknown framework
// therefore costs extra tests, and loses none.
package framework

import (
	"go/ast"
	"go/token"
	"slices"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/lang/syntax"
)

// Version changes whenever this package would describe or link a file differently.
const Version = 3

// A Framework reads the conventions of one framework, or of one kind of door. Each has a file of its own.
type Framework interface {
	// Applies reports whether a file may use it, from its path and text. It runs for every file, so it must be quick.
	Applies(f *File) bool
	// Read declares what the file does through it.
	Read(f *File)
}

var frameworks = []Framework{
	django{}, flask{}, fastAPI{}, express{}, hono{}, netHTTP{}, gin{}, chi{}, spring{},
	httpClients{}, serviceCalls{}, processes{}, containers{}, applications{}, renderers{},
}

// DescribeTree completes the facts of a file that tree-sitter parsed.
func DescribeTree(facts *lang.Facts, language string, src []byte, root syntax.Node) {
	describe(facts, language, src, func(f *File) { f.fromTree(root) })
}

// DescribeGo completes the facts of a Go file. line gives the line of a position.
func DescribeGo(facts *lang.Facts, src []byte, root *ast.File, line func(token.Pos) int) {
	describe(facts, "go", src, func(f *File) { goReader{f, line}.read(root) })
}

func describe(facts *lang.Facts, language string, src []byte, fill func(*File)) {
	f := newFile(facts, graph.Family(language), src)
	used := slices.DeleteFunc(slices.Clone(frameworks), func(fw Framework) bool { return !fw.Applies(f) })
	if len(used) == 0 {
		return
	}
	fill(f)
	for _, fw := range used {
		fw.Read(f)
	}
	f.publish()
}
