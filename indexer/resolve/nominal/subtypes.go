package nominal

import "slices"

// This file chooses between overloads as Java does, for a Dialect with Subtypes. Of the methods that take the arguments as
// they are, the most specific one is called. Only if there is none are values boxed, and only then are arguments gathered
// into an array. An argument whose type is not known leaves every overload that its type could have decided between.

// conversion says how a value can be passed as a type, from the best way to none.
type conversion uint8

const (
	bySubtype conversion = iota
	byBoxing
	perhaps
	never
)

func (c conversion) sure() bool { return c < perhaps }

// boxed returns the class that stands for a primitive value where an object is needed, or else the value.
func (r *Resolver) boxed(v value) value {
	if r.isPrimitive(v) {
		v.name = r.dialect.Library.Boxes[v.name]
	}
	return v
}

func (r *Resolver) unboxed(v value) value {
	for primitive, box := range r.dialect.Library.Boxes {
		if v.is(box) {
			v.name = primitive
		}
	}
	return v
}

func (r *Resolver) isPrimitive(v value) bool {
	return v.kind == libraryValue && r.dialect.Library.Boxes[v.name] != ""
}

// converts says how a value can be passed as a declared type. Type arguments are left aside, since no overloads differ only in them.
func (r *Resolver) converts(given, declared value) conversion {
	root := library(r.dialect.Library.Root)
	if declared.kind == variableValue && declared.name != "" {
		if len(declared.args) == 0 {
			return r.converts(given, root)
		}
		return r.converts(given, declared.args[0])
	}
	switch {
	case given.kind < libraryValue || given.guessed || given.open || declared.kind < libraryValue || declared.kind == variableValue:
		return perhaps
	case given.is(nullType) && r.isPrimitive(declared):
		return never
	case given.is(nullType):
		return bySubtype
	case given.is(functionType):
		return r.implementedBy(declared, given)
	case given.is(someNumber):
		if r.converts(library("int"), declared) == never && !r.isPrimitive(r.unboxed(declared)) || declared.is("boolean") {
			return never
		}
		return perhaps
	case r.isPrimitive(given) && !r.isPrimitive(declared):
		return max(byBoxing, r.converts(r.boxed(given), declared))
	case r.isPrimitive(declared) && !r.isPrimitive(given):
		if given = r.unboxed(given); !r.isPrimitive(given) {
			return never
		}
		return max(byBoxing, r.converts(given, declared))
	case declared.is(root.name):
		return bySubtype
	case given.is(arrayType) && declared.is(arrayType):
		return r.convertsElements(given.arg(0), declared.arg(0))
	}
	return r.inherits(given, declared)
}

// convertsElements compares two arrays, whose elements are neither boxed nor widened.
func (r *Resolver) convertsElements(given, declared value) conversion {
	if given.kind >= libraryValue && (r.isPrimitive(given) || r.isPrimitive(declared)) && !sameType(given, declared) {
		return never
	}
	return r.converts(given, declared)
}

// inherits compares two classes, or two primitive types. Nothing is known of the supertypes of a type that has no Signatures.
func (r *Resolver) inherits(given, declared value) conversion {
	if _, ok := r.asAncestor(given, declared); ok {
		return bySubtype
	}
	wanted := r.dialect.libraryType(declared.name)
	if wanted != nil && wanted.final {
		return never
	}
	if given.kind == typedValue && r.lineage(given.decl).unknown {
		return perhaps
	}
	for _, ancestor := range r.ancestors(given) {
		if ancestor.kind == typedValue {
			continue
		}
		described := r.dialect.libraryType(ancestor.name)
		switch {
		case ancestor.kind != libraryValue:
			return perhaps
		case declared.kind == typedValue: // only generated code is both outside the repo and built on it
			if described == nil && declared.decl.Has(Interface) {
				return perhaps
			}
		case described == nil:
			return perhaps
		}
	}
	return never
}

// implementedBy says whether a lambda can be passed as a type.
func (r *Resolver) implementedBy(declared, lambda value) conversion {
	function := r.asFunction(declared)
	switch {
	case function.kind == unknownValue && declared.kind == typedValue && !declared.decl.Has(Interface):
		return never
	case function.kind == unknownValue:
		if t := r.dialect.libraryType(declared.name); t != nil && (t.final || declared.is(r.dialect.Library.Root)) {
			return never
		}
		return perhaps
	case len(lambda.args) >= 2 && len(lambda.args) != len(function.args):
		return never
	}
	return bySubtype
}

// paramTypes returns the types of a function's parameters, as its receiver makes them.
func (r *Resolver) paramTypes(m match) []value {
	types := make([]value, len(m.decl.Params))
	for i, p := range m.decl.Params {
		if types[i] = r.value(p.Type); types[i].kind == variableValue {
			types[i] = r.bindingsOf(m, nil).apply(types[i])
		}
	}
	return types
}

