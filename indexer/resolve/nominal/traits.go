package nominal

import "slices"

// This file holds the rules of a Dialect with Traits, in which a type has a trait's methods only through an impl block.

// maxGuessedImpls is how many impls a call may be guessed to run before none is likely enough for a trace.
const maxGuessedImpls = 3

// traitMethods finds the methods that a value has though its type's name does not lead to them: those of an impl block for a
// type parameter or for an alias, and those that a trait itself provides to a library's type.
func (r *Resolver) traitMethods(receiver value, name string, want Sort) (matches []match) {
	all := r.decls(anyOwner, name)
	if receiver.kind == unknownValue || receiver.kind == spaceValue || len(all) == 0 || len(all) > maxExtensions {
		return nil
	}
	for receiver.kind == libraryValue && r.dialect.means(receiver.name, transparent) && receiver.arg(0).kind != unknownValue {
		receiver = receiver.arg(0)
	}
	var implemented []*Decl // the traits whose method an impl block has replaced
	for _, d := range all {
		if d.Sort&want == 0 || d.Owner == nil {
			continue
		}
		if applies := r.implApplies(r.value(d.Owner), receiver, d.Bases); applies != never {
			matches = append(matches, match{decl: d, owner: receiver, receiver: receiver, guessed: receiver.guessed || !applies.sure()})
			for _, trait := range r.values(d.Bases) {
				implemented = append(implemented, trait.decl)
			}
		}
	}
	for _, d := range all {
		holds := func(trait *Decl) bool { return trait != nil && trait.inside() == d.Space }
		if d.Sort&want == 0 || d.Owner != nil || slices.ContainsFunc(implemented, holds) {
			continue
		}
		m := match{decl: d, owner: receiver, receiver: receiver, guessed: true}
		if applies := r.hasImpl(receiver, holds); applies != never {
			m.guessed = receiver.guessed || !applies.sure()
		} else if receiver.kind == outsideValue {
			continue // it is linked by name
		} else { // a macro may write the impl, as is usual for the repo's own types, for numbers and for tuples
			m.weak = receiver.kind == libraryValue && Capitalized(receiver.name)
		}
		matches = append(matches, m)
	}
	for i := range matches {
		m := &matches[i]
		m.weak = m.weak || m.guessed && (len(matches) > maxGuessedImpls || r.dialect.means(name, libraryMember))
	}
	return matches
}

// hasImpl says whether a block that is written for a type parameter or for a library's type gives a value some trait.
func (r *Resolver) hasImpl(receiver value, isTrait func(*Decl) bool) conversion {
	blocks := r.decls(unnamedOwner, extensionsName)
	for _, ancestor := range r.ancestors(receiver) {
		if ancestor.kind == libraryValue {
			blocks = slices.Concat(blocks, r.decls(ancestor.name, extensionsName))
		}
	}
	best := never
	for _, block := range blocks[:min(len(blocks), maxExtensions)] {
		if len(block.Bases) > 0 && isTrait(r.value(block.Bases[0]).decl) {
			best = min(best, r.implApplies(r.value(block.Owner), receiver, block.Bases))
		}
	}
	return best
}

// implApplies says whether a value has the type that a block is written for.
func (r *Resolver) implApplies(owner, receiver value, traits []*Expr) conversion {
	switch {
	case owner.kind == variableValue:
		applies := bySubtype
		for _, bound := range owner.args {
			switch _, ok := r.asAncestor(receiver, bound); {
			case ok:
			case bound.kind == typedValue && len(traits) > 0 && sameType(bound, r.value(traits[0])): // for references, say
				return never
			default:
				applies = perhaps
			}
		}
		if receiver.kind == outsideValue {
			return perhaps
		}
		return applies
	case receiver.kind == outsideValue && owner.kind == libraryValue:
		return perhaps
	}
	if _, ok := r.asAncestor(receiver, owner); ok && owner.kind >= libraryValue && !r.differ(owner, receiver, 0) {
		return bySubtype
	}
	return never
}

// byTraitPath finds the method that Trait::method(receiver) runs, where the trait is a library's.
func (r *Resolver) byTraitPath(trait value, e, call *Expr) found {
	receiver := r.value(call.kid(1))
	if _, ok := r.asAncestor(receiver, trait); !ok || receiver.kind != typedValue {
		return found{}
	}
	return found{matches: slices.DeleteFunc(r.member(receiver, e.name, e.want).matches, func(m match) bool {
		return len(m.decl.Bases) == 0 || !r.value(m.decl.Bases[0]).is(trait.name)
	})}
}

// awaited is the Output of a future. Any other value is the result of an async function, whose declared type is already that.
func (r *Resolver) awaited(v value) value {
	for _, future := range []string{"Future", "IntoFuture"} {
		if _, ok := r.asAncestor(v, library(future)); ok && v.kind == typedValue {
			return r.common(r.member(v, "Output", Aliases).matches, r.held)
		}
	}
	inner := v
	for inner.is("Pin") || inner.is("Box") {
		inner = inner.arg(0)
	}
	if future, ok := r.asAncestor(inner, library("Future")); ok {
		return future.arg(0)
	}
	return v
}

// associatedTypes returns what the associated types of a trait stand for in a type that implements it.
func (r *Resolver) associatedTypes(trait *Decl, receiver value) (b bindings) {
	for _, name := range trait.requires {
		for _, d := range r.ownMembers(receiver, name, Aliases) {
			b = append(b, binding{AssociatedPrefix + name, r.returned(match{decl: d, owner: receiver, receiver: receiver}, nil)})
		}
	}
	return b
}

// suitsImpl is false for a method of an impl block that is written for other types than those of the receiver and the arguments,
// as `impl From<A> for T` is where a B is passed.
func (r *Resolver) suitsImpl(m match, call *Expr) bool {
	declared := r.value(m.decl.Owner)
	if declared.decl == m.owner.decl && declared.name == m.owner.name && r.differ(declared, m.owner, 0) {
		return false
	}
	if len(m.decl.Bases) == 0 || m.decl.Bases[0].op != opApply { // only a generic trait has several impls for one type
		return true
	}
	if call == nil || call.n&uncounted != 0 || len(call.kids)-1 != len(m.decl.Params) {
		return true
	}
	for i, p := range m.decl.Params {
		wanted, given := r.value(p.Type), r.value(call.kid(i+1))
		if r.differ(wanted, given, 0) || wanted.kind == typedValue && !wanted.decl.Has(Interface) && given.isOutside() {
			return false
		}
	}
	return true
}

// differ reports whether a value is known not to have a type, even after following pointers.
func (r *Resolver) differ(declared, actual value, depth int) bool {
	concrete := func(v value) bool { return v.isConcrete() && !v.guessed && !v.is(optionType) && !v.is(functionType) }
	if !concrete(declared) || !concrete(actual) || depth > maxNesting {
		return false
	}
	same, ok := r.asAncestor(actual, declared)
	if !ok {
		return !r.dialect.means(actual.name, transparent) || r.differ(declared, actual.arg(0), depth+1)
	}
	if declared.is(tupleType) && len(declared.args) != len(same.args) {
		return true
	}
	for i, arg := range declared.args {
		if r.differ(arg, same.arg(i), depth+1) {
			return true
		}
	}
	return false
}
