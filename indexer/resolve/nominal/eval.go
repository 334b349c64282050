package nominal

import "slices"

var unknownResult = &result{}

func (r *Resolver) value(e *Expr) value { return r.eval(e).value }

func (r *Resolver) values(list []*Expr) []value {
	if len(list) == 0 {
		return nil
	}
	values := make([]value, len(list))
	for i, e := range list {
		values[i] = r.value(e)
	}
	return values
}

// eval returns what an expression names and holds. The result must not be modified.
func (r *Resolver) eval(e *Expr) *result {
	if e == nil {
		return unknownResult
	}
	if known := r.results[e]; known != nil {
		return known
	}
	if !r.descend() {
		return &result{found: found{miss: blind, name: e.Head()}}
	}
	defer r.ascend()
	r.results[e] = unknownResult // all that a cycle sees
	out := &result{}
	switch e.op {
	case opName, opMember:
		if out.found = r.resolve(e, nil); out.ok() {
			out.value = r.common(out.matches, r.held)
		}
		if d := out.value.decl; e.want == AnyType && d != nil && len(out.value.args) == 0 {
			out.value.args = r.withDefaults(d, nil)
		}
	case opCall:
		r.call(e, out)
	case opApply:
		out.found = r.apply(r.eval(e.kid(0)).found, e.kids[1:])
	case opModule:
		out.found = r.module(e.file, e.name)
	case opDecl:
		if d := r.declOf(e); d != nil {
			out.matches = []match{{decl: d}}
			out.value = r.held(out.matches[0])
		}
	default:
		out.value = r.evalValue(e)
	}
	if out.value.spend(maxValueSize) < 0 {
		out.value = value{}
	}
	r.results[e] = out
	return out
}

// evalValue evaluates the expressions that name nothing.
func (r *Resolver) evalValue(e *Expr) value {
	switch e.op {
	case opLibrary:
		return library(e.name, r.values(e.kids)...)
	case opVariable:
		return value{kind: variableValue, name: e.name, args: r.values(e.kids)}
	case opSpace, opLocal:
		return spaceOf(e.space(e.file))
	case opReceiver:
		for scope := e.kid(0); scope != nil; scope = scope.kid(0) {
			if v := r.value(scope.kid(1)); scope.op == opInside && !v.is(tupleType) {
				return v
			}
		}
		return value{}
	case opGiven:
		return r.given(e.kid(0), e.kid(1), int(e.n))
	case opEither:
		return r.either(r.values(e.kids))
	case opArithmetic:
		return r.arithmetic(e.name, r.values(e.kids))
	}
	v := r.value(e.kid(0))
	switch e.op {
	case opItem, opIndex:
		return r.element(v, e.op == opIndex)
	case opNth:
		if v.is(tupleType) || v.is("pair") || v.is("Pair") || v.is("KeyValuePair") {
			return v.arg(int(e.n))
		}
		return value{}
	case opAwaited:
		return r.awaited(v)
	case opTarget:
		if v.kind == libraryValue && r.dialect.means(v.name, transparent) {
			return v.arg(0)
		}
	case opParameter:
		return r.asFunction(v).arg(int(e.n) + 2)
	case opSuper:
		v.super = true
	}
	return v
}

// maxAlternatives is how many types a value may have before it counts as unknown.
const maxAlternatives = 4

// common returns the value on which all matches agree, or else a variable that may be any of theirs.
func (r *Resolver) common(matches []match, valueOf func(match) value) value {
	var list []value
	for _, m := range matches {
		if m.weak {
			continue
		}
		v := valueOf(m)
		if v.guessed = v.guessed || m.guessed; len(matches) == 1 {
			return v
		}
		i := slices.IndexFunc(list, func(other value) bool { return sameType(other, v) })
		switch {
		case v.kind < libraryValue, i < 0 && len(list) == maxAlternatives:
			return value{}
		case i < 0:
			list = append(list, v)
		case !sameType(list[i].arg(0), v.arg(0)):
			list[i].args = nil
		}
	}
	switch len(list) {
	case 0:
		return value{}
	case 1:
		return list[0]
	}
	return value{kind: variableValue, guessed: true, args: list}
}

