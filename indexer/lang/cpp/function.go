package cpp

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

func (r *reader) definition(n syntax.Node) {
	declarator, typ := n.Field("declarator"), n.Field("type")
	switch name := declarator.Field("declarator"); {
	case declarator.Kind() == "parenthesized_declarator" && typ.Kind() == "type_identifier" && !r.InBody:
		r.macroFunction(typ, declarator, n, n.Field("body"))
	case !typ.OK() && name.Kind() == "identifier" && r.HomeType() == nil && !r.InBody:
		r.macroFunction(name, declarator.Field("parameters"), n, n.Field("body"))
	default:
		mark := r.Mark()
		result := r.typ(typ)
		if typ.Field("body").OK() { // a class that a broken parse has run into the function keeps its uses
			mark = r.Mark()
		}
		d := r.declarator(declarator, result)
		if !d.function.OK() || r.InBody && !typ.OK() { // a macro that loops, or a broken parse
			r.children(declarator)
			r.expr(n.Field("body"))
			return
		}
		mentions := r.TakeUses(mark)
		r.function(n, d, func() {
			for _, e := range mentions {
				r.Use(nominal.Reads, e, typ.Line())
			}
		})
	}
}

func (r *reader) function(n syntax.Node, d declared, mention func()) {
	r.Push()
	defer r.Pop()
	body := n.Field("body")
	if !body.OK() {
		body = n.Child("try_statement")
	}
	s := place(graph.KindFunction, lastName(d.name), n, body)
	decl := &nominal.Decl{Sort: nominal.Functions, Flags: nominal.Definition, Type: d.typ, TypeParams: templateParams(n),
		Owner: r.enterQualifier(d.name)}
	if strings.HasPrefix(s.Name, "operator") {
		s.Name = operatorName(lastName(d.name))
	}
	if n.Kind() != "function_definition" {
		s.Flags, decl.Flags = graph.Abstract, nominal.Prototype
	}
	isFriend := n.Parent().Kind() == "friend_declaration"
	if class := r.HomeType(); class != nil && !isFriend || decl.Owner != nil {
		describeMethod(n, d, class, &s, decl)
	}
	if strings.Contains(n.Header(d.name), "((constructor") {
		s.Flags |= graph.Initializer
	}
	isOperator := strings.HasPrefix(lastName(d.name).Kind(), "operator_")
	if isFriend || isOperator && s.Kind == graph.KindMethod {
		s.Flags |= graph.Implicit
	}
	r.open(s, decl, r.private || hasSpecifier(n, "static") && !r.header)
	defer r.Pop()
	mention()
	r.EnterBody()
	mark := r.Mark()
	r.parameters(d.function, decl)
	if isOperator && s.Kind == graph.KindFunction { // it runs wherever its operands' types are used
		for _, operand := range r.UsesSince(mark) {
			r.Anchor(operand, decl)
		}
	}
	if trailing := d.function.Child("trailing_return_type"); trailing.OK() {
		decl.Type = r.typ(trailing.First())
	}
	r.expr(n.Child("field_initializer_list"))
	r.expr(body)
}

func operatorName(n syntax.Node) string {
	if n.Kind() == "operator_name" {
		return strings.Join(strings.Fields(n.Text()), "")
	}
	return n.Header(n.Field("declarator"))
}

// describeMethod fills in a member function. class is nil for one that is defined outside it.
func describeMethod(n syntax.Node, d declared, class *nominal.Decl, s *graph.Symbol, decl *nominal.Decl) {
	s.Kind = graph.KindMethod
	switch {
	case s.Name == decl.Owner.Head() || class != nil && s.Name == class.Name:
		decl.Name, s.Flags = nominal.Constructor, s.Flags|graph.Constructor
	case strings.HasPrefix(s.Name, "~"):
		s.Flags |= graph.Implicit
	case hasSpecifier(n, "static"):
	case class == nil:
		decl.Flags |= nominal.Overriding
	case len(class.Bases) > 0: // an override need not say so
		decl.Flags |= nominal.Overriding | nominal.Virtual
	case hasSpecifier(n, "virtual") || d.function.Has("virtual_specifier"):
		decl.Flags |= nominal.Virtual
	}
	if s.Name == "begin" || s.Name == "end" { // a range-based for calls them
		s.Flags |= graph.Implicit
	}
	if class != nil {
		decl.Flags &^= nominal.Definition
	}
}

func (r *reader) parameters(function syntax.Node, d *nominal.Decl) {
	list := function.Field("parameters")
	if list.Has("...") || list.Has("variadic_parameter") || r.isC && !list.First().OK() {
		d.Flags |= nominal.Variadic
	}
	for param := range list.Children() {
		switch {
		case param.Kind() == "identifier": // in the old style
			r.Local(param.Text(), nil)
			d.Params = append(d.Params, nominal.Param{})
		case param.Text() != "void" && param.Field("type").OK():
			p := r.declarator(param.Field("declarator"), r.typ(param.Field("type")))
			r.expr(param.Field("default_value"))
			r.Local(p.name.Text(), p.typ)
			if param.Kind() == "variadic_parameter_declaration" {
				d.Flags |= nominal.Variadic
			}
			d.Params = append(d.Params, nominal.Param{Type: p.typ, Optional: param.Kind() != "parameter_declaration"})
		}
	}
}
