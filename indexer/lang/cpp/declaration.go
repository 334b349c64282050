package cpp

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// declaration reads n if it declares something.
func (r *reader) declaration(n syntax.Node) bool {
	switch n.Kind() {
	case "function_definition":
		r.definition(n)
	case "declaration", "field_declaration", "type_definition":
		r.declarators(n)
	case "alias_declaration":
		d := r.open(place(graph.KindType, n.Field("name"), n, n.Absent()),
			&nominal.Decl{Sort: nominal.Aliases, TypeParams: templateParams(n)}, r.private)
		d.Type = r.typ(n.Field("type"))
		r.Pop()
	case "template_declaration":
		r.template(n)
	case "namespace_definition":
		r.namespace(n)
	case "using_declaration":
		r.using(n)
	case "namespace_alias_definition":
		r.Import(r.usingScope(), n.Field("name").Text(), r.path(n.Last(), nominal.Spaces))
	case "friend_declaration":
		if n.Last().Kind() == "function_definition" {
			r.definition(n.Last())
		}
	default:
		return false
	}
	return true
}

// open declares a symbol, which is private if only its own translation unit can name it.
func (r *reader) open(s graph.Symbol, d *nominal.Decl, private bool) *nominal.Decl {
	if private && r.HomeType() == nil && d.Owner == nil {
		d.Flags |= nominal.Private
	} else {
		s.Flags |= graph.Exported
	}
	if r.Open(s, d); r.Symbols[d.Index()].Parent == 0 && d.Owner == nil && d.Sort&nominal.AnyType == 0 {
		r.globals[d.Index()] = d
	}
	return d
}

// place takes in the `template <...>` above a declaration.
func place(kind graph.Kind, name, whole, body syntax.Node) graph.Symbol {
	for whole.Parent().Kind() == "template_declaration" {
		whole = whole.Parent()
	}
	return nominal.Place(kind, name, whole, body)
}

func templateParams(n syntax.Node) (names []string) {
	if n.Parent().Kind() == "template_declaration" {
		for param := range n.Parent().Field("parameters").Children() {
			names = append(names, param.Child("type_identifier").Text())
		}
	}
	return names
}

func (r *reader) template(n syntax.Node) {
	r.Push()
	defer r.Pop()
	params := n.Field("parameters")
	for param := range params.Children() {
		if strings.Contains(param.Kind(), "type_parameter") {
			name := param.Child("type_identifier").Text()
			r.LocalType(name, nominal.Variable(name))
		} else {
			name := r.declarator(param.Field("declarator"), nil).name.Text()
			r.Local(name, nil)
			r.LocalType(name, nil)
		}
	}
	for child := params.Next(); child.OK(); child = child.Next() {
		r.expr(child)
	}
}

func (r *reader) namespace(n syntax.Node) {
	r.Push()
	defer r.Pop()
	outer := r.private
	if r.private = outer || !n.Field("name").OK() && !r.header; !n.Has("inline") {
		for name := range strings.SplitSeq(n.Field("name").Text(), "::") {
			if name != "" {
				r.EnterNamespace(strings.TrimSpace(name))
			}
		}
	}
	r.children(n.Field("body"))
	r.private = outer
}

// usingScope is where a `using` applies: a header's reaches every file that includes it.
func (r *reader) usingScope() *nominal.Expr {
	if r.header && !r.InBody {
		return r.Home
	}
	return r.own
}

func (r *reader) using(n syntax.Node) {
	switch {
	case n.Has("namespace") || n.Has("enum"):
		r.Import(r.usingScope(), nominal.Wildcard, r.path(n.Last(), nominal.Prefixes))
	case r.HomeType() == nil: // a base's members are found in any case
		target := r.path(n.Last(), anything)
		r.Import(r.usingScope(), target.Head(), target)
	}
}

// declared is what a declarator says.
type declared struct {
	name, value syntax.Node
	typ         *nominal.Expr // for a function, its result
	function    syntax.Node   // absent unless it declares a function, and not a pointer to one
	indirect    bool
}

// declarator works from the outside in, which is the order in which C builds up a type.
func (r *reader) declarator(n syntax.Node, typ *nominal.Expr) declared {
	d := declared{value: n.Absent(), function: n.Absent(), typ: typ}
	for {
		kind, inner := strings.TrimPrefix(n.Kind(), "abstract_"), n.Field("declarator")
		switch kind {
		case "init_declarator":
			d.value = n.Field("value")
		case "function_declarator":
			d.function = n
		case "pointer_declarator", "array_declarator":
			r.expr(n.Field("size"))
			if d.indirect = true; d.function.OK() {
				r.Push()
				r.parameters(d.function, &nominal.Decl{})
				r.Pop()
				d.typ, d.function = nominal.Function(d.typ, nil), n.Absent()
			} else {
				d.typ = nominal.Array(d.typ)
			}
		case "reference_declarator", "parenthesized_declarator", "variadic_declarator":
			inner, d.indirect = n.Last(), d.indirect || kind == "reference_declarator"
		case "attributed_declarator":
			inner = n.First()
		default:
			if d.name = n; lastName(n).Kind() == "operator_cast" {
				d.function = lastName(n).Field("declarator")
			}
			return d
		}
		n = inner
	}
}

