package nominal

import "slices"

// Bounds on a search for a member.
const (
	maxLineage    = 64
	maxExtensions = 200 // of one name, whose owners are each worked out
)

// lineage is a type and its ancestors, in the order in which members are looked up.
type lineage struct {
	types   []value // each with its type arguments, in terms of the first one's parameters
	outside bool    // some ancestor is not the repo's
	exposed bool    // and may call the methods that override its own
	unknown bool    // some ancestor could not even be named
}

func (l *lineage) has(v value) bool {
	return slices.ContainsFunc(l.types, func(t value) bool { return sameType(t, v) })
}

// lineage puts a shared ancestor after all that inherit from it.
func (r *Resolver) lineage(d *Decl) *lineage {
	if l := r.lineages[d]; l != nil {
		return l
	}
	self := value{kind: typedValue, decl: d}
	for _, name := range d.TypeParams {
		self.args = append(self.args, value{kind: variableValue, name: name})
	}
	r.lineages[d] = &lineage{types: []value{self}} // all that a cycle sees
	if !r.descend() {
		return r.lineages[d]
	}
	defer r.ascend()
	l := &lineage{types: []value{self}}
	r.inheritAll(l, d.Bases)
	for _, extension := range r.extensionsOf(d) {
		if !extension.Has(anchored) {
			r.inheritAll(l, extension.Bases)
		}
	}
	r.lineages[d] = l
	return l
}

func (r *Resolver) inheritAll(l *lineage, bases []*Expr) {
	for _, base := range bases {
		for _, typ := range r.value(base).alternatives() {
			r.inherit(l, typ)
		}
	}
}

func (r *Resolver) inherit(l *lineage, base value) {
	if base.kind != typedValue {
		l.exposed = l.exposed || !r.dialect.means(base.name, plain)
		l.unknown = l.unknown || base.kind != libraryValue
		if l.outside = true; base.kind == libraryValue && len(l.types) < maxLineage && !l.has(base) {
			l.types = append(l.types, base)
		}
		return
	}
	inherited := r.lineage(base.decl)
	l.outside, l.exposed, l.unknown = l.outside || inherited.outside, l.exposed || inherited.exposed, l.unknown || inherited.unknown
	arguments := bind(base.decl.TypeParams, base.args)
	for _, ancestor := range inherited.types {
		if ancestor.decl == l.types[0].decl || len(l.types) >= maxLineage {
			continue
		}
		l.types = slices.DeleteFunc(l.types, func(v value) bool { return sameType(v, ancestor) })
		ancestor = arguments.apply(ancestor)
		ancestor.guessed = ancestor.guessed || base.guessed
		l.types = append(l.types, ancestor)
	}
}

// extensionsOf returns the blocks that extend a type.
func (r *Resolver) extensionsOf(d *Decl) []*Decl {
	var list []*Decl
	for _, extension := range r.decls(d.Name, extensionsName) {
		if r.isOwner(extension, d) {
			list = append(list, extension)
		}
	}
	return list
}

// isOwner reports whether a member that is written apart from its type may belong to typ.
func (r *Resolver) isOwner(member, typ *Decl) bool {
	owner := r.eval(member.Owner)
	return owner.value.decl == typ || slices.ContainsFunc(owner.matches, func(m match) bool { return m.decl == typ })
}

// ownMembers returns the members of a name that a type has without inheriting them.
func (r *Resolver) ownMembers(typ value, name string, want Sort) []*Decl {
	var members []*Decl
	owner := typ.name
	if typ.kind == typedValue {
		owner = typ.decl.Name
	}
	for _, d := range r.decls(owner, name) {
		switch {
		case d.Sort&want == 0:
		case d.Owner == nil && typ.kind == typedValue && d.Space == typ.decl.inside(),
			d.Owner != nil && typ.kind == typedValue && r.isOwner(d, typ.decl),
			d.Owner != nil && typ.kind == libraryValue && r.value(d.Owner).is(typ.name):
			members = append(members, d)
		}
	}
	return members
}

// member finds receiver.name, with all its overloads.
func (r *Resolver) member(receiver value, name string, want Sort) found {
	if !r.descend() {
		return found{miss: blind, name: name}
	}
	defer r.ascend()
	f := found{miss: blind, name: name}
	switch receiver.kind {
	case spaceValue:
		if f = r.spaceMember(receiver, name, want); receiver.guessed {
			return f.guess()
		}
		return f
	case typedValue:
		return r.typeMember(receiver, name, want)
	case libraryValue:
		if receiver.assumed {
			return r.unplaced(found{miss: undeclared, name: name, want: want, value: outsideName(name, want)})
		}
		return r.libraryMember(receiver, name, want)
	case variableValue:
		return r.boundMember(receiver, name, want)
	case outsideValue:
		f.miss, f.value = doubtful, receiver
	}
	if member := r.builtinOf(receiver, name); member != nil && want&Functions != 0 { // one of the Root's
		return f.as(member)
	}
	return f
}

func (f found) guess() found {
	f.matches = slices.Clone(f.matches)
	for i := range f.matches {
		f.matches[i].guessed = true
	}
	return f
}

