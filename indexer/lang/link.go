package lang

import (
	"strconv"

	"mars/indexer/graph"
)

// Ref names a symbol in a way that survives edits elsewhere in its file.
type Ref struct {
	Path string
	Key  string // as Keys gives it; "" is the file itself
}

// Keys returns the key of each symbol of a file: its qualified name, with "#2",
// "#3" and so on after a repeated one, and "" for the file.
func Keys(symbols []graph.Symbol) []string {
	keys := make([]string, len(symbols))
	seen := make(map[string]int, len(symbols))
	for i := 1; i < len(symbols); i++ {
		name := symbols[i].QualifiedName
		seen[name]++
		if n := seen[name]; n > 1 || name == "" {
			name += "#" + strconv.Itoa(n)
		}
		keys[i] = name
	}
	return keys
}

// Link is one occurrence of a use. Its target is To or, when To.Path is empty, Name.
//
// For a call that dispatches dynamically, link only to the method that the
// receiver's type declares, and give every overriding method an Implements link
// to the method it overrides: readers derive the candidate edges.
type Link struct {
	From       int32 // index of the nearest named symbol; 0 for top-level code
	Line       int   // in a call that spans lines, the line of the callee's name
	Type       graph.EdgeType
	Confidence graph.Confidence
	To         Ref
	// Direct rules out dynamic dispatch: super.m() reaches no override of m. With Member, it
	// says that code outside the repo made the receiver.
	Direct bool
	// TypeOnly marks a use that runs nothing, such as an annotation.
	TypeOnly bool

	// Name is a name that could not be bound. Without Member it is a name that
	// should be in the repo and is not (for an import, the last segment of the
	// module's path, less any extension); it leads from a deleted symbol to its users.
	Name string
	// Member makes Name stand for every method and field of that name in the language.
	// Use Candidate if a trace should show those edges and Weak if not.
	Member bool

	// Inherited replaces From in an Implements link when the implementing method is
	// declared in another file, and only this file's type joins it to the interface.
	Inherited Ref
}

// File is a file that is being linked.
type File struct {
	*Tree // records what this file's links depend on

	Path    string
	Flags   graph.FileFlags
	Symbols []graph.Symbol
	Data    []byte
	// Source reads the file again, for a language that keeps no references in Data.
	// It returns nil if the file has changed; the indexer then starts it afresh.
	Source func() []byte
	// Few says that the refresh links only a few folders, so that work done for the sake of other files would be wasted.
	Few bool

	// Add records a link. Order does not matter, and repeats are dropped.
	Add func(Link)
	// Entangled says that this file affects others' links in a way that no key
	// records. A change to the file, or to this flag, links its whole language again.
	Entangled bool
}
