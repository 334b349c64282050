package nominal

import "slices"

// This file chooses between overloads as C# does, for a Dialect that Reifies. An overload is dropped if another takes no
// argument worse and one better, where the best is an argument's very type, which a type parameter always becomes. A tie goes
// to the overload that is not generic, gathers no arguments and needs no defaults. An argument whose type is not known leaves
// every overload that its type could have decided between.

// Convertible names a member that a type is given if it declares an implicit conversion, to or from anything.
const Convertible = "<implicit>"

// voidType is the result of a function that returns nothing.
const voidType = "void"

// A candidate is one way for a function to take a call's arguments.
type candidate struct {
	match
	passings []passing
	gathers  bool
}

// A passing is one argument, or an extension's receiver, as a parameter takes it.
type passing struct {
	declared, inferred value // the parameter's type, before and after its type parameters are replaced
	conversion         conversion
	identical          bool
}

// candidates returns the ways in which a function may take a call's arguments: none, one or, if it is variadic, two.
func (r *Resolver) candidates(m match, call *Expr) (ways []candidate) {
	d, spelt := m.decl, len(r.typeArguments(call))
	if d.Name == Constructor { // they are its type's
		spelt = 0
	} else if spelt > 0 && spelt != len(d.TypeParams) {
		return nil
	}
	bound := r.bindingsOf(m, call)
	pass := func(declared, given value) passing {
		p := passing{declared: declared, inferred: bound.apply(declared)}
		if declared.kind == variableValue && spelt == 0 && slices.Contains(d.TypeParams, declared.name) && !given.is(nullType) {
			p.conversion, p.identical = r.convertsReified(given, declared), true
		} else {
			p.conversion, p.identical = r.convertsReified(given, p.inferred), !given.guessed && identical(given, p.inferred, 0)
		}
		if given.is(functionType) && given.arg(0).is(voidType) && r.asFunction(declared).arg(0).kind == variableValue {
			p.conversion = never // void is no type argument
		}
		return p
	}
	for _, gathers := range []bool{false, true} {
		way, last := candidate{match: m, gathers: gathers}, len(d.Params)-1
		if gathers && !d.Has(Variadic) || !gathers && d.Has(Variadic) && len(call.kids)-1 != len(d.Params) {
			continue
		}
		for i, arg := range call.kids[1:] {
			at := min(i, last)
			if label := labelOf(arg); label != "" {
				at = slices.IndexFunc(d.Params, func(p Param) bool { return p.Label == label })
			}
			if at < 0 {
				return nil
			}
			declared := r.value(d.Params[at].Type)
			if gathers && at == last {
				declared = declared.arg(0)
			}
			way.passings = append(way.passings, pass(declared, r.value(arg)))
		}
		if d.Has(Extension) {
			way.passings = append(way.passings, pass(r.value(d.Owner), m.receiver))
		}
		if !slices.ContainsFunc(way.passings, func(p passing) bool { return p.conversion == never }) {
			ways = append(ways, way)
		}
	}
	return ways
}

// applies reports whether a declaration that takes as many arguments as a call has may also take their types.
func (r *Resolver) applies(m match, call *Expr) bool {
	return !r.dialect.Reifies || m.decl.Sort != Functions || call.n&uncounted != 0 || len(r.candidates(m, call)) > 0
}

// best keeps the overloads that the arguments may select.
func (r *Resolver) best(list []match, call *Expr) []match {
	if call.n&uncounted != 0 || slices.ContainsFunc(list, func(m match) bool { return m.decl.Sort != Functions }) {
		return list
	}
	var ways []candidate
	for _, m := range list {
		ways = append(ways, r.candidates(m, call)...)
	}
	return preferred(list, func(m match) bool {
		return slices.ContainsFunc(ways, func(way candidate) bool {
			return way.decl == m.decl && !slices.ContainsFunc(ways, func(other candidate) bool { return r.better(other, way) })
		})
	})
}

