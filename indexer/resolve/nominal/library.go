package nominal

import (
	"slices"
	"strconv"
)

// builtin is a member that the library's Signatures describe.
type builtin struct {
	overloads []signature
	bound     bindings // by the receiver
}

// itemMember is the member of Signatures that says what a loop over a value yields.
const itemMember = "for"

// topLevel is the type of Signatures whose members are the functions that need no prefix.
const topLevel = "top"

// builtinOf finds the signatures that a value has for a name, through its supertypes or from the Root. It returns nil if there are none.
func (r *Resolver) builtinOf(receiver value, name string) *builtin {
	if !r.dialect.means(name, described) {
		return nil
	}
	receiver.super = false
	for _, ancestor := range append(r.ancestors(receiver), library(r.dialect.Library.Root)) {
		if t := r.dialect.libraryType(ancestor.name); t != nil && ancestor.kind == libraryValue && t.members[name] != nil {
			bound := append(bind(t.params, ancestor.args), binding{libraryVariable + SelfName, receiver})
			for i := range bound {
				bound[i].value.guessed = bound[i].value.guessed || receiver.guessed
			}
			return &builtin{t.members[name], bound}
		}
	}
	return nil
}

// as says that a name which the repo does not declare is a member of the library.
func (f found) as(member *builtin) found {
	f.builtin, f.value = member, member.bound.apply(member.overloads[0].result)
	return f
}

// chooseSignature returns the overload that a call runs, with what its type parameters then stand for.
func (r *Resolver) chooseSignature(member *builtin, call *Expr) (signature, bindings) {
	args := r.values(call.kids[1:])
	fits := func(s signature) bool {
		return slices.EqualFunc(s.params, args, func(p, arg value) bool { return !p.is(arrayType) || arg.is(arrayType) })
	}
	at := slices.IndexFunc(member.overloads, fits)
	if at < 0 {
		at = len(member.overloads) - 1
	}
	s := member.overloads[at]
	b := slices.Concat(member.bound, bind(s.typeParams, r.typeArguments(call)))
	if len(s.params) == 1 && len(args) > 1 && s.params[0].kind == variableValue && r.dialect.Subtypes { // List.of(a, b)
		args = []value{r.either(args)}
	}
	for i, p := range s.params[:min(len(s.params), len(args))] {
		b = r.unify(b, p, args[i], 0)
	}
	return s, b
}

// mayHoldOurs reports whether a value of one of the repo's types could be taken out of a value.
func (r *Resolver) mayHoldOurs(v value) bool {
	switch {
	case v.kind == outsideValue:
		return v.open
	case v.kind == spaceValue:
		return v.file != ""
	case v.kind != libraryValue:
		return true
	case v.is(functionType):
		return r.mayHoldOurs(v.arg(0))
	}
	if t := r.dialect.libraryType(v.name); t != nil && len(t.params) > len(v.args) && len(v.args) == 0 {
		return true
	}
	return slices.ContainsFunc(v.args, r.mayHoldOurs)
}

// takenFrom is what is known of a value that outside code takes out of another. A dialect with no Root describes too few
// types to tell a container whose arguments are not known from a type that has none.
func (r *Resolver) takenFrom(v value) value {
	if r.dialect.Library.Root == "" || r.mayHoldOurs(v) {
		return value{}
	}
	return value{kind: outsideValue}
}

// outsideResult is what a call of outside code yields. If it is given a type, as in mock(User.class) or
// from_str::<User>(text), it probably returns a value of that type. A method of a container probably returns its items.
func (r *Resolver) outsideResult(callee found, call *Expr) value {
	if callee.builtin != nil {
		s, b := r.chooseSignature(callee.builtin, call)
		return b.apply(s.result)
	}
	result := callee.value
	if result.kind == spaceValue {
		result = value{kind: outsideValue}
	}
	if result.kind > outsideValue || r.dialect.Library.Root == "" {
		return result
	}
	args, types := r.values(call.kids[1:]), r.typeArguments(call)
	for _, arg := range args {
		if instance := arg.arg(0); arg.is("Class") && instance.kind == typedValue {
			instance.guessed = true
			return instance
		}
	}
	if len(types) == 1 && types[0].kind == typedValue {
		return perhapsWrapped(types[0])
	}
	takesLambda := slices.ContainsFunc(args, func(arg value) bool { return arg.is(functionType) })
	if item := callee.holder.item(false); result.kind == unknownValue && item.kind >= libraryValue && !takesLambda {
		return perhapsWrapped(item)
	}
	if result.kind == outsideValue && !result.open {
		result.open = slices.ContainsFunc(args, r.mayHoldOurs) || slices.ContainsFunc(types, r.mayHoldOurs)
	}
	return result
}

// perhapsWrapped is a guess at a value, which may also lie in some container.
func perhapsWrapped(v value) value {
	wrapped := library(optionType, v)
	wrapped.guessed = true
	return wrapped
}

