package cpp

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// typ reads a type, and declares it if it has a body. It is nil for `auto`.
func (r *reader) typ(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "", "placeholder_type_specifier":
	case "primitive_type", "sized_type_specifier":
		return nominal.Library(n.Text())
	case "type_identifier", "qualified_identifier", "template_type":
		return r.Use(nominal.Reads, r.path(n, nominal.AnyType|nominal.Macros), n.Line())
	case "type_descriptor":
		return r.declarator(n.Field("declarator"), r.typ(n.Field("type"))).typ
	case "dependent_type":
		return r.typ(n.Last())
	case "struct_specifier", "union_specifier", "class_specifier", "enum_specifier":
		if n.Field("body").OK() {
			return r.record(n)
		}
		name := n.Field("name")
		if !n.Parent().Field("declarator").OK() || n.Parent().Kind() == "type_definition" {
			r.Publish(forwardKey+lastName(name).Text(), "")
		}
		if n.FieldName() == "" { // `class A;` uses nothing
			return nil
		}
		return r.Use(nominal.Reads, r.path(name, nominal.Types), name.Line())
	default:
		r.children(n)
	}
	return nil
}

// segment is a name below a prefix, which is nil for the first.
func (r *reader) segment(prefix *nominal.Expr, name string, want nominal.Sort) *nominal.Expr {
	if prefix == nil {
		return r.Name(name, want)
	}
	return nominal.Member(prefix, name, want&^nominal.Macros)
}

// path is what a possibly qualified name names. It records the uses of all but its last part.
func (r *reader) path(n syntax.Node, want nominal.Sort) *nominal.Expr {
	var prefix *nominal.Expr
	if n.Kind() == "nested_namespace_specifier" {
		for name := range strings.SplitSeq(n.Text(), "::") {
			prefix = r.segment(prefix, name, want)
		}
		return prefix
	}
	for ; n.Kind() == "qualified_identifier"; n = n.Field("name") {
		if scope := n.Field("scope"); !scope.OK() {
			prefix = nominal.Package("")
		} else if prefix = r.Use(nominal.Reads, r.templated(prefix, scope, nominal.Prefixes), scope.Line()); prefix == nil {
			prefix = nominal.Variable("")
		}
	}
	return r.templated(prefix, n, want)
}

func (r *reader) templated(prefix *nominal.Expr, n syntax.Node, want nominal.Sort) *nominal.Expr {
	if n.Kind() == "dependent_name" {
		n = n.Last()
	}
	return nominal.Apply(r.segment(prefix, lastName(n).Text(), want), r.templateArguments(n)...)
}

func (r *reader) templateArguments(n syntax.Node) (types []*nominal.Expr) {
	for argument := range n.Field("arguments").Children() {
		if argument.Kind() == "type_descriptor" {
			types = append(types, r.typ(argument))
		} else {
			r.expr(argument)
		}
	}
	return types
}

// typedefName returns the name that a typedef gives to a struct that has none, or the absent node.
func typedefName(record syntax.Node) syntax.Node {
	name := record.Parent().Field("declarator")
	if record.Parent().Kind() == "type_definition" && record.Field("body").OK() && !record.Field("name").OK() &&
		!strings.HasSuffix(name.Kind(), "_declarator") {
		return name
	}
	return record.Absent()
}

// record declares a class, a struct, a union or an enum.
func (r *reader) record(n syntax.Node) *nominal.Expr {
	name, whole, body := n.Field("name"), n, n.Field("body")
	if alias := typedefName(n); alias.OK() {
		name, whole = alias, n.Parent()
	}
	isEnum := n.Kind() == "enum_specifier"
	if !name.OK() && (isEnum || !n.Parent().Field("declarator").OK()) { // its members are those of what holds it
		r.children(body)
		return nil
	}
	if r.Home == nil {
		r.EnterBlock()
	}
	r.Push()
	defer r.Pop()
	d := &nominal.Decl{Sort: nominal.Types, TypeParams: templateParams(n), Owner: r.enterQualifier(name)}
	if kind := graph.KindClass; !name.OK() {
		r.DeclareName(d)
	} else {
		if r.isC || isEnum {
			kind = graph.KindType
		}
		r.open(place(kind, lastName(name), whole, body), d, r.private)
		defer r.Pop()
	}
	for _, argument := range r.templateArguments(name) { // a specialization applies wherever its arguments are used
		r.Anchor(argument, d)
	}
	for base := range n.Child("base_class_clause").Children() {
		if base.Kind() != "access_specifier" {
			d.Bases = append(d.Bases, r.Inherit(r.typ(base)))
		}
	}
	outer := r.Home
	r.EnterType(d, false)
	for member := range body.Children() {
		if constant := r.member(member); constant != nil && !n.Has("class") && !n.Has("struct") {
			r.DeclareAgain(constant, outer) // a plain enum's constants are named with its name and without
		}
	}
	return r.This
}

// member reads one, and returns its declaration if it is an enum's constant.
func (r *reader) member(n syntax.Node) *nominal.Decl {
	if n.Kind() != "enumerator" {
		r.expr(n)
		return nil
	}
	d := r.open(place(graph.KindConstant, n.Field("name"), n, n.Absent()), &nominal.Decl{Sort: nominal.Values}, r.private || !r.header)
	defer r.Pop()
	r.expr(n.Field("value"))
	return d
}
