package framework

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

// File is a source file as frameworks see it, whatever its language.
type File struct {
	*lang.Facts
	path, family string
	src          []byte

	calls   []*expr // decorators and annotations too
	strings []*expr // the literals and interpolations, and the sums that they are part of
	assigns []assignment

	runs      *runSet
	forTests  *bool
	spare     []expr          // allocated, and not yet used
	owners    []int32         // by line: the innermost symbol
	functions map[string]bool // the names of those that it declares
	bindings  map[binding][]assignment
	values    map[*expr][]string

	notes    fileNotes
	requests []request
	routes   []graph.Symbol // added last, so that no route is taken for the owner of a line
	exported map[[2]string]bool
}

type exprKind uint8

const (
	otherExpr exprKind = iota
	textExpr           // text holds a string's contents
	sumExpr            // args are joined as strings
	nameExpr           // text is the last name, and of is what precedes it
	callExpr           // text and of name the callee
	listExpr           // a list, a tuple or a map; args are its values
	funcExpr           // a function written in place
)

// An expr is the outline of an expression. Its methods accept nil, which stands for one that is absent.
type expr struct {
	kind          exprKind
	text          string
	key           string // its keyword as an argument, or its key in a map
	of            *expr
	args          []*expr
	line, endLine int

	within    *expr  // the nearest call that has it among its arguments, at any depth
	assigned  string // the variable whose value it is part of
	decorator bool
}

type assignment struct {
	target, value *expr
	appends       bool // as += does
}

func newFile(facts *lang.Facts, family string, src []byte) *File {
	return &File{Facts: facts, path: facts.Symbols[0].QualifiedName, family: family, src: src}
}

func (e *expr) is(kind exprKind) bool { return e != nil && e.kind == kind }

// named reports whether e is a name or a call whose last name is one of names.
func (e *expr) named(names ...string) bool {
	return (e.is(nameExpr) || e.is(callExpr)) && slices.Contains(names, e.text)
}

// name returns the last name of a name or a call, else "".
func (e *expr) name() string {
	if e.is(nameExpr) || e.is(callExpr) {
		return e.text
	}
	return ""
}

// literal returns the contents of a plain string, else "".
func (e *expr) literal() string {
	if e.is(textExpr) {
		return e.text
	}
	return ""
}

// arg returns the argument with one of the keywords, else the one at a position. -1 means keywords only.
func (e *expr) arg(position int, keywords ...string) *expr {
	if e == nil {
		return nil
	}
	for _, a := range e.args {
		if a.key != "" && slices.Contains(keywords, a.key) {
			return a
		}
	}
	if position >= 0 && position < len(e.args) && e.args[position].key == "" {
		return e.args[position]
	}
	return nil
}

// items returns the values of a list, or e alone.
func (e *expr) items() []*expr {
	switch {
	case e == nil:
		return nil
	case e.kind == listExpr:
		return e.args
	}
	return []*expr{e}
}

// mentions reports whether the file's text holds any of the words.
func (f *File) mentions(words ...string) bool {
	if f.runs == nil {
		f.runs = newRunSet(f.src)
	}
	return slices.ContainsFunc(words, func(word string) bool { return f.runs.mayHold(word) && bytes.Contains(f.src, []byte(word)) })
}

// runSet has a bit for the hash of each run of four bytes in a text. Every file is searched for dozens of words,
// and this rules out nearly all of them after one pass.
type runSet [1 << 10]uint64

func runBit(run uint32) uint32 { return run * 2654435761 >> 16 }

func newRunSet(text []byte) *runSet {
	set, run := new(runSet), uint32(0)
	for _, c := range text {
		run = run<<8 | uint32(c)
		set[runBit(run)/64] |= 1 << (runBit(run) % 64)
	}
	return set
}

func (s *runSet) mayHold(word string) bool {
	run := uint32(0)
	for i := range len(word) {
		if run = run<<8 | uint32(word[i]); i >= 3 && s[runBit(run)/64]&(1<<(runBit(run)%64)) == 0 {
			return false
		}
	}
	return true
}

