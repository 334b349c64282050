// Package python reads Python into the code graph. It describes each file to package dynamic, finds
// modules without running anything, and knows how pytest passes fixtures.
package python

import (
	"bytes"
	"context"
	_ "embed" // the prelude
	"path"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-python/bindings/go"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

//go:embed prelude.pyi
var prelude string

type language struct {
	grammar *syntax.Grammar
	dialect *dynamic.Dialect
}

// New returns the language.
func New() lang.Language {
	l := &language{grammar: syntax.NewGrammar(grammar.Language)}
	l.dialect = &dynamic.Dialect{
		Qualifier:      qualifier,
		Prelude:        func() (*lang.Facts, error) { return l.extract("prelude.pyi", []byte(prelude)) },
		Constructors:   []string{"__init__", "__new__", "__post_init__"},
		CallMember:     "__call__",
		IterateMember:  "__iter__",
		IndexMember:    "__getitem__",
		SubclassHook:   subclassHook,
		ModuleHook:     moduleHook,
		TupleType:      "list",
		LibraryMembers: libraryMembers,
		LibraryNames:   builtinNames,
	}
	return l
}

func (*language) Name() string { return "python" }

func (*language) Version() int { return dynamic.Version + 3 }

func (*language) Match(file string) string {
	if strings.HasSuffix(file, ".py") || strings.HasSuffix(file, ".pyi") {
		return "python"
	}
	return ""
}

func (l *language) NewLinker() lang.Linker { return dynamic.NewLinker(l.dialect, &modules{}) }

func (l *language) Extract(_ context.Context, file string, src []byte) (*lang.Facts, error) {
	return l.extract(file, src)
}

func (l *language) extract(file string, src []byte) (*lang.Facts, error) {
	tree, err := l.grammar.Parse(src)
	if err != nil {
		return nil, err
	}
	x := &extractor{Builder: dynamic.NewBuilder(l.dialect, file, tree), grammar: l.grammar}
	if x.Flags |= testFlags(file); mayHoldTests(file, src) && declaresTests(tree.Root()) {
		x.Flags = x.Flags&^graph.TestSupport | graph.TestFile
	}
	x.frame = &frame{scope: x.Top}
	x.document(0, tree.Root())
	x.Use(dynamic.Loads, dynamic.Module(enclosingPackage(file)), 1)
	if x.Flags&graph.TestFile != 0 {
		x.Use(dynamic.Loads, dynamic.Ambient(conftests), 1)
	}
	x.block(tree.Root())
	x.linkCallbacks()
	publishModule(x.Facts, file)
	facts := x.Finish()
	framework.DescribeTree(facts, "python", src, tree.Root())
	return facts, nil
}

// qualifier spells a file as the module that it most likely is.
func qualifier(file string) string {
	module := strings.TrimSuffix(strings.TrimSuffix(file, path.Ext(file)), "/__init__")
	if i := strings.LastIndex("/"+module, "/src/"); i >= 0 {
		module = module[i+len("src/"):]
	}
	return strings.ReplaceAll(module, "/", ".") + "."
}

// enclosingPackage is the relative import of the package whose __init__ runs before a file does.
func enclosingPackage(file string) string {
	if stem(file) == "__init__" {
		return ".."
	}
	return "."
}

func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

// testFlags follows the default discovery of pytest, unittest and Django.
func testFlags(file string) graph.FileFlags {
	name := path.Base(file)
	folders := strings.Split(path.Dir(file), "/")
	switch {
	case strings.HasPrefix(name, "test_") && strings.HasSuffix(name, ".py"), strings.HasSuffix(name, "_test.py"), name == "tests.py":
		return graph.TestFile
	case name == "conftest.py", slices.Contains(folders, "tests"), slices.Contains(folders, "test"):
		return graph.TestSupport
	}
	return 0
}

// mayHoldTests reports whether a file could be one that unittest's test*.py or a runner's settings select.
func mayHoldTests(file string, src []byte) bool {
	name := stem(file)
	return path.Ext(file) == ".py" && name != "conftest" && name != "__init__" &&
		(testFlags(file) != 0 || strings.HasPrefix(name, "test") || strings.HasSuffix(name, "_tests") ||
			strings.HasPrefix(name, "check_") || bytes.Contains(src, []byte("import pytest")) || bytes.Contains(src, []byte("import unittest")))
}

// declaresTests looks for a TestCase with a test method, or a test function that asserts.
func declaresTests(module syntax.Node) bool {
	for n := range module.Children() {
		switch n = undecorated(n); {
		case isTestFunction(n) && n.Field("body").Has("assert_statement"):
			return true
		case n.Kind() == "class_definition" && strings.Contains(n.Field("superclasses").Text(), "TestCase"):
			for member := range n.Field("body").Children() {
				if isTestFunction(undecorated(member)) {
					return true
				}
			}
		}
	}
	return false
}

func isTestFunction(n syntax.Node) bool {
	return n.Kind() == "function_definition" && strings.HasPrefix(n.Field("name").Text(), "test")
}

func undecorated(n syntax.Node) syntax.Node {
	if n.Kind() == "decorated_definition" {
		return n.Field("definition")
	}
	return n
}