// held is the value of a declaration that is named and not called.
func (r *Resolver) held(m match) value {
	switch d := m.decl; {
	case d.Sort&Types != 0:
		return value{kind: typedValue, decl: d}
	case d.Sort&(Values|Aliases|Spaces) != 0:
		return r.returned(m, nil)
	case d.Sort&Functions != 0 && len(d.Params) == 0 && r.dialect.Synonyms != nil: // a getter, read as a property
		return r.returned(m, nil)
	case d.Sort&Functions != 0 && r.dialect.Traits:
		return library(functionType, r.returned(m, nil))
	}
	return value{}
}

// apply gives type arguments to what a name has led to.
func (r *Resolver) apply(f found, arguments []*Expr) found {
	if len(f.matches) == 1 && f.matches[0].decl.Sort&Aliases != 0 && len(f.matches[0].decl.TypeParams) > 0 {
		alias := f.matches[0].decl
		f.value = bind(alias.TypeParams, r.withDefaults(alias, r.values(arguments))).apply(f.value)
	} else if f.value.kind == typedValue {
		f.value.args = r.withDefaults(f.value.decl, r.values(arguments))
	} else if f.value.kind == libraryValue {
		f.value.args = r.values(arguments)
	}
	return f
}

// withDefaults completes the arguments of a type, if those that are left out have defaults.
func (r *Resolver) withDefaults(d *Decl, arguments []value) []value {
	if missing := len(d.TypeParams) - len(arguments); missing > 0 && missing <= len(d.Defaults) {
		return append(arguments, r.values(d.Defaults[len(d.Defaults)-missing:])...)
	}
	return arguments
}

// call finds what a call runs and what it yields.
func (r *Resolver) call(call *Expr, out *result) {
	callee, arguments := call.kid(0), []*Expr(nil)
	if callee != nil && callee.op == opApply {
		callee, arguments = callee.kid(0), callee.kids[1:]
	}
	makes := call.n&constructs != 0
	switch {
	case callee == nil:
		return
	case makes || callee.op != opName && callee.op != opMember:
		if out.found = r.eval(callee).found; !makes && len(out.matches) == 0 {
			out.value = r.invoked(out.value)
		}
	default:
		if out.found = r.resolve(callee, call); out.ok() {
			makes = out.matches[0].decl.Sort&AnyType != 0
			out.value = r.common(out.matches, func(m match) value { return r.yielded(m, call) })
		} else {
			out.value = r.outsideResult(out.found, call)
		}
	}
	if len(arguments) > 0 && (makes || !out.ok() && out.builtin == nil && callee.op == opName) {
		out.found = r.apply(out.found, arguments)
	}
	if makes {
		r.construct(call, out)
	}
}

func (r *Resolver) yielded(m match, call *Expr) value {
	switch sort := m.decl.Sort; {
	case sort&Functions != 0:
		return r.returned(m, call)
	case sort&AnyType != 0:
		return r.held(m)
	}
	return r.invoked(r.held(m))
}

// invoked is the result of calling a value.
func (r *Resolver) invoked(v value) value {
	return r.asFunction(v).arg(0)
}

// construct adds the constructors that a call of a type may run.
func (r *Resolver) construct(call *Expr, out *result) {
	for _, typ := range out.value.alternatives() {
		if typ.kind != typedValue && typ.kind != libraryValue {
			continue
		}
		f, fits := r.choose(r.member(typ, Constructor, Functions), call.file, call)
		for _, m := range f.matches {
			// One that does not fit gives way to a constructor that the compiler or a library supplies.
			m.weak = m.weak || !fits
			out.constructors = append(out.constructors, m)
		}
	}
	if made := &out.value; made.kind == typedValue && len(made.args) == 0 && len(made.decl.TypeParams) > 0 && len(out.constructors) == 1 {
		made.args = r.bindingsOf(out.constructors[0], call).apply(r.lineage(made.decl).types[0]).args
	}
}
