// Package syntax parses source with tree-sitter's grammars and hands the tree to Go as one array.
//
// A file without a syntax error is parsed by the quick parser (quick.h), which finds the same tree as
// tree-sitter's runtime in a fraction of the time. That runtime takes the other files, and recovers from their errors.
//
// A call from Go into C costs more than most nodes take to parse, so a single call parses the
// file and walks it. The walk leaves out brackets, commas, semicolons and quotes, and puts comments
// in a list of their own, so that "the first child" never turns out to be one of them.
package syntax

/*
#cgo CFLAGS: -O2
#include <stdlib.h>
#include "arena.h"
#include "flatten.h"
*/
import "C"

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

// Limits on one file. Extractors recurse over the tree, and MaxDepth is what bounds their stacks.
const (
	MaxNesting     = 15_000 // brackets open at once
	MaxDepth       = 50_000 // levels of the syntax tree
	MaxParseTime   = 10 * time.Second
	MaxParseMemory = 1 << 30 // bytes
)

// The binding routes every allocation through Go, which slows parsing by a third.
// Its parsers and trees must not be used beside this package, which replaces that allocator.
var installArenas = sync.OnceFunc(func() { C.arena_install() })

// A Grammar parses one language. It is safe for concurrent use.
type Grammar struct {
	source func() unsafe.Pointer
	once   sync.Once

	language unsafe.Pointer
	kinds    []string // by kind id, then "ERROR", then "" for the absent node
	named    []bool
	fields   []string
	actions  []C.uint8_t
}

// NewGrammar takes a grammar module's Language function, which it calls on first use.
func NewGrammar(language func() unsafe.Pointer) *Grammar {
	return &Grammar{source: language}
}

func (g *Grammar) load() {
	installArenas()
	g.language = g.source()
	language := sitter.NewLanguage(g.language)
	for id := range uint16(language.NodeKindCount()) { //nolint:gosec // tree-sitter's ids have 16 bits
		kind, named := language.NodeKindForId(id), language.NodeKindIsNamed(id)
		g.kinds = append(g.kinds, kind)
		g.named = append(g.named, named)
		g.actions = append(g.actions, actionFor(kind, named))
	}
	g.kinds = append(g.kinds, "ERROR", "")
	g.named = append(g.named, true, false)
	g.fields = []string{""}
	for id := range uint16(language.FieldCount()) { //nolint:gosec // as above
		g.fields = append(g.fields, language.FieldNameForId(id+1))
	}
}

func actionFor(kind string, named bool) C.uint8_t {
	switch {
	case named && strings.HasSuffix(kind, "comment"):
		return C.FLAT_COMMENT
	case kind == "(", kind == "[", kind == "{", kind == "${":
		return C.FLAT_OPEN
	case kind == ")", kind == "]", kind == "}":
		return C.FLAT_CLOSE
	case kind == ",", kind == ";", kind == `"`, kind == "'", kind == "line_continuation":
		return C.FLAT_DROP
	}
	return C.FLAT_KEEP
}

// Parse returns the tree of src, which must not change while the tree is in use. Syntax errors
// become nodes of kind "ERROR". It fails only past a limit, with the reason to skip the file.
func (g *Grammar) Parse(src []byte) (*Tree, error) {
	return g.parseWithin(src, MaxParseTime, MaxParseMemory, true)
}

func (g *Grammar) parseWithin(src []byte, limit time.Duration, memory uint64, tryQuick bool) (*Tree, error) {
	g.once.Do(g.load)
	flat := C.flat_parse(g.language, &g.actions[0], C.uint32_t(len(g.actions)),
		(*C.char)(unsafe.Pointer(unsafe.SliceData(src))), C.uint32_t(len(src)),
		C.flat_limits{nesting: MaxNesting, depth: MaxDepth, cpu_nanos: C.int64_t(limit), memory: C.uint64_t(memory)}, C.bool(tryQuick))
	defer C.free(unsafe.Pointer(flat.nodes.items))
	defer C.free(unsafe.Pointer(flat.comments.items))

	switch flat.status {
	case C.FLAT_TOO_SLOW:
		return nil, fmt.Errorf("parsing took more than %s", limit)
	case C.FLAT_TOO_BIG:
		return nil, fmt.Errorf("parsing took more than %d MiB of memory", memory>>20)
	case C.FLAT_TOO_NESTED:
		return nil, fmt.Errorf("brackets are nested more than %d deep", MaxNesting)
	case C.FLAT_TOO_DEEP:
		return nil, fmt.Errorf("syntax is nested more than %d levels deep", MaxDepth)
	}
	return &Tree{
		HasError: bool(flat.has_error),
		quick:    bool(flat.quick),
		grammar:  g,
		src:      unsafe.String(unsafe.SliceData(src), len(src)),
		nodes:    entries(flat.nodes),
		comments: entries(flat.comments),
	}, nil
}

func entries(list C.flat_list) []entry {
	return slices.Clone(unsafe.Slice((*entry)(unsafe.Pointer(list.items)), list.len))
}