// lastName returns the unqualified part of a name, less any template arguments.
func lastName(n syntax.Node) syntax.Node {
	for n.Kind() == "qualified_identifier" || strings.HasPrefix(n.Kind(), "template_") {
		n = n.Field("name")
	}
	return n
}

func hasSpecifier(n syntax.Node, word string) bool {
	for child := range n.All() {
		if child.FieldName() == "" && child.Text() == word {
			return true
		}
	}
	return false
}

func (r *reader) declarators(n syntax.Node) {
	mark := r.Mark()
	typ := r.typ(n.Field("type"))
	var mentions []*nominal.Expr // of a type that is only named: they belong to each thing declared
	if !r.InBody && !n.Field("type").Field("body").OK() {
		mentions = r.TakeUses(mark)
	}
	for child := range n.Children() {
		if child.FieldName() != "declarator" {
			continue
		}
		if r.InBody && n.Kind() == "declaration" {
			r.local(n, r.declarator(child, typ))
			continue
		}
		mark := r.Mark()
		d := r.declarator(child, typ)
		own := r.TakeUses(mark)
		mention := func() {
			for _, e := range append(own, mentions...) {
				r.Use(nominal.Reads, e, n.Field("type").Line())
			}
		}
		switch {
		case n.Kind() == "type_definition":
			r.typedef(n, d, mention)
		case isKeyword(d.name.Text()): // a broken parse
		case d.function.OK():
			r.function(n, d, mention)
		default:
			r.variable(n, d, mention)
		}
	}
}

func (r *reader) typedef(n syntax.Node, d declared, mention func()) {
	if tag := n.Field("type"); !d.indirect && (tag.Field("name").Text() == d.name.Text() || typedefName(tag) == d.name) {
		return // it is the struct's own name
	}
	alias := r.open(place(graph.KindType, d.name, n, n.Field("type").Field("body")), &nominal.Decl{Sort: nominal.Aliases, Type: d.typ},
		r.private || !r.header)
	defer r.Pop()
	if mention(); d.function.OK() {
		r.parameters(d.function, &nominal.Decl{})
		alias.Type = nominal.Function(d.typ, nil)
	} else if n.Field("type").Field("body").OK() {
		r.Use(nominal.Reads, r.Name(n.Field("type").Field("name").Text(), nominal.Types), d.name.Line())
	}
}

// enterQualifier steps into the class or namespace in a name such as A::f, and returns it.
func (r *reader) enterQualifier(name syntax.Node) (owner *nominal.Expr) {
	for ; name.Kind() == "qualified_identifier"; name = name.Field("name") {
		if scope := name.Field("scope"); scope.OK() {
			owner = r.segment(owner, lastName(scope).Text(), nominal.Prefixes)
			r.Qualify(lastName(scope).Text())
			r.EnterReceiver(nominal.Held(owner))
			r.This = nominal.Held(owner)
		}
	}
	return owner
}

func (r *reader) variable(n syntax.Node, d declared, mention func()) {
	if !d.name.OK() || d.name.Text() == "" {
		return
	}
	r.Push()
	defer r.Pop()
	kind, decl := graph.KindVariable, &nominal.Decl{Sort: nominal.Values, Type: d.typ, Owner: r.enterQualifier(d.name),
		Flags: nominal.Definition}
	switch value := n.Field("default_value"); {
	case r.HomeType() != nil:
		if kind, d.value, decl.Flags = graph.KindField, value, 0; hasSpecifier(n, "static") && !value.OK() {
			decl.Flags = nominal.Prototype
		}
	case hasSpecifier(n, "extern") && !d.value.OK():
		decl.Flags = nominal.Prototype
	case hasSpecifier(n, "constexpr") || hasSpecifier(n, "const") && !d.indirect:
		kind = graph.KindConstant
	}
	s := place(kind, lastName(d.name), n, d.value)
	if decl.Has(nominal.Prototype) {
		s.Flags = graph.Abstract
	}
	r.open(s, decl, r.private || hasSpecifier(n, "static") && !r.header)
	defer r.Pop()
	mention()
	if value := r.initialize(d); d.typ == nil {
		decl.Type = value
	}
}
