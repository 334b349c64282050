package nominal

import "slices"

// maxCompared bounds the declarations that are compared pairwise. More stay candidates.
const maxCompared = 64

// maxOverloads bounds the members that one use is linked to. Past it, one link by name stands for them all.
const maxOverloads = 256

// choose narrows what a search found to what a use in a file can mean. It reports whether any of
// that fits the call; if none does, all are kept as guesses.
func (r *Resolver) choose(f found, from string, call *Expr) (found, bool) {
	if !f.ok() {
		return f, false
	}
	all := f.matches
	list := r.reachable(all, from)
	if len(list) == 0 {
		return found{miss: undeclared, name: all[0].decl.Name, want: all[0].decl.Sort}, false
	}
	if len(list) > maxOverloads && list[0].receiver.kind == typedValue {
		return found{miss: blind, name: all[0].decl.Name}, false
	}
	if call == nil {
		list = preferred(list, func(m match) bool { return m.decl.Sort&Values != 0 })
	}
	takesCall := func(m match) bool { return r.accepts(m.decl, call) && r.applies(m, call) }
	fits := call == nil || slices.ContainsFunc(list, takesCall)
	if call != nil && fits {
		list = preferred(list, takesCall)
	}
	if call != nil {
		list = preferred(list, func(m match) bool { return m.decl.Sort != Values || r.value(m.decl.Type).is(functionType) })
	}
	if spelt := call.kid(0); spelt != nil && spelt.op == opApply && !r.dialect.Instantiates {
		list = preferred(list, func(m match) bool { return len(m.decl.TypeParams) == len(spelt.kids)-1 })
	}
	if r.dialect.Traits {
		suits := func(m match) bool { return r.suitsImpl(m, call) }
		fits = fits && (list[0].receiver.kind != libraryValue || slices.ContainsFunc(list, suits)) // the library has impls too
		list = preferred(list, suits)
	}
	list = preferred(list, func(m match) bool {
		return !m.decl.Has(Extension) || r.dialect.Labels || r.dialect.Traits && m.decl.Owner != nil
	})
	list = preferred(list, func(m match) bool { return m.reach > Unsure })
	list = preferred(list, func(m match) bool { return len(m.decl.Bases) == 0 || m.decl.Sort&Types != 0 }) // inherent methods
	if len(list) > 1 && len(list) <= maxCompared && call != nil && r.dialect.Subtypes {
		list = r.mostSpecific(list, call)
	} else if len(list) > 1 && len(list) <= maxCompared && call != nil && r.dialect.Reifies {
		list = r.best(list, call)
	}
	if len(list) > 1 && len(list) <= maxCompared {
		list = slices.DeleteFunc(slices.Clone(list), func(m match) bool {
			return slices.ContainsFunc(list, func(other match) bool { return r.beats(other, m, call) })
		})
	}
	f.matches = r.defined(list, all, from)
	for i := range f.matches {
		m := &f.matches[i]
		m.guessed = m.guessed || !fits || m.reach == Unsure || m.decl.Has(Fallback)
		if !fits && r.mayInheritOverloads(m.receiver) {
			m.weak = true
		}
	}
	if !fits {
		f.miss, f.name = external, all[0].decl.Name // the one that fitted may have been deleted
	}
	return f, fits
}

// mayInheritOverloads reports whether a library may give a value more overloads of a method than the repo shows.
func (r *Resolver) mayInheritOverloads(receiver value) bool {
	return receiver.kind == libraryValue || receiver.kind == typedValue && r.dialect.Subtypes && r.lineage(receiver.decl).exposed
}

// preferred keeps the matches that pass a test, unless none does.
func preferred(list []match, test func(match) bool) []match {
	if len(list) < 2 || !slices.ContainsFunc(list, test) {
		return list
	}
	return slices.DeleteFunc(list, func(m match) bool { return !test(m) })
}