func (r *Resolver) typeMember(receiver value, name string, want Sort) found {
	l := r.lineage(receiver.decl)
	var f found
	for i, ancestor := range l.types {
		if i == 0 && receiver.super {
			continue
		}
		nearer := len(f.matches)
		for _, d := range r.ownMembers(ancestor, name, want) {
			m := match{decl: d, owner: bind(receiver.decl.TypeParams, receiver.args).apply(ancestor), receiver: receiver}
			if slices.ContainsFunc(f.matches[:nearer], func(nearer match) bool { return r.hides(nearer, m) }) {
				continue
			}
			m.guessed = receiver.guessed || ancestor.guessed
			f.matches = append(f.matches, m)
		}
		if name == Constructor && (len(f.matches) > 0 || !r.dialect.Labels && !r.dialect.Ducks) { // few languages inherit them
			break
		}
	}
	if len(f.matches) > 0 {
		return f
	}
	if member := r.builtinOf(receiver, name); member != nil && want&(Values|Functions) != 0 {
		return found{miss: doubtful, name: name}.as(member)
	}
	if lender := r.dialect.LenderMember; lender != "" && name != lender && !r.dialect.means(name, derived) {
		if target := r.resultOf(receiver, lender); target.kind >= libraryValue && !sameType(target, receiver) {
			if lent := r.member(target, name, want); lent.ok() || lent.builtin != nil {
				return lent
			}
		}
	}
	switch {
	case r.dialect.means(name, derived):
		f.miss, f.name, f.value = doubtful, name, receiver
	case r.dialect.Traits && !receiver.guessed: // a macro has written it, and may have made it return anything
		f.miss, f.name = doubtful, name
	case l.outside:
		f.miss, f.name, f.value = doubtful, name, value{kind: outsideValue}
	default:
		f.miss, f.name = blind, name
	}
	return f
}

// resultOf is what a method that the syntax calls returns.
func (r *Resolver) resultOf(receiver value, method string) value {
	return r.common(r.member(receiver, method, Functions).matches, func(m match) value { return r.returned(m, nil) })
}

// hides reports whether a member takes the place of one that its type would inherit.
func (r *Resolver) hides(nearer, inherited match) bool {
	if r.dialect.Traits || nearer.decl.Sort&Functions == 0 || inherited.decl.Sort&Functions == 0 {
		return nearer.decl.Sort == inherited.decl.Sort
	}
	return r.replaces(nearer, inherited)
}

// replaces reports whether a function has the parameters of one that its type inherits.
func (r *Resolver) replaces(nearer, inherited match) bool {
	return r.sameParams(nearer.decl, inherited.decl, true) && (!r.dialect.Subtypes || r.mayOverride(nearer, inherited))
}

// boundMember finds a member of a type parameter.
func (r *Resolver) boundMember(receiver value, name string, want Sort) found {
	f := found{miss: blind, name: name}
	for i := range receiver.args {
		bound := r.member(receiver.arg(i), name, want)
		if bound.ok() {
			for _, m := range bound.matches {
				if m.receiver = receiver; !slices.ContainsFunc(f.matches, m.sameDecl) {
					f.matches = append(f.matches, m)
				}
			}
		} else if bound.miss != blind {
			f.miss, f.holder = doubtful, bound.holder
		}
	}
	if len(f.matches) > 0 && (!receiver.guessed || f.miss == blind) {
		f.miss = certain
	}
	if member := r.builtinOf(receiver, name); member != nil && len(f.matches) == 0 {
		f.miss = doubtful
		return f.as(member)
	}
	if len(f.matches) == 0 && f.miss == doubtful && r.dialect.Library.Root != "" { // one of a library's bounds has it
		if f.value = (value{kind: outsideValue, open: true}); r.dialect.means(name, derived) {
			f.value = receiver
		}
	}
	return f
}

// extensions finds the members that a value may have though its lineage does not show them: those
// written for an alias of its type, for a type parameter, or for a library type that it may be.
func (r *Resolver) extensions(receiver value, name string, want Sort) (matches []match) {
	if r.dialect.Traits {
		return r.traitMethods(receiver, name, want)
	}
	if receiver.kind < libraryValue && !r.dialect.OpenExtensions || receiver.kind == spaceValue {
		return nil
	}
	all := r.decls(anyOwner, name)
	if len(all) > maxExtensions {
		return nil
	}
	l := &lineage{types: []value{receiver}, outside: true}
	if receiver.kind == variableValue && len(receiver.args) == 1 {
		l.types[0] = receiver.arg(0)
	}
	typ := l.types[0]
	if typ.kind == typedValue {
		l = r.lineage(typ.decl)
	}
	for _, d := range all {
		owner := r.value(d.Owner)
		m := match{decl: d, owner: typ, receiver: receiver, guessed: receiver.guessed}
		switch {
		case d.Sort&want == 0:
			continue
		case receiver.kind < libraryValue:
			m.guessed, m.weak = true, r.dialect.means(name, libraryMember)
		case l.has(owner), owner.kind == variableValue && (len(owner.args) == 0 || l.has(owner.arg(0))):
		case owner.kind == typedValue, owner.kind == libraryValue && !l.outside:
			continue
		default:
			m.guessed, m.weak = true, r.dialect.means(name, libraryMember)
		}
		matches = append(matches, m)
	}
	return matches
}