// better reports whether a is chosen in every case in which b could take the arguments.
func (r *Resolver) better(a, b candidate) bool {
	if len(a.passings) != len(b.passings) {
		return false
	}
	wins, narrower := false, false
	for i, p := range a.passings {
		switch q := b.passings[i]; {
		case p.identical && q.identical, identical(p.inferred, q.inferred, 0), identical(p.declared, q.declared, 0):
			narrower = narrower || q.declared.kind == variableValue && p.declared.kind != variableValue
		case p.identical && (q.conversion.sure() || p.declared.kind != variableValue || q.declared.is(r.dialect.Library.Root) && b.gathers):
			wins = true
		case p.conversion.sure() && !q.identical && r.betterTarget(p.inferred, q.inferred):
			wins = true
		default:
			return false
		}
	}
	switch genericA, genericB := len(a.decl.TypeParams) > 0, len(b.decl.TypeParams) > 0; {
	case wins:
		return true
	case genericA != genericB:
		return genericB
	case a.gathers != b.gathers:
		return b.gathers
	case a.gathers:
		return len(a.decl.Params) > len(b.decl.Params)
	}
	return narrower || len(a.decl.Params) < len(b.decl.Params)
}

// betterTarget reports whether one type is the narrower of two. A lambda that has a result goes to the delegate that takes it.
func (r *Resolver) betterTarget(a, b value) bool {
	if f, g := r.asFunction(a), r.asFunction(b); f.is(functionType) && g.is(functionType) {
		return g.arg(0).is(voidType) && !f.arg(0).is(voidType) || f.arg(0).is("Task") && !g.arg(0).is("Task") && !g.arg(0).is(voidType)
	}
	a.open, b.open = false, false
	return r.convertsReified(a, b).sure() && !r.convertsReified(b, a).sure()
}

// identical reports whether two values are known to have one type, with the same type arguments.
func identical(a, b value, depth int) bool {
	arrays := a.is(arrayType) && b.is(arrayType)
	if !sameType(a, b) && !arrays || len(a.args) != len(b.args) && a.kind != variableValue || depth > maxNesting {
		return false
	}
	return a.kind == variableValue || slices.EqualFunc(a.args, b.args, func(x, y value) bool { return identical(x, y, depth+1) })
}

// convertsReified is converts where type arguments count, and where a type may declare conversions of its own.
func (r *Resolver) convertsReified(given, declared value) conversion {
	if given.is(functionType) && !given.guessed && declared.kind != variableValue {
		return r.convertsLambda(given, declared)
	}
	c := r.converts(given, declared)
	if c == never {
		literal := given.is("int") && slices.ContainsFunc([]string{"byte", "sbyte", "short", "ushort", "uint", "ulong"}, declared.is)
		if literal || r.isConvertible(given) || r.isConvertible(declared) {
			return perhaps
		}
		return never
	}
	if ancestor, ok := r.asAncestor(given, declared); ok && declared.kind != variableValue {
		for i, wanted := range declared.args {
			if arg := ancestor.arg(i); wanted.kind != variableValue && !identical(arg, wanted, 0) {
				if r.converts(arg, wanted) == never && r.converts(wanted, arg) == never { // the parameter may vary either way
					return never
				}
				c = max(c, min(perhaps, r.converts(arg, wanted)))
			}
		}
	}
	return c
}

func (r *Resolver) isConvertible(v value) bool {
	return v.kind == typedValue && r.typeMember(v, Convertible, Values).ok()
}

// convertsLambda says whether a lambda, or a delegate's value, can be passed as a type.
func (r *Resolver) convertsLambda(lambda, declared value) conversion {
	function := r.asFunction(declared)
	switch {
	case !function.is(functionType) && declared.kind == typedValue && !r.isConvertible(declared):
		return never
	case !function.is(functionType) && declared.is(r.dialect.Library.Root):
		return perhaps
	case !function.is(functionType):
		if declared.kind == libraryValue && r.dialect.libraryType(declared.name) != nil {
			return never
		}
		return perhaps
	case len(lambda.args) < 2:
		return perhaps
	case len(lambda.args) != len(function.args):
		return never
	}
	for i := 2; i < len(lambda.args); i++ {
		if r.converts(function.arg(i), lambda.arg(i)) == never {
			return never
		}
	}
	switch result, wanted := lambda.arg(0), function.arg(0); {
	case wanted.is(voidType):
		return bySubtype
	case result.is(voidType):
		return never
	default:
		if c := r.converts(result, wanted); c != never || !r.isConvertible(result) && !r.isConvertible(wanted) && !result.is("int") {
			return c
		}
		return perhaps
	}
}