// mayOverride is false for a method whose parameter could not take what an inherited one does. It is then an overload.
func (r *Resolver) mayOverride(nearer, inherited match) bool {
	ours := r.paramTypes(nearer)
	for i, theirs := range r.paramTypes(inherited) {
		if theirs.kind == variableValue && !slices.Contains(inherited.decl.TypeParams, theirs.name) {
			continue // it is one of the class's, whose bounds are not known here
		}
		theirs.open = false
		if c := r.converts(theirs, ours[i]); c == never || c == byBoxing {
			return false
		}
	}
	return true
}

// application is one way for a function to take a call's arguments.
type application struct {
	match
	params      []value // one for each argument
	conversions []conversion
	gathers     bool // the last arguments are put into an array
}

// applications returns the ways in which a function may take a call's arguments: none, one or, if it is variadic, two.
func (r *Resolver) applications(m match, args []value) (ways []application) {
	declared := r.paramTypes(m)
	try := func(way application) {
		for i, arg := range args {
			way.conversions = append(way.conversions, r.converts(arg, way.params[i]))
		}
		if !slices.Contains(way.conversions, never) {
			ways = append(ways, way)
		}
	}
	if len(args) == len(declared) {
		try(application{match: m, params: declared})
	}
	if last := len(declared) - 1; m.decl.Has(Variadic) && last >= 0 && len(args) >= last {
		// One more than there are arguments, so that the elements' types are compared even if none is passed.
		elements := slices.Repeat([]value{declared[last].arg(0)}, len(args)-last+1)
		try(application{match: m, params: slices.Concat(declared[:last], elements), gathers: true})
	}
	return ways
}

// mostSpecific keeps the overloads that the arguments may select. It keeps all if it does not understand one, or if none fits.
func (r *Resolver) mostSpecific(list []match, call *Expr) []match {
	plain := func(m match) bool { // no parameter may be left out, but for the last of a variadic function
		optional := slices.IndexFunc(m.decl.Params, func(p Param) bool { return p.Optional })
		if m.decl.Has(Variadic) {
			return m.decl.Sort == Functions && optional >= 0 && optional == len(m.decl.Params)-1
		}
		return m.decl.Sort == Functions && optional < 0
	}
	if call.n&uncounted != 0 || slices.ContainsFunc(call.kids[1:], func(arg *Expr) bool { return labelOf(arg) != "" }) ||
		slices.ContainsFunc(list, func(m match) bool { return !plain(m) }) {
		return list
	}
	args := r.values(call.kids[1:])
	var ways []application
	for _, m := range list {
		ways = append(ways, r.applications(m, args)...)
	}
	return preferred(list, func(m match) bool {
		return slices.ContainsFunc(ways, func(way application) bool {
			return way.decl == m.decl && !slices.ContainsFunc(ways, func(other application) bool { return r.precedes(other, way) })
		})
	})
}

// precedes reports whether a is chosen in every case in which b could take the arguments.
func (r *Resolver) precedes(a, b application) bool {
	for i, c := range a.conversions {
		if !c.sure() && !sameType(a.params[i], b.params[i]) && !r.takesAll(a.params[i], b.params[i], a.gathers != b.gathers) {
			return false
		}
	}
	if a.decl == b.decl || a.gathers != b.gathers {
		return !a.gathers && b.gathers
	}
	boxesA, boxesB := slices.Contains(a.conversions, byBoxing), slices.Contains(b.conversions, byBoxing)
	if boxesA != boxesB && !a.gathers {
		return boxesB && !slices.Contains(a.conversions, perhaps)
	}
	return r.asSpecific(a, b) && !r.asSpecific(b, a)
}

// takesAll reports whether one parameter takes all that another does. That matters only between phases, since it is then less specific.
func (r *Resolver) takesAll(wide, narrow value, betweenPhases bool) bool {
	narrow.open = false
	return betweenPhases && r.converts(narrow, wide).sure()
}

func (r *Resolver) asSpecific(a, b application) bool {
	for i, p := range a.params[:min(len(a.params), len(b.params))] {
		if p.open = false; r.converts(p, b.params[i]) != bySubtype && !sameType(p, b.params[i]) {
			return false
		}
	}
	return true
}

// arithmetic is the type of an operator's result: the widest of its operands and int, or a string if it can join strings.
func (r *Resolver) arithmetic(operator string, operands []value) value {
	joins := operator == "+"
	if i := slices.IndexFunc(operands, func(v value) bool { return v.is("String") || v.is("boolean") && !joins }); i >= 0 {
		return operands[i]
	}
	widest := library("int")
	for _, operand := range operands {
		operand = r.unboxed(operand)
		switch {
		case !r.isPrimitive(operand) && !operand.is(someNumber) && (joins || operator == "&" || operator == "|" || operator == "^"):
			if len(operands) > 1 && !joins && slices.ContainsFunc(operands, r.isPrimitive) {
				return library(someNumber)
			}
			return value{}
		case !r.isPrimitive(operand) || operand.guessed:
			widest = library(someNumber)
		case r.converts(widest, operand) == bySubtype:
			widest = operand
		}
	}
	return widest
}
