// Package lang is the contract between the indexer and a language.
//
// Indexing has two stages. Extract turns one file's bytes into Facts, and may
// depend on nothing else, because facts are cached by path and content. Link binds
// that file's references, and may learn about other files only through Tree, which
// records every key it is asked for, found or not. When the values under a key
// change, the files that asked for it are linked again; that is why an incremental
// refresh equals a rebuild. So publish narrow keys (one per name), and keep line
// numbers out of their values.
//
// A language is a folder beside this one, plus a file in package all that adds it.
package lang

import (
	"context"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
)

// MaxDepth is the deepest syntax that a language needs to read.
const MaxDepth = 15000

// Language reads one family of source files. Its methods are called from many
// goroutines. Making one must be cheap: load grammars on first use.
type Language interface {
	// Name identifies the language. Member links match only within one Name.
	Name() string
	// Version must change whenever Extract or Link would give another result.
	Version() int
	// Match returns the label that users see for a path ("typescript",
	// "javascript"), or "" if it does not read that path. It also claims the
	// configuration files that linking needs. It runs for every file of every scan.
	Match(path string) string
	// Extract reads one file; src has no byte-order mark, and may be any bytes.
	// Syntax errors are ordinary input. An error skips the file, with its text as
	// the reason. ctx carries the time limit.
	Extract(ctx context.Context, path string, src []byte) (*Facts, error)
	// NewLinker starts one refresh. The linker may cache for as long as it lives.
	NewLinker() Linker
}

// Linker binds references. Link is called from many goroutines, each time with
// files of one folder: those that need linking, which may not be all of it.
type Linker interface {
	Link(ctx context.Context, files []*File) error
}

// A FolderLinker pays for a whole folder with each call of Link, so it gets all of a folder's files in one.
// Any other Linker gets a large folder in parts, which bounds memory and keeps every core busy.
type FolderLinker interface {
	Linker
	LinksWholeFolders()
}

// Facts is what one file says by itself.
type Facts struct {
	Flags graph.FileFlags // the indexer adds Generated for minified text and the usual markers
	// Symbols[0] is the file; a parent comes before its children. The indexer fills
	// in ID, Path, Language, a missing NameLine and the file's line range, and derives
	// the search text from the line ranges.
	Symbols []graph.Symbol
	// Exports is what other files' linkers may see of this one.
	Exports []Export
	// Data is for this file's own linking: its raw references, in any encoding.
	Data []byte
}

// Export publishes a value under a key. All languages share one key space, so
// start keys with a prefix of your own. A file may publish a key several times.
type Export struct {
	Key   string
	Value []byte
}

// NewFacts returns facts that hold only the file's own symbol.
func NewFacts(file string) *Facts {
	return &Facts{Symbols: []graph.Symbol{{Name: path.Base(file), QualifiedName: file, Kind: graph.KindFile}}}
}

// Add appends a symbol and returns its index.
func (f *Facts) Add(s graph.Symbol) int32 {
	f.Symbols = append(f.Symbols, s)
	return int32(len(f.Symbols) - 1)
}

// ImportsKey holds the modules that a file imports by an absolute name, one a line. No linker reads it: it tells which
// other repos the file may use.
const ImportsKey = "imports"

// ExportImports publishes the names of imported modules under ImportsKey.
func (f *Facts) ExportImports(modules []string) {
	if len(modules) > 0 {
		slices.Sort(modules)
		f.Export(ImportsKey, []byte(strings.Join(slices.Compact(modules), "\n")))
	}
}

// Export publishes a value under a key.
func (f *Facts) Export(key string, value []byte) {
	f.Exports = append(f.Exports, Export{Key: key, Value: value})
}
