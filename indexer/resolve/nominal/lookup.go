package nominal

import "slices"

// resolve finds what a name or a member means. call, if any, chooses between overloads.
func (r *Resolver) resolve(e, call *Expr) found {
	if e.op == opName {
		return r.lexical(e, call)
	}
	receiver := r.value(e.kid(0))
	f, _ := r.access(receiver, e, call)
	if f.ok() && receiver.guessed && r.dialect.Library.Root != "" { // if the guess is wrong, it is a namesake
		f.miss, f.name = doubtful, e.name
	}
	if !f.ok() && r.dialect.Traits && receiver.kind == libraryValue {
		if method := r.byTraitPath(receiver, e, call); method.ok() {
			return method
		}
	}
	if f.ok() || r.dialect.Synonyms == nil || receiver.kind != typedValue {
		return f
	}
	for _, name := range r.dialect.Synonyms(e.name) {
		if other, ok := r.choose(r.member(receiver, name, Values|Functions), e.file, nil); ok {
			return other
		}
	}
	return f
}

// access finds the member of a receiver that e names, and reports whether it fits the call. A type's
// own member comes before any extension.
func (r *Resolver) access(receiver value, e, call *Expr) (found, bool) {
	members := r.member(receiver, e.name, e.want)
	f, fits := r.choose(members, e.file, call)
	if e.want&(Values|Functions) == 0 || fits && (r.dialect.Traits || !f.matches[0].decl.Has(Extension)) {
		return f, fits
	}
	all, more := found{matches: slices.DeleteFunc(slices.Clone(members.matches), func(m match) bool { return m.weak })}, false
	var weak []match
	for _, m := range r.extensions(receiver, e.name, e.want) {
		switch {
		case slices.ContainsFunc(all.matches, m.sameDecl):
		case m.weak || m.guessed && members.builtin != nil:
			m.weak = true
			weak = append(weak, m)
		default:
			all.matches, more = append(all.matches, m), true
		}
	}
	if more {
		if other, ok := r.choose(all, e.file, call); ok || other.ok() && !f.ok() {
			if receiver.kind < libraryValue { // it may still be a method of the receiver's own
				other.miss, other.name = members.miss, members.name
			}
			return other, ok
		}
	}
	if !f.ok() {
		f.matches = slices.Concat(f.matches, r.reachable(weak, e.file))
	}
	return f, fits
}

// lexical searches from the innermost scope outwards, past declarations that do not fit the call.
func (r *Resolver) lexical(e, call *Expr) found {
	var unfit, missing found
	open := false
	for scope := e.kid(0); scope != nil; scope = scope.kid(0) {
		var f found
		var fits bool
		switch scope.op {
		case opModules:
			if f = r.module(e.file, e.name); e.want&Spaces != 0 && f.value.kind == spaceValue {
				return f
			}
			continue
		case opInside:
			receiver := r.value(scope.kid(1))
			if receiver.kind == unknownValue || receiver.is(tupleType) {
				open = open || receiver.kind == unknownValue && e.want&(Values|Functions) != 0
				continue
			}
			f, fits = r.access(receiver, e, call)
		default:
			f = r.inSpace(scope.space(e.file), e.name, e.want)
			if f.miss == external && !unfit.ok() {
				return f
			}
			if f.holder.file != "" {
				missing = f // an import leads to a module that lacks it
			}
			f, fits = r.choose(withoutExtensions(f), e.file, call)
		}
		if fits || f.builtin != nil && !unfit.ok() || f.miss == certain && f.value.kind == spaceValue {
			return f.unless(open, e.name)
		}
		if f.ok() && !unfit.ok() {
			unfit = f
		}
	}
	if f, fits := r.choose(r.unscoped(e, call), e.file, call); fits {
		return f.unless(open, e.name)
	}
	if unfit.ok() {
		return unfit.unless(open, e.name)
	}
	if missing.miss == undeclared {
		if r.dialect.Traits && !Capitalized(e.name) && e.want&Values != 0 { // a macro there declares it
			missing.value = value{}
		}
		return missing
	}
	return r.undeclared(e, open)
}

// unscoped finds what a name may mean though no scope has it: a function in the namespace of an
// argument's type, or an extension of a receiver that outside code gives to a lambda.
func (r *Resolver) unscoped(e, call *Expr) (f found) {
	if r.dialect.ByArgument && call != nil {
		for _, arg := range r.values(call.kids[1:]) {
			if arg.is(arrayType) {
				arg = arg.arg(0)
			}
			if arg.kind == typedValue && arg.decl.Space.File == "" {
				f = f.or(r.inSpace(arg.decl.Space, e.name, Functions))
			}
		}
	}
	if !r.dialect.Traits && !r.dialect.means(e.name, libraryName|libraryMember) {
		all := r.decls(anyOwner, e.name)
		for _, d := range all[:min(len(all), maxExtensions)] {
			if owner := r.value(d.Owner); d.Sort&e.want != 0 && owner.kind != typedValue {
				f.matches = append(f.matches, match{decl: d, guessed: true})
			}
		}
	}
	return f
}

// withoutExtensions drops what needs a receiver, which the scopes around a name have had their turn to give.
func withoutExtensions(f found) found {
	needsReceiver := func(m match) bool {
		return m.decl.Has(Extension) && m.decl.Owner != nil && m.receiver.kind == unknownValue
	}
	if slices.ContainsFunc(f.matches, needsReceiver) {
		f.matches = slices.DeleteFunc(slices.Clone(f.matches), needsReceiver)
	}
	return f
}

// unless allows for an unknown receiver in a scope further in, whose member would come first.
func (f found) unless(open bool, name string) found {
	if open {
		f.miss, f.name = doubtful, name
	}
	return f
}

// undeclared is the outcome for a name that no scope has.
func (r *Resolver) undeclared(e *Expr, open bool) found {
	f := found{miss: undeclared, name: e.name, want: e.want, value: outsideName(e.name, e.want)}
	switch {
	case open && !Capitalized(e.name):
		f.miss, f.value = blind, value{}
	case r.dialect.means(e.name, libraryName):
		if f.miss = certain; e.want&Functions != 0 && r.dialect.libraryType(topLevel) != nil {
			f.builtin = r.builtinOf(library(topLevel), e.name)
		}
	case r.dialect.Traits && e.want&Values != 0 && e.want&Spaces == 0 && !Capitalized(e.name): // a macro declares it
		f.value = value{}
	case r.dialect.Packages && e.want&Spaces != 0 && !Capitalized(e.name):
		f.value = value{kind: spaceValue, name: e.name, assumed: true}
	case r.dialect.ByArgument && e.want&Spaces != 0:
		f.value.assumed = true
	}
	return f
}

// outsideName goes by the convention that types are capitalised where the syntax does not tell.
func outsideName(name string, want Sort) value {
	if want&Types != 0 && (want&(Values|Functions) == 0 || Capitalized(name)) {
		return library(name)
	}
	return value{kind: outsideValue}
}