// libraryMember finds a member of a type that is not the repo's: one that the repo adds to it, or
// one of the type that it wraps.
func (r *Resolver) libraryMember(receiver value, name string, want Sort) found {
	f := found{miss: external, name: name, holder: receiver, value: outsideName(name, want)}
	for _, owner := range r.ancestors(receiver) {
		for _, d := range r.ownMembers(owner, name, want) {
			// The library may have an overload of its own.
			guessed := receiver.guessed || r.dialect.means(name, libraryMember)
			f.matches = append(f.matches, match{decl: d, owner: owner, receiver: receiver, guessed: guessed})
		}
		if len(f.matches) > 0 {
			f.miss = certain
			return f
		}
	}
	if member := r.builtinOf(receiver, name); member != nil && want&(Values|Functions) != 0 {
		return f.as(member)
	}
	const acts = yieldsSame | yieldsItem | yieldsWrapped | passesItem
	if len(receiver.args) > 0 && (r.dialect.means(receiver.name, transparent) || receiver.is(optionType) && !r.dialect.means(name, acts)) {
		inner := r.member(receiver.arg(0), name, want)
		if inner.ok() || inner.builtin != nil || receiver.arg(0).kind == libraryValue || !r.dialect.means(name, acts) {
			return inner
		}
	}
	if r.dialect.Traits && want&Values != 0 && want&Types != 0 && Capitalized(receiver.name) && Capitalized(name) {
		f.value = receiver // a path to one of its variants or constants
	} else if want&(Values|Functions) == 0 && len(receiver.args) > 0 {
		f.value = value{} // vector<T>::value_type
	} else if want&(Values|Functions) != 0 {
		if f.value = r.libraryResult(receiver, name, f.value); f.value.kind == unknownValue {
			f.value = r.takenFrom(receiver)
		}
		if (len(receiver.args) > 0 || r.dialect.Narrows) && !r.dialect.means(name, libraryMember) {
			f.miss = doubtful // an unknown smart pointer, or a value that a type test has narrowed
		}
	}
	for _, d := range r.decls(receiver.name, name) { // in case the type is the repo's, and was not found
		if d.Sort&want != 0 && !d.Has(Extension) {
			f.matches = append(f.matches, match{decl: d, weak: true})
		}
	}
	return f
}

// libraryResult is what a library's method or field yields.
func (r *Resolver) libraryResult(receiver value, name string, otherwise value) value {
	switch {
	case receiver.is(tupleType) || receiver.is("Entry") || receiver.is("pair") || receiver.is("Pair"):
		switch name {
		case "first", "key", "getKey":
			return receiver.arg(0)
		case "second", "value", "getValue":
			return receiver.arg(1)
		}
		if position, err := strconv.Atoi(name); err == nil {
			return receiver.arg(position)
		}
	case r.dialect.means(name, yieldsSame):
		return receiver
	case len(receiver.args) == 0 && !r.dialect.means(name, yieldsItem):
		return otherwise
	case r.dialect.means(name, yieldsItem):
		return receiver.item(true)
	case r.dialect.means(name, yieldsWrapped):
		return library(optionType, receiver.item(true))
	}
	if t := r.dialect.libraryType(receiver.name); t != nil && t.final { // its Signatures have all that return its arguments
		return otherwise
	}
	return value{}
}

// element is what iterating over a value, or indexing it, yields.
func (r *Resolver) element(container value, indexed bool) value {
	method := r.dialect.ItemMember
	if indexed {
		method = r.dialect.IndexMember
	}
	switch {
	case container.kind == outsideValue:
		return container
	case container.kind == libraryValue && r.dialect.means(container.name, transparent) && r.descend():
		defer r.ascend()
		return r.element(container.arg(0), indexed)
	case container.kind == typedValue && method != "":
		result := r.resultOf(container, method)
		if indexed {
			return result
		}
		return result.item(false)
	}
	if loop := r.builtinOf(container, itemMember); loop != nil && !indexed {
		return found{}.as(loop).value
	}
	if item := container.item(indexed); item.kind != unknownValue {
		return item
	}
	return r.takenFrom(container)
}

// givenByName guesses from the name of a library's function what it passes to a lambda.
func (r *Resolver) givenByName(call *Expr, callee *result, position int) value {
	name, receiver := call.kid(0).Head(), value{}
	if e := call.kid(0); e != nil && e.op == opMember {
		receiver = r.value(e.kid(0))
	} else if len(call.kids) > 2 {
		receiver = r.value(call.kid(1)) // with(x) { }
	} else if position == Receiver && callee.miss != blind {
		return library(tupleType)
	}
	switch {
	case position == Receiver && r.dialect.means(name, passesReceiver), position == 0 && r.dialect.means(name, passesItself):
		return receiver
	case position == Receiver && (callee.miss != blind || r.dialect.means(name, passesItem|passesItself)):
		return library(tupleType)
	case position == 0 && r.dialect.means(name, passesItem) && callee.holder.kind == libraryValue:
		if item := callee.holder.item(false); item.kind != unknownValue {
			return item
		}
	}
	if slices.ContainsFunc(r.values(call.kids[1:]), func(arg value) bool { return !arg.is(functionType) && r.mayHoldOurs(arg) }) {
		return value{}
	}
	return r.takenFrom(receiver)
}
