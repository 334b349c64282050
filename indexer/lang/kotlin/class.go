package kotlin

import (
	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

func bodyOf(class syntax.Node) syntax.Node {
	if body := class.Child("enum_class_body"); body.OK() {
		return body
	}
	return class.Child("class_body")
}

func (r *reader) class(n syntax.Node) {
	s, d := r.describe(graph.KindClass, n.Field("name"), n, bodyOf(n), nominal.Types)
	if n.Has("interface") {
		s.Kind, d.Flags = graph.KindInterface, d.Flags|nominal.Interface
	}
	r.Open(s, d)
	defer r.Pop()
	r.expr(n.Child("modifiers"))
	d.TypeParams = r.typeParams(n)
	d.Bases = r.supertypes(n)
	r.EnterType(d, false)
	r.primaryConstructor(n)
	r.superArguments(n, d.Bases)
	r.children(bodyOf(n))
}

// supertype returns the type in a delegation specifier.
func supertype(specifier syntax.Node) syntax.Node {
	if n := specifier.Last(); n.Kind() != "constructor_invocation" && n.Kind() != "explicit_delegation" {
		return n
	}
	return specifier.Last().First()
}

func (r *reader) supertypes(class syntax.Node) (bases []*nominal.Expr) {
	for specifier := range class.Child("delegation_specifiers").Children() {
		bases = append(bases, r.Inherit(r.typ(supertype(specifier))))
	}
	return bases
}

// superArguments reads what a class's header passes to its base's constructor, or delegates to.
func (r *reader) superArguments(class syntax.Node, bases []*nominal.Expr) {
	for specifier := range class.Child("delegation_specifiers").Children() {
		if rest := supertype(specifier).Next(); rest.Kind() == "value_arguments" {
			r.call(nominal.New(nominal.Held(bases[0])), rest, rest.Absent(), rest.Line())
		} else {
			r.expr(rest)
		}
		bases = bases[1:]
	}
}

// primaryConstructor has no symbol: it is the class's own. A plain parameter stays in scope for the
// initializers, unless a property has its name, which is what the methods mean by it.
func (r *reader) primaryConstructor(class syntax.Node) {
	constructor := class.Child("primary_constructor")
	if !constructor.OK() {
		return
	}
	properties := map[string]bool{}
	for member := range bodyOf(class).Children() {
		properties[nameOf(member.Child("variable_declaration").Child("identifier"))] = true
	}
	d := r.DeclareName(&nominal.Decl{Name: nominal.Constructor, Sort: nominal.Functions})
	for param := range constructor.Child("class_parameters").Children() {
		name := param.Child("identifier")
		isProperty := param.Has("val") || param.Has("var")
		var property *nominal.Decl
		if isProperty {
			property = r.Open(r.describe(graph.KindField, name, param, param.Absent(), nominal.Values))
		}
		r.expr(param.Child("modifiers"))
		typ := addParam(d, name, r.typ(name.Next()), param.Has("="), hasModifier(param, "vararg"))
		if r.expr(name.Next().Next()); isProperty {
			property.Type = typ
			r.Pop()
		} else if !properties[nameOf(name)] {
			r.Local(nameOf(name), typ)
		}
	}
}

func addParam(d *nominal.Decl, name syntax.Node, typ *nominal.Expr, optional, vararg bool) *nominal.Expr {
	if vararg {
		d.Flags, typ = d.Flags|nominal.Variadic, nominal.Array(typ)
	}
	d.Params = append(d.Params, nominal.Param{Label: nameOf(name), Type: typ, Optional: optional || vararg})
	return typ
}

// companion declares its members in the class around it, through which they are named.
func (r *reader) companion(n syntax.Node) {
	s := nominal.Place(graph.KindClass, n.Child("companion"), n, bodyOf(n))
	if s.Name, s.Flags = "Companion", graph.Exported; n.Field("name").OK() {
		s.Name = nameOf(n.Field("name"))
	}
	r.Open(s, &nominal.Decl{Sort: nominal.Aliases, Type: r.This})
	defer r.Pop()
	bases := r.supertypes(n)
	if owner := r.HomeType(); owner != nil {
		owner.Bases = append(owner.Bases, bases...)
	}
	r.superArguments(n, bases)
	r.children(bodyOf(n))
}

// anonymous reads the body of an object with no name, and returns that object.
func (r *reader) anonymous(n syntax.Node, bases []*nominal.Expr) *nominal.Expr {
	r.Push()
	defer r.Pop()
	r.EnterBody()
	r.superArguments(n, bases)
	r.EnterType(r.DeclareName(&nominal.Decl{Sort: nominal.Types, Bases: bases}), false)
	r.children(bodyOf(n))
	return r.This
}

func (r *reader) enumEntry(n syntax.Node) {
	s, d := r.describe(graph.KindConstant, n.Child("identifier"), n, bodyOf(n), nominal.Values)
	d.Type = r.This
	r.Open(s, d)
	defer r.Pop()
	r.call(nominal.New(d.Type), n.Child("value_arguments"), n.Absent(), n.Line())
	if bodyOf(n).OK() {
		r.anonymous(n, []*nominal.Expr{d.Type})
	}
}
