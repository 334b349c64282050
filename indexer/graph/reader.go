package graph

import (
	"context"
	"errors"
)

// ErrChanged reports that a file on disk is no longer the one that was indexed,
// so the graph's line numbers do not apply to it.
var ErrChanged = errors.New("the file changed since it was indexed")

// Reader is one consistent snapshot of a graph, for use by one goroutine.
//
// Returned slices may be shared with a cache and must not be modified. A read
// that fails returns nothing and sets Err, which whoever opened the Reader checks
// before it trusts the answer.
type Reader interface {
	// Root is the absolute path of the tree.
	Root() string
	// Freshness says how the snapshot relates to the tree.
	Freshness() Freshness
	// Totals counts the graph.
	Totals() Totals
	// Skipped lists what was left out, by path.
	Skipped() []Skipped
	// Unread lists the source files in languages that mars has no reader for, by path.
	Unread() []string

	// Files lists the indexed files by path.
	Files() []File
	// File returns a file without touching the disk.
	File(id FileID) File
	// FileByPath finds a file by its path from the root.
	FileByPath(path string) (File, bool)
	// Source reads a file from the tree, less any byte-order mark. It returns
	// ErrChanged unless those bytes are the ones that were indexed.
	Source(id FileID) ([]byte, error)

	// Symbols lists a file's symbols; a symbol's position is its ID.Index.
	Symbols(id FileID) []Symbol
	// Symbol returns one symbol.
	Symbol(id ID) Symbol
	// Owner returns the type or function that a symbol belongs to: its Parent or, for
	// a method declared apart from its type, that type. It is false at top level.
	Owner(id ID) (ID, bool)
	// Named finds the symbols whose Name (a file's base name) matches, ignoring case.
	Named(name string) []ID
	// Names lists up to limit distinct lower-cased names that start with prefix, in order.
	Names(prefix string, limit int) []string

	// Inbound lists the edges into a symbol, of every confidence. For a method it
	// adds, as Dispatched, the uses of methods that it implements or overrides and
	// the uses of its name on unknown receivers.
	Inbound(id ID) []Edge
	// Outbound lists the edges out of a symbol (not those of symbols nested in it),
	// with the Dispatched edges that mirror Inbound's.
	Outbound(id ID) []Edge
	// Written is the part of Outbound that the symbol's own text names. It is far cheaper, since it follows no dispatch.
	Written(id ID) []Edge
	// Uses estimates how many files use a symbol, far more cheaply than Inbound.
	Uses(id ID) int
	// Dependencies lists the other files that a file has edges into, with their number.
	Dependencies(id FileID) []Dependency
	// Mentions lists the unbound occurrences of a name: what is left of the edges
	// into a symbol once it is deleted.
	Mentions(name string) []Mention

	// Postings lists the symbols that hold a search term, as package terms spells
	// it. The postings of one file are adjacent.
	Postings(term string) []Posting

	// Exports lists what files published under a key in their Facts.Exports, by path.
	Exports(key string) []Export
	// Outline extracts the symbols of arbitrary bytes, such as the old version of
	// a file. They carry no ID.File. It returns nil for a path that no language reads.
	Outline(ctx context.Context, path string, src []byte) ([]Symbol, error)

	// Err returns the first read that failed.
	Err() error
}

// Dependency counts the edges from one file into another.
type Dependency struct {
	File  FileID
	Edges int
}

// Export is a value that a file published under some key.
type Export struct {
	Path  string
	Value []byte
}

// Posting says how one symbol holds one search term. Each line of a file belongs
// to its innermost symbol, so a file's counts are the sums over its postings.
type Posting struct {
	ID     ID
	Kind   uint8  // position in Kinds
	InName bool   // in the symbol's name; for a file, in its path
	Doc    uint16 // occurrences in its doc comment
	Body   uint16 // occurrences in its other lines, the declaration included
	Length uint32 // the symbol's own length in terms, rounded
}
