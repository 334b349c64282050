// Package graph holds the vocabulary of the code graph: files, symbols, edges,
// how far an answer can be trusted, and the Reader that queries are written against.
package graph

// Kind says what sort of declaration a symbol is.
type Kind string

// The kinds of symbol.
const (
	KindFile      Kind = "file"
	KindFunction  Kind = "function"
	KindMethod    Kind = "method"
	KindClass     Kind = "class"
	KindType      Kind = "type"
	KindInterface Kind = "interface"
	KindField     Kind = "field"
	KindConstant  Kind = "constant"
	KindVariable  Kind = "variable"
	KindHeading   Kind = "heading"
	// KindRoute is an HTTP route, named like "GET /checks/{id}". Its parent is the code that registers it.
	KindRoute Kind = "route"
)

// Kinds lists every kind. The store records a kind by its position here.
var Kinds = []Kind{
	KindFile, KindFunction, KindMethod, KindClass, KindType,
	KindInterface, KindField, KindConstant, KindVariable, KindHeading, KindRoute,
}

// EdgeType says how one symbol uses another.
type EdgeType string

// The types of edge. Implements joins a type to an interface, and also a method
// to the method that it implements or overrides; dynamic dispatch follows the latter.
const (
	Calls      EdgeType = "calls"
	References EdgeType = "references"
	Imports    EdgeType = "imports"
	Implements EdgeType = "implements"
	Extends    EdgeType = "extends"
)

// EdgeTypes lists every edge type. The store records a type by its position here.
var EdgeTypes = []EdgeType{Calls, References, Imports, Implements, Extends}

// Confidence says how an edge was established.
type Confidence string

const (
	// Exact edges follow from the language's binding rules.
	Exact Confidence = "exact"
	// Candidate edges are plausible: dynamic dispatch, or a reasoned guess.
	Candidate Confidence = "candidate"
	// Weak edges are too loose to show in a trace. They exist so that test
	// selection stays safe: a method that outside code may call, say.
	Weak Confidence = "weak"
)

// Confidences lists every confidence, strongest first. The store records one by its position here.
var Confidences = []Confidence{Exact, Candidate, Weak}

// SymbolFlags are yes-or-no facts about a symbol.
type SymbolFlags uint16

const (
	// Exported symbols can be named from outside their package or module.
	Exported SymbolFlags = 1 << iota
	// TestCase marks what a test runner can select by name.
	TestCase
	// TestSetup marks what a runner calls around tests: TestMain, a fixture, a hook.
	TestSetup
	// Initializer marks what runs when its file is loaded, such as Go's init.
	Initializer
	// Abstract marks a method that is declared without an implementation.
	Abstract
	// Constructor marks what runs when its parent type is instantiated.
	Constructor
	// Implicit marks a method that outside code or the runtime may call, with no
	// call in sight, wherever a value of its type exists: String, ServeHTTP, __eq__.
	Implicit
	// InlineHandler marks a route whose handler is written in place, so that the route holds its lines.
	InlineHandler
	// Wrapper marks a decorator whose inner functions run only when what it decorates is called.
	Wrapper
)

// FileFlags are yes-or-no facts about a file.
type FileFlags uint16

const (
	// TestFile marks a file that a test runner runs.
	TestFile FileFlags = 1 << iota
	// TestSupport marks a file that serves tests but is not run as one, such as conftest.py.
	TestSupport
	// Generated marks generated or minified source.
	Generated
	// Config marks a file that is read only to link others, such as go.mod.
	Config
	// Broken marks a file with syntax errors, indexed as far as it could be read.
	Broken
	// InlineTests marks ordinary source that also holds test cases, as Rust's does.
	InlineTests
	// Template marks a file that a template engine renders.
	Template
	// Wired marks a file with symbols that a framework routes to, registers or loads.
	Wired
)

// FileID names a file within one Reader. It means nothing in another.
type FileID uint32

// ID names a symbol within one Reader. Index 0 is the symbol of the file itself.
type ID struct {
	File  FileID
	Index int32
}

// File is one indexed file.
type File struct {
	ID       FileID
	Path     string // relative to the root, with forward slashes
	Language string
	Flags    FileFlags
	Size     int64
	Symbols  int // how many it declares, itself included
	Terms    int // its length in search terms
}

// Symbol is one declaration. Lines start at 1 and ranges include both ends.
type Symbol struct {
	Name          string `json:"name"`
	QualifiedName string `json:"qualified_name"`
	Kind          Kind   `json:"kind"`
	Language      string `json:"language"`
	Path          string `json:"path"`
	StartLine     int    `json:"start_line"` // decorators included, a leading comment not
	EndLine       int    `json:"end_line"`
	Signature     string `json:"signature"`
	// Repo is set only in an answer about several repos.
	Repo string `json:"repo,omitempty"`

	ID       ID          `json:"-"`
	Parent   int32       `json:"-"` // index of the enclosing symbol of the same file; 0 at top level
	NameLine int         `json:"-"` // the line that holds the name
	DocStart int         `json:"-"` // the doc comment or docstring; 0 when there is none
	DocEnd   int         `json:"-"`
	Flags    SymbolFlags `json:"-"`
}

// Edge is one occurrence of From using To.
type Edge struct {
	From, To   ID
	Type       EdgeType
	Confidence Confidence
	File       FileID // where it occurs: From's file, but for a method inherited from another file
	Line       int
	// Dispatched is set when the source names another method (one that To
	// implements or overrides) or only a member name, so To is one target of several.
	Dispatched bool
	// TypeOnly is set on a use that runs nothing, such as an annotation.
	TypeOnly bool
}

// Mention is an occurrence of a name that was bound to no particular symbol.
type Mention struct {
	From       ID
	Type       EdgeType
	Confidence Confidence
	Line       int
	Member     bool // a member of an unknown receiver, rather than a name that is declared nowhere
	Foreign    bool // that receiver was made by code outside the repo
}

// Family joins the languages that can name each other's symbols.
func Family(language string) string {
	switch language {
	case "typescript":
		return "javascript"
	case "kotlin":
		return "java"
	case "cpp":
		return "c"
	}
	return language
}