// reachable returns a copy of the matches that a file can name.
func (r *Resolver) reachable(all []match, from string) []match {
	list := make([]match, 0, len(all))
	for _, m := range all {
		d := m.decl
		switch m.reach = Visible; {
		case d.Path == from && !d.isNamespace():
			m.reach = own
		case r.dialect.Reach != nil && !d.isNamespace() && (d.Space.File == "" && m.receiver.kind == unknownValue || d.Has(Extension)):
			m.reach = r.dialect.Reach(r, from, d)
		case d.Has(Private):
			m.reach = Hidden
		}
		if m.reach > Hidden {
			list = append(list, m)
		}
	}
	return list
}

// defined replaces each prototype by its definitions, where the repo has any.
func (r *Resolver) defined(list, all []match, from string) []match {
	if len(list) > maxCompared || !slices.ContainsFunc(list, func(m match) bool { return m.decl.Has(Prototype) }) {
		return list
	}
	var out []match
	for _, m := range list {
		targets := []match{m}
		if m.decl.Has(Prototype) {
			if definitions := r.definitions(m.decl, all); len(definitions) > 0 {
				targets = preferred(definitions, func(d match) bool { return d.decl.Path == from })
			}
		}
		for _, target := range targets {
			if target.reach = m.reach; !slices.ContainsFunc(out, target.sameDecl) {
				out = append(out, target)
			}
		}
	}
	return out
}

// definitions returns those of a prototype's namesakes that define it.
func (r *Resolver) definitions(prototype *Decl, namesakes []match) []match {
	var list []match
	for _, m := range namesakes {
		d := m.decl
		linked := d.Path == prototype.Path || !d.Has(Private) && !prototype.Has(Private)
		if linked && !d.Has(Prototype) && d.Sort == prototype.Sort && (len(d.Params) == len(prototype.Params) || prototype.Has(Variadic)) {
			list = append(list, m)
		}
	}
	return preferred(list, func(m match) bool { return r.sameParams(m.decl, prototype, false) })
}

// sameParams reports whether two functions take the same types. If loosely, a type parameter or a
// type that is not known counts as any.
func (r *Resolver) sameParams(a, b *Decl, loosely bool) bool {
	return slices.EqualFunc(a.Params, b.Params, func(p, q Param) bool {
		if r.dialect.Labels && p.Label != q.Label {
			return false
		}
		v, w := r.value(p.Type), r.value(q.Type)
		for v.is(arrayType) && w.is(arrayType) {
			v, w = v.arg(0), w.arg(0)
		}
		vague := func(v value) bool { return v.kind == variableValue || v.kind < libraryValue }
		return sameType(v, w) || vague(v) && vague(w) || loosely && (vague(v) || vague(w))
	})
}

// beats reports whether the language would choose a over b wherever both apply.
func (r *Resolver) beats(a, b match, call *Expr) bool {
	if a.decl.Sort != b.decl.Sort || a.decl == b.decl {
		return false
	}
	if r.sameParams(a.decl, b.decl, false) {
		if a.decl.Has(Required) != b.decl.Has(Required) && a.owner.decl == b.owner.decl { // a requirement and its default
			return a.decl.Has(Required) == (a.receiver.kind != typedValue || a.receiver.decl.Has(Interface))
		}
		return a.reach > b.reach && a.decl.Owner.Head() == b.decl.Owner.Head() && a.decl.Has(Prototype) == b.decl.Has(Prototype)
	}
	if call == nil || call.n&uncounted != 0 || len(a.decl.Params) != len(call.kids)-1 || len(b.decl.Params) < len(a.decl.Params) ||
		a.decl.Has(Variadic) {
		return false
	}
	for i, p := range a.decl.Params { // where they differ, the argument has the very type that a asks for
		declared := r.value(p.Type)
		given := r.value(call.kids[i+1])
		open := given.guessed || given.kind == variableValue && r.dialect.Instantiates
		if !sameType(declared, r.value(b.decl.Params[i].Type)) && (!sameType(declared, given) || open) {
			return false
		}
	}
	return len(a.decl.Params) == len(b.decl.Params) || b.decl.Has(Variadic)
}

