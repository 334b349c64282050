package nominal

import (
	"slices"
	"strings"
)

// This file works out what type parameters stand for in a call, and from that what its lambdas are given.

// bindings say what type parameters stand for. The first of a name whose type is known counts.
type bindings []binding

type binding struct {
	name  string
	value value
}

func bind(names []string, values []value) bindings {
	var b bindings
	for i := range min(len(names), len(values)) {
		b = append(b, binding{names[i], values[i]})
	}
	return b
}

// maxNesting bounds how deep into type arguments a substitution or a comparison goes.
const maxNesting = 6

func (b bindings) apply(v value) value { return b.substitute(v, 0) }

func (b bindings) applyAll(list []value) []value {
	applied := make([]value, len(list))
	for i, v := range list {
		applied[i] = b.apply(v)
	}
	return applied
}

func (b bindings) substitute(v value, depth int) value {
	if v.kind == variableValue && v.name != "" {
		var bound value
		for _, candidate := range b {
			if candidate.name != v.name || bound.kind >= libraryValue && !bound.open {
				continue
			}
			if next := candidate.value; next.kind > bound.kind || next.kind >= libraryValue && !next.open {
				bound = next
			}
		}
		if bound.kind >= libraryValue || bound.kind == outsideValue && len(v.args) == 0 {
			return bound
		}
		if strings.HasPrefix(v.name, libraryVariable) {
			return value{}
		}
		v.open = true
	}
	args := v.args
	if v.args = nil; len(args) > 0 && depth < maxNesting {
		v.args = make([]value, len(args))
		for i, arg := range args {
			v.args[i] = b.substitute(arg, depth+1)
		}
	}
	return v
}

// unify adds what the variables in a declared type must be for it to admit a value.
func (r *Resolver) unify(b bindings, declared, actual value, depth int) bindings {
	switch {
	case actual.kind == unknownValue || actual.is(nullType) || !declared.isGeneric() || depth > maxNesting:
		return b
	case actual.kind == outsideValue: // and so is whatever it holds
		if declared.kind == variableValue && actual.isOutside() {
			return append(b, binding{declared.name, actual})
		}
		for _, arg := range declared.args {
			b = r.unify(b, arg, actual, depth+1)
		}
		return b
	case declared.kind == variableValue:
		b = append(b, binding{declared.name, r.boxed(actual)})
		for _, bound := range declared.args {
			b = r.unify(b, bound, actual, depth+1)
		}
		return b
	case actual.is(functionType): // a lambda's parameters follow from the call, so only its result tells anything
		return r.unify(b, r.asFunction(declared).arg(0), actual.arg(0), depth+1)
	case declared.is(functionType) && r.dialect.Traits: // the name of a variant or a struct, which makes one
		return r.unify(b, declared.arg(0), actual, depth+1)
	}
	if actual, ok := r.asAncestor(actual, declared); ok {
		for i, arg := range declared.args {
			b = r.unify(b, arg, actual.arg(i), depth+1)
		}
	}
	return b
}

// ancestors returns a value's type and all its supertypes that are known, with the type arguments that it gives them.
func (r *Resolver) ancestors(v value) []value {
	switch v.kind {
	case typedValue:
		list := bind(v.decl.TypeParams, v.args).applyAll(r.lineage(v.decl).types)
		for _, ancestor := range list {
			if ancestor.kind == libraryValue {
				list = append(list, r.ancestors(ancestor)[1:]...)
			}
		}
		return list
	case libraryValue:
		if t := r.dialect.libraryType(v.name); t != nil {
			return append([]value{v}, bind(t.params, v.args).applyAll(t.ancestors)...)
		}
	case variableValue:
		var list []value
		for _, bound := range v.args {
			list = append(list, r.ancestors(bound)...)
		}
		return list
	}
	return []value{v}
}

// asAncestor returns a value as one of its supertypes, whose own arguments do not matter.
func (r *Resolver) asAncestor(v, ancestor value) (value, bool) {
	same := func(v value) bool {
		return v.kind == ancestor.kind && v.decl == ancestor.decl && v.name == ancestor.name
	}
	if same(v) {
		return v, true
	}
	for _, found := range r.ancestors(v) {
		if same(found) {
			found.guessed = found.guessed || v.guessed
			return found, true
		}
	}
	return value{}, false
}

// asFunction returns the function type of what can be called, or of an interface that a lambda can implement.
func (r *Resolver) asFunction(v value) value {
	if v.kind == libraryValue && len(v.args) > 0 && r.dialect.means(v.name, transparent) {
		return r.asFunction(v.args[0])
	}
	for _, typ := range r.ancestors(v) {
		if typ.is(functionType) {
			return typ
		}
		if typ.kind != typedValue || !r.dialect.Subtypes || !typ.decl.Has(Interface) || len(typ.decl.requires) != 1 {
			continue
		}
		for _, d := range r.ownMembers(typ, typ.decl.requires[0], Functions) {
			if d.Has(Required) {
				function := library(functionType, r.value(d.Type), library(tupleType))
				for _, p := range d.Params {
					function.args = append(function.args, r.value(p.Type))
				}
				return bind(typ.decl.TypeParams, typ.args).apply(function)
			}
		}
	}
	return value{}
}

// returned is a declaration's Type, as its receiver and the call's arguments make it.
func (r *Resolver) returned(m match, call *Expr) value {
	v := r.value(m.decl.Type)
	if v.super = false; !v.isGeneric() {
		return v
	}
	return r.bindingsOf(m, call).apply(v)
}