// imports reports whether a JavaScript or Go file quotes a module's name, or the start of a path below it.
func (f *File) imports(module string) bool {
	return f.mentions(module) && f.mentions(`"`+module+`"`, `'`+module+`'`, `"`+module+`/`, `'`+module+`/`)
}

// hasCalls reports whether the file's language is one whose calls and strings are read.
func (f *File) hasCalls() bool {
	return f.family == "go" || f.family == "python" || f.family == "javascript" || f.family == "java"
}

// servesTests also counts a helper that lies among the application's code, such as a base class of tests.
func (f *File) servesTests() bool {
	if f.forTests == nil {
		f.forTests = new(f.looksLikeTests())
	}
	return *f.forTests
}

func (f *File) looksLikeTests() bool {
	return f.Flags&(graph.TestFile|graph.TestSupport) != 0 ||
		f.family == "python" && f.mentions("django.test", "rest_framework.test", "testclient", "import pytest", "import unittest") ||
		f.family == "go" && f.mentions(`"testing"`, `"net/http/httptest"`) ||
		f.family == "javascript" && (f.imports("supertest") || f.imports("@playwright/test"))
}

func inFolder(file string, names ...string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool { return slices.Contains(names, folder) })
}

func isCallable(s *graph.Symbol) bool {
	return s.Kind == graph.KindFunction || s.Kind == graph.KindMethod
}

func isType(s *graph.Symbol) bool {
	return s.Kind == graph.KindClass || s.Kind == graph.KindInterface || s.Kind == graph.KindType
}

// owner returns the innermost symbol that holds a line.
func (f *File) owner(line int) int32 {
	if f.owners == nil {
		f.owners = make([]int32, bytes.Count(f.src, []byte{'\n'})+2)
		for i := 1; i < len(f.Symbols); i++ {
			s := &f.Symbols[i]
			for at := max(s.StartLine, 0); at <= s.EndLine && at < len(f.owners); at++ {
				// What a function declares on the way, such as an attribute that it sets, runs as part of it.
				if isCallable(s) || !isCallable(&f.Symbols[f.owners[at]]) {
					f.owners[at] = int32(i)
				}
			}
		}
	}
	return f.owners[min(line, len(f.owners)-1)]
}

// function returns the function that holds a line, or 0.
func (f *File) function(line int) int32 {
	if owner := f.owner(line); isCallable(&f.Symbols[owner]) {
		return owner
	}
	return 0
}

// decorated returns the symbol that a decorator stands on.
func (f *File) decorated(decorator *expr) int32 {
	owner := f.owner(decorator.line)
	for i := owner; i > 0; i = f.Symbols[i].Parent { // a class may share the line with its first member
		if f.Symbols[i].Name == decorator.assigned {
			return i
		}
	}
	return owner
}

// addString records a string, or a sum in place of the strings that it is made of.
func (f *File) addString(e *expr) *expr {
	if e.kind == sumExpr {
		if !slices.ContainsFunc(e.args, func(part *expr) bool { return part.kind == textExpr || part.kind == sumExpr }) {
			return e
		}
		for len(f.strings) > 0 && slices.Contains(e.args, f.strings[len(f.strings)-1]) {
			f.strings = f.strings[:len(f.strings)-1]
		}
	}
	f.strings = append(f.strings, e)
	return e
}

// place is where an expression stands: the call that it is an argument of, and the variable that it is assigned to.
type place struct {
	within   *expr
	assigned string
}

func (f *File) newExpr(at place, line, endLine int) *expr {
	if len(f.spare) == 0 {
		f.spare = make([]expr, 32)
	}
	e := &f.spare[0]
	e.line, e.endLine, e.within, e.assigned, f.spare = line, endLine, at.within, at.assigned, f.spare[1:]
	return e
}

func (p place) inside(call *expr) place { return place{call, p.assigned} }
