package nominal

import "strconv"

// libraryMember finds a member of a type that is not the repo's: one that the repo adds to it, or
// one of the type that it wraps.
func (r *Resolver) libraryMember(receiver value, name string, want Sort) found {
	f := found{miss: external, name: name, holder: receiver, value: outsideName(name, want)}
	for _, d := range r.ownMembers(receiver, name, want) {
		// The library may have an overload of its own.
		guessed := receiver.guessed || r.dialect.means(name, libraryMember)
		f.matches = append(f.matches, match{decl: d, owner: receiver, receiver: receiver, guessed: guessed})
	}
	if len(f.matches) > 0 {
		f.miss = certain
		return f
	}
	const acts = yieldsSame | yieldsItem | yieldsWrapped | passesItem
	if len(receiver.args) > 0 && (r.dialect.means(receiver.name, transparent) || receiver.is(optionType) && !r.dialect.means(name, acts)) {
		inner := r.member(receiver.arg(0), name, want)
		if inner.ok() || receiver.arg(0).kind == libraryValue || !r.dialect.means(name, acts) {
			return inner
		}
	}
	if want&(Values|Functions) == 0 && len(receiver.args) > 0 {
		f.value = value{} // vector<T>::value_type
	} else if want&(Values|Functions) != 0 {
		f.value = r.libraryResult(receiver, name, f.value)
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
	return container.item(indexed)
}

// given is what a call passes to the lambda among its arguments. A receiver that is known not to
// exist is the empty tuple.
func (r *Resolver) given(call *Expr, position int) value {
	callee := r.eval(call)
	if callee.ok() {
		targets := callee.matches
		if len(callee.constructors) > 0 {
			targets = callee.constructors
		}
		return r.common(targets, func(m match) value { return r.lambdaParam(m, call, position) })
	}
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
		return callee.holder.item(false)
	}
	return value{}
}

// lambdaParam reads a parameter of the one function type that a function takes.
func (r *Resolver) lambdaParam(m match, call *Expr, position int) value {
	var function value
	for i, p := range m.decl.Params {
		v := r.value(p.Type)
		if v.kind == variableValue {
			v = v.arg(0)
		}
		if !v.is(functionType) {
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
	return r.bindingsOf(m, call).apply(function.arg(position+2), 0)
}