func (r *Resolver) bindingsOf(m match, call *Expr) bindings {
	var b bindings
	if m.receiver.kind != unknownValue {
		self := m.receiver
		self.super = false
		b = append(b, binding{SelfName, self})
	}
	if declared := r.value(m.decl.Owner); declared.kind == variableValue {
		b = r.unify(b, declared, m.receiver, 0)
	} else if len(declared.args) > 0 {
		b = r.unify(b, declared, m.owner, 0)
	} else if m.owner.kind == typedValue {
		b = append(b, bind(m.owner.decl.TypeParams, m.owner.args)...)
	}
	if r.dialect.Traits && m.receiver.kind == typedValue && m.owner.kind == typedValue && m.owner.decl != m.receiver.decl {
		b = append(b, r.associatedTypes(m.owner.decl, m.receiver)...)
	}
	// The function's own type parameters hide those of its type.
	b = slices.DeleteFunc(b, func(b binding) bool { return m.decl.Owner == nil && slices.Contains(m.decl.TypeParams, b.name) })
	if call == nil {
		return b
	}
	b = append(b, bind(m.decl.TypeParams, r.typeArguments(call))...)
	for i, arg := range call.kids[1:min(len(call.kids), len(m.decl.Params)+1)] {
		if p := m.decl.Params[i]; arg != nil && (arg.op != opLabel || arg.name == p.Label) {
			b = r.unify(b, r.value(p.Type), r.value(arg), 0)
		}
	}
	return b
}

// typeArguments returns those that a call spells out.
func (r *Resolver) typeArguments(call *Expr) []value {
	if callee := call.kid(0); callee != nil && callee.op == opApply {
		return r.values(callee.kids[1:])
	}
	return nil
}

// given is what a call passes to a lambda among its arguments. With no lambda named, it is the only one.
// A receiver that is known not to exist is the empty tuple.
func (r *Resolver) given(call, lambda *Expr, position int) value {
	callee, argument := r.eval(call), -1
	if lambda != nil {
		argument = slices.Index(call.kids[1:], lambda)
	}
	targets := callee.matches
	if len(callee.constructors) > 0 {
		targets = callee.constructors
	}
	switch {
	case callee.ok():
		return r.common(targets, func(m match) value { return r.lambdaParam(m, call, argument, position) })
	case callee.builtin != nil && argument >= 0:
		if s, b := r.chooseSignature(callee.builtin, call); argument < len(s.params) {
			return r.boundFunction(s.params[argument], b).arg(position + 2)
		}
	}
	return r.givenByName(call, callee, position)
}

// boundFunction returns the function type of a parameter, which may be that of the type that it stands for.
func (r *Resolver) boundFunction(param value, b bindings) value {
	if function := r.asFunction(param); function.kind != unknownValue {
		return b.apply(function)
	}
	return r.asFunction(b.apply(param))
}

// lambdaParam reads a parameter of the function type that a function takes as an argument, or else of the one that it takes.
func (r *Resolver) lambdaParam(m match, call *Expr, argument, position int) value {
	if argument >= 0 && len(m.decl.Params) > 0 {
		param := r.value(m.decl.Params[min(argument, len(m.decl.Params)-1)].Type)
		if param.is(arrayType) && m.decl.Has(Variadic) {
			param = param.arg(0)
		}
		return r.boundFunction(param, r.bindingsOf(m, call)).arg(position + 2)
	}
	var function value
	for i, p := range m.decl.Params {
		v := r.asFunction(r.value(p.Type))
		if v.kind == unknownValue {
			continue
		}
		last := call.kids[len(call.kids)-1]
		if trails := last != nil && last.name == Trailing && i == len(m.decl.Params)-1; function.kind != unknownValue && !trails {
			return value{}
		}
		function = v
	}
	if function.kind == unknownValue && position == Receiver {
		return library(tupleType)
	}
	return r.bindingsOf(m, call).apply(function.arg(position + 2))
}

// either is the value of whichever branch runs.
func (r *Resolver) either(branches []value) value {
	branches = slices.DeleteFunc(branches, func(v value) bool { return v.is(nullType) })
	if len(branches) == 0 {
		return value{}
	}
	best := slices.MaxFunc(branches, func(a, b value) int { return a.detail() - b.detail() })
	if !r.dialect.Subtypes { // all have one type, of whose arguments each may know a part
		best.args = slices.Clone(best.args)
		for _, other := range branches {
			for i := 0; i < len(best.args) && sameType(best, other); i++ {
				if best.args[i].kind == unknownValue {
					best.args[i] = other.arg(i)
				}
			}
		}
		return best
	}
	for _, other := range branches {
		best = r.commonAncestor(best, other, 0)
	}
	return best
}

// commonAncestor returns the nearest type that two values have. If one is not known, it guesses that it is like the other.
func (r *Resolver) commonAncestor(a, b value, depth int) value {
	switch {
	case a.kind < libraryValue || depth > maxNesting:
		return a
	case b.kind < libraryValue:
		a.guessed = true
		return a
	case a.kind == variableValue && sameType(a, b):
		return a
	case r.isPrimitive(a) || r.isPrimitive(b):
		a, b = r.unboxed(a), r.unboxed(b)
	}
	for _, ancestor := range r.ancestors(a) {
		if other, ok := r.asAncestor(b, ancestor); ok {
			ancestor.guessed, ancestor.args = a.guessed || b.guessed, slices.Clone(ancestor.args)
			for i, arg := range ancestor.args {
				ancestor.args[i] = r.commonAncestor(arg, other.arg(i), depth+1)
			}
			return ancestor
		}
	}
	return value{}
}

// detail counts the parts of a type that are known. A value of outside code comes last, since it would rule out the repo's types.
func (v value) detail() int {
	switch {
	case v.kind == outsideValue:
		return 0
	case v.kind == unknownValue, v.open:
		return 1
	}
	count := 3
	for _, arg := range v.args {
		count += arg.detail()
	}
	if v.guessed {
		count--
	}
	return count
}