// accepts reports whether a declaration could take a call's arguments.
func (r *Resolver) accepts(d *Decl, call *Expr) bool {
	args := call.kids[1:]
	if call.n&uncounted != 0 {
		return true
	}
	if d.Sort&Functions == 0 { // a value of a function type takes no labels, and no fewer or more arguments
		v := r.value(d.Type)
		if d.Sort != Values || !v.is(functionType) || len(v.args) < 2 || r.dialect.ByArgument || r.dialect.Traits {
			return true
		}
		extra := len(args) - (len(v.args) - 2) // its receiver may be passed as one
		return (extra == 0 || extra == 1 && !v.arg(1).is(tupleType)) &&
			!slices.ContainsFunc(args, func(arg *Expr) bool { return labelOf(arg) != "" && labelOf(arg) != Trailing })
	}
	if r.dialect.Labels {
		return acceptsLabels(d, args)
	}
	if r.dialect.Traits && d.Sort == Functions && call.kid(0).isMethod() { // only a call by path passes the receiver too
		return len(args) == len(d.Params)
	}
	required := 0
	for _, p := range d.Params {
		if !p.Optional {
			required++
		}
	}
	if len(args) < required || len(args) > len(d.Params) && !d.Has(Variadic) {
		return false
	}
	for i, arg := range args {
		switch label := labelOf(arg); {
		case label == Trailing:
			if len(d.Params) == 0 || !r.admits(r.value(d.Params[len(d.Params)-1].Type), library(functionType)) {
				return false
			}
		case label != "":
			if !slices.ContainsFunc(d.Params, func(p Param) bool { return p.Label == label }) && !d.Has(Variadic) {
				return false
			}
		case i < len(d.Params) && !d.Has(Variadic) && !r.admits(r.value(d.Params[i].Type), r.value(arg)):
			return false
		}
	}
	return true
}

func labelOf(arg *Expr) string {
	if arg != nil && arg.op == opLabel {
		return arg.name
	}
	return ""
}

func acceptsLabels(d *Decl, args []*Expr) bool {
	for _, p := range d.Params {
		switch {
		case len(args) > 0 && labelOf(args[0]) == p.Label:
			args = args[1:]
			for d.Has(Variadic) && len(args) > 0 && labelOf(args[0]) == "" {
				args = args[1:]
			}
		case p.Optional:
		case len(args) > 0 && labelOf(args[0]) == Trailing:
			args = args[1:]
		default:
			return false
		}
	}
	return len(args) == 0 || len(d.Params) > 0 && labelOf(args[0]) == Trailing
}

// admits is false only where an argument certainly cannot be passed as a type.
func (r *Resolver) admits(declared, given value) bool {
	switch {
	case given.guessed:
		return true
	case r.dialect.Subtypes:
		return true // mostSpecific judges the arguments, and only where there is a choice
	case declared.is(arrayType) && given.is("int"), declared.is("int") && given.is(arrayType):
		return false
	case r.dialect.Converts:
		return true
	case isJVMPrimitive(declared) && given.kind == typedValue,
		declared.is("String") && (isJVMPrimitive(given) || given.kind == typedValue):
		return false
	case declared.kind == libraryValue && given.is("String"):
		return slices.Contains([]string{"String", "CharSequence", "Object", "Any", "Comparable", "Serializable"}, declared.name)
	case declared.kind == libraryValue && given.is(functionType):
		return !declared.is("String") && !declared.is(arrayType)
	case declared.kind != typedValue:
		return true
	case given.kind == typedValue: // a type test may have narrowed it
		return r.dialect.Narrows || r.lineage(given.decl).has(declared) || declared.decl.Has(Interface) && r.lineage(given.decl).outside
	case given.kind == libraryValue:
		return !given.is("String") && (declared.decl.Has(Interface) || r.dialect.Narrows && !given.is(functionType))
	}
	return true
}

// isJVMPrimitive reports whether a value is of one of Java's primitive types, which Kotlin meets in Java's methods.
func isJVMPrimitive(v value) bool {
	return slices.ContainsFunc([]string{"boolean", "byte", "char", "short", "int", "long", "float", "double"}, v.is)
}
