package nominal

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type valueKind uint8

const (
	unknownValue  valueKind = iota
	outsideValue            // what outside code returned, which may have come from the repo
	libraryValue            // of a type that is not the repo's
	typedValue              // of one of the repo's types, or that type itself
	spaceValue              // a module or a namespace
	variableValue           // of a type parameter; args are its bounds
)

// value is what an expression holds. The zero value is unknown.
type value struct {
	kind    valueKind
	guessed bool
	super   bool // seen past its own type's members
	assumed bool // the start of a path that nothing declares, which may yet be the repo's
	open    bool // a type parameter that was left unbound, or the result of outside code that was given the repo's values
	decl    *Decl
	name    string
	file    string
	args    []value
}

func (v value) space() Space { return Space{v.file, v.name} }

func spaceOf(s Space) value { return value{kind: spaceValue, file: s.File, name: s.Name} }

func library(name string, args ...value) value {
	return value{kind: libraryValue, name: name, args: args}
}

func (v value) is(name string) bool { return v.kind == libraryValue && v.name == name }

func (v value) arg(i int) value {
	if i < 0 || i >= len(v.args) {
		return value{}
	}
	arg := v.args[i]
	arg.guessed = arg.guessed || v.guessed
	return arg
}

// alternatives returns the types that a name may mean: several, if it is declared twice.
func (v value) alternatives() []value {
	if v.kind != variableValue || v.name != "" {
		return []value{v}
	}
	list := make([]value, len(v.args))
	for i := range list {
		list[i] = v.arg(i)
	}
	return list
}

// sameType reports whether two values are known to have one type, type arguments aside.
func sameType(a, b value) bool {
	if a.is(arrayType) && b.is(arrayType) {
		return sameType(a.arg(0), b.arg(0))
	}
	return a.kind >= libraryValue && a.kind == b.kind && a.decl == b.decl && a.name == b.name && a.file == b.file
}

func (v value) isMap() bool {
	name := strings.ToLower(v.name)
	return len(v.args) >= 2 && (strings.HasSuffix(name, "map") || strings.HasSuffix(name, "dictionary"))
}

// item is what a library container holds; for a map, the values if indexed and else the pairs.
func (v value) item(indexed bool) value {
	switch {
	case v.kind != libraryValue:
		return value{}
	case v.isMap() && indexed:
		return v.arg(1)
	case v.isMap():
		return library(tupleType, v.arg(0), v.arg(1))
	case len(v.args) == 1 && v.name != tupleType, v.name == "Result":
		return v.arg(0)
	}
	return value{}
}

// maxValueSize bounds the types in a value, which `let a = (a, a)` doubles with each line. A larger one counts as unknown.
const maxValueSize = 256

// spend takes the number of types in a value from a budget, and stops once that is used up.
func (v value) spend(budget int) int {
	budget--
	for i := 0; i < len(v.args) && budget >= 0; i++ {
		budget = v.args[i].spend(budget)
	}
	return budget
}

// isConcrete reports whether a value is of one known type, and not of an interface or a type parameter.
func (v value) isConcrete() bool {
	return v.kind == libraryValue || v.kind == typedValue && !v.decl.Has(Interface)
}

// isOutside reports whether a value came from outside code that had none of the repo's to return.
func (v value) isOutside() bool { return v.kind == outsideValue && !v.open }

// isGeneric reports whether a substitution could change a value.
func (v value) isGeneric() bool { return v.kind == variableValue || len(v.args) > 0 }

// Capitalized reports whether a name starts with a capital, as by convention a type's does.
func Capitalized(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return unicode.IsUpper(first)
}

// miss says why a search found nothing, or may not have found everything.
type miss uint8

const (
	certain    miss = iota
	external        // it leads out of the repo
	undeclared      // it should be declared where it was sought, and is not
	doubtful        // the receiver is probably not the repo's
	blind           // the receiver is unknown
)

// A match is a declaration that a name may mean.
type match struct {
	decl     *Decl
	owner    value // the receiver, as the ancestor that has the member
	receiver value
	guessed  bool
	weak     bool // a namesake, linked only to keep test selection safe
	imported bool
	via      []string // the files whose imports led to it
	reach    Reach
}

// found is the outcome of a search for a name.
type found struct {
	matches []match
	value   value // with no matches
	miss    miss
	name    string   // what was missed, which an import may have renamed
	want    Sort     // with undeclared
	holder  value    // the library value or the module in which it was sought
	builtin *builtin // the library's member that it is, if that has a signature
}

// ok reports whether the search need go no further.
func (f found) ok() bool {
	return slices.ContainsFunc(f.matches, func(m match) bool { return !m.weak })
}

// result is what an expression names and holds.
type result struct {
	found
	constructors []match
}

func comparePath(d *Decl, path string) int { return strings.Compare(d.Path, path) }
