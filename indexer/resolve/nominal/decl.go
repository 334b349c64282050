package nominal

import (
	"strings"

	"mars/indexer/lang"
)

// Flags are facts about a declaration.
type Flags uint16

// The flags of a declaration.
const (
	Interface  Flags = 1 << iota // a type that others implement
	Private                      // only its own file can name it
	Prototype                    // stands for a definition elsewhere
	Overriding                   // may override a method, perhaps one of outside code
	Virtual                      // may be overridden
	Extension                    // a member that a type can have without its lineage showing it
	Variadic                     // takes any number of further arguments
	Definition                   // may have a Prototype
	Fallback                     // it may not be compiled, and then the name means outside code's
	Required                     // a method of an interface that each implementer must have
	Generated                    // it has no symbol, since a macro writes it at its file's top level

	extends   // not a name: it gives its Owner more Bases and members
	anchored  // with extends: its Bases are not its Owner's, which only makes it reachable
	anonymous // has no symbol
)

// Constructor is the member name of every constructor, whatever its symbol is called.
const Constructor = "<init>"

// Arity parts a type's name from the number of its type parameters, in a language where that number tells types apart.
const Arity = "`"

// spelling returns a name as the source has it.
func spelling(name string) string {
	name, _, _ = strings.Cut(name, Arity)
	return name
}

// A Space is a place that holds names.
type Space struct {
	File string // "" for a namespace that files share
	Name string
}

// A Param is one parameter of a function. A method's receiver is not one.
type Param struct {
	Label    string
	Type     *Expr
	Optional bool
}

// A Decl is what other files may know of a declaration.
type Decl struct {
	Name       string
	Sort       Sort
	Flags      Flags
	Type       *Expr   // a value's type, a function's result, an alias's target
	Owner      *Expr   // the type that it is a member of, when it is written outside that type
	Bases      []*Expr // a type's supertypes; for a method, the one interface that it implements
	TypeParams []string
	Defaults   []*Expr // of a type: what its last TypeParams stand for where they are left out
	Params     []Param
	FullName   string // set on each part of a type that may be written in several

	Path  string // set while linking
	Space Space  // for a member written inside its type, that type's file and key

	key      string   // its symbol's key, or what stands for one
	index    int32    // its symbol, while extracting
	under    string   // the export key
	runs     []string // keys of what may run unasked: an extension's members, a class's test cases
	requires []string // the names of an interface's Required methods
	home     *Expr    // the type in whose body it is written, if it overrides or is a prototype
	self     *Expr
	parts    []*Decl // the other parts of its type, while linking
	joined   bool    // it is among the parts of another
}

// Self returns an expression for the declaration itself.
func (d *Decl) Self() *Expr {
	if d.self == nil {
		d.self = &Expr{op: opDecl, name: d.under, kids: []*Expr{Library(d.key)}}
	}
	return d.self
}

// Index returns the position of the declaration's symbol among its file's.
func (d *Decl) Index() int32 { return d.index }

// Has reports whether the declaration has any of the flags.
func (d *Decl) Has(flags Flags) bool { return d.Flags&flags != 0 }

func (d *Decl) ref() lang.Ref { return lang.Ref{Path: d.Path, Key: d.key} }

// inside is the space of the members that are written in a type's body.
func (d *Decl) inside() Space {
	if d.FullName != "" {
		return Space{Name: d.FullName}
	}
	return Space{d.Path, d.key}
}

// Export keys, less the family's prefix. The owner is a simple name, so a key may hold the
// declarations of several types; it is "" for a name that belongs to no type.
const (
	anyOwner       = "*"
	unnamedOwner   = "?" // a type parameter
	extensionsName = "<extensions>"
	generatorsKey  = "<generators>"
	importsOwner   = "<imports>"
)

func exportKey(owner, name string) string { return owner + "." + name }

func importsKey(s Space) string { return exportKey(importsOwner, s.File+":"+s.Name) }

// An entry of a space's imports gives a name to its target or, under these names, does more.
const (
	Wildcard = "*" // takes in every name of its target
	Include  = "#" // for Resolver.Imported alone
	Renamed  = "=" // before a name: imported under another, for Resolver.Imports alone
)

type importEntry struct {
	name   string
	target *Expr
}
