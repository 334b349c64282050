package csharp

import (
	"slices"
	"strings"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// indexer is the name of every indexer.
const indexer = "this[]"

// declaration reads n if it declares a namespace, a type or a member.
func (r *reader) declaration(n syntax.Node) bool {
	switch n.Kind() {
	case "namespace_declaration", "file_scoped_namespace_declaration":
		r.namespace(n)
	case "using_directive":
		r.using(n)
	case "class_declaration", "struct_declaration", "record_declaration", "enum_declaration":
		r.class(n, graph.KindClass, 0)
	case "interface_declaration":
		r.class(n, graph.KindInterface, nominal.Interface)
	case "delegate_declaration":
		r.delegate(n)
	case "method_declaration", "local_function_statement", "constructor_declaration", "destructor_declaration",
		"operator_declaration", "conversion_operator_declaration", "indexer_declaration":
		r.method(n)
	case "property_declaration", "event_declaration":
		r.property(n)
	case "field_declaration", "event_field_declaration":
		r.fields(n)
	case "enum_member_declaration":
		r.Open(r.place(graph.KindConstant, n.Field("name"), n, n.Absent()), &nominal.Decl{Sort: nominal.Values, Type: r.This})
		r.attributes(n)
		r.expr(n.Field("value"))
		r.Pop()
	default:
		return false
	}
	return true
}

func hasModifier(n syntax.Node, words ...string) bool {
	for child := range n.Children() {
		if child.Kind() == "modifier" && slices.Contains(words, child.Text()) {
			return true
		}
	}
	return false
}

func (r *reader) inInterface() bool {
	return r.HomeType() != nil && r.HomeType().Has(nominal.Interface)
}

func (r *reader) place(kind graph.Kind, name, whole, body syntax.Node) graph.Symbol {
	s := nominal.Place(kind, name, whole, body)
	if s.Name = nameOf(name); hasModifier(whole, "public", "protected", "internal") || r.inInterface() {
		s.Flags |= graph.Exported
	}
	return s
}

func (r *reader) class(n syntax.Node, kind graph.Kind, flags nominal.Flags) {
	body := n.Field("body")
	s := r.place(kind, n.Field("name"), n, body)
	d := &nominal.Decl{Name: typeName(s.Name, count(n.Child("type_parameter_list"))), Sort: nominal.Types, Flags: flags}
	if hasModifier(n, "partial") {
		d.FullName = r.Prefix + d.Name
	}
	r.Open(s, d)
	defer r.Pop()
	r.attributes(n)
	d.TypeParams = r.typeParams(n)
	bases := n.Child("base_list")
	for base := range bases.Children() {
		if base.Kind() == "primary_constructor_base_type" {
			base = base.Field("type")
		}
		if base.Kind() != "argument_list" && n.Kind() != "enum_declaration" {
			d.Bases = append(d.Bases, r.Inherit(r.typ(base)))
		}
	}
	if len(d.Bases) > 0 && !isInterfaceName(d.Bases[0].Head()) && endsInAny(s.Name, "Test", "Tests", "TestBase") {
		framework.Note(r.Facts, framework.TestBase, d.Index(), bases.First().Line())
	}
	if n.Kind() == "enum_declaration" {
		d.Bases = []*nominal.Expr{nominal.Library("Enum")}
	}
	r.EnterType(d, false)
	r.primaryConstructor(n)
	r.children(body)
}

func isInterfaceName(name string) bool {
	return strings.HasPrefix(name, "I") && nominal.Capitalized(name[1:])
}

// primaryConstructor reads the parameters after a type's name. Those of a record are its properties.
func (r *reader) primaryConstructor(class syntax.Node) {
	list := class.Child("parameter_list")
	if !list.OK() {
		return
	}
	constructor := r.DeclareName(&nominal.Decl{Name: nominal.Constructor, Sort: nominal.Functions})
	if class.Kind() == "record_declaration" {
		r.Push()
		defer r.Pop()
	}
	r.parameters(list, constructor)
	for i, p := range parametersOf(list) {
		if class.Kind() == "record_declaration" {
			r.Open(r.place(graph.KindField, p.name, p.name, class.Absent()), &nominal.Decl{Sort: nominal.Values, Type: constructor.Params[i].Type})
			r.Pop()
		}
	}
	bases := class.Child("base_list")
	for _, arguments := range []syntax.Node{bases.Child("argument_list"), bases.First().Child("argument_list")} {
		if arguments.OK() {
			r.callConstructor(true, arguments)
		}
	}
}

// callConstructor reads `: this(…)` or `: base(…)`.
func (r *reader) callConstructor(ofBase bool, arguments syntax.Node) {
	receiver := r.This
	if ofBase {
		receiver = nominal.Super(r.This)
	}
	r.call(nominal.Call(nominal.Member(receiver, nominal.Constructor, nominal.Functions)), arguments, arguments.Line())
}

func (r *reader) delegate(n syntax.Node) {
	s := r.place(graph.KindType, n.Field("name"), n, n.Absent())
	d := r.Open(s, &nominal.Decl{Name: typeName(s.Name, count(n.Field("type_parameters"))), Sort: nominal.Aliases})
	defer r.Pop()
	d.TypeParams = r.typeParams(n)
	var types []*nominal.Expr
	for _, p := range parametersOf(n.Field("parameters")) {
		types = append(types, r.typ(p.typ))
	}
	d.Type = nominal.Function(r.typ(n.Field("type")), nil, types...)
}

func (r *reader) typeParams(declaration syntax.Node) (names []string) {
	for param := range declaration.Child("type_parameter_list").Children() {
		name := nameOf(param.Field("name"))
		names = append(names, name)
		r.LocalType(name, nominal.Variable(name))
	}
	for clause := range declaration.Children() {
		if clause.Kind() != "type_parameter_constraints_clause" {
			continue
		}
		var bounds []*nominal.Expr
		for constraint := range clause.Children() {
			if typ := constraint.Field("type"); typ.OK() {
				bounds = append(bounds, r.typ(typ))
			}
		}
		name := nameOf(clause.First())
		r.LocalType(name, nominal.Variable(name, bounds...))
	}
	return names
}

// dispatch says how an instance's member takes part in overriding. Any of them may implement an interface.
func (r *reader) dispatch(n syntax.Node, d *nominal.Decl) {
	if r.HomeType() == nil || hasModifier(n, "static") && !r.inInterface() {
		return
	}
	if d.Flags |= nominal.Overriding; r.inInterface() || hasModifier(n, "virtual", "abstract", "override") {
		d.Flags |= nominal.Virtual
	}
}

// explicitInterface returns the interface that is written before a member's name, if one is.
func (r *reader) explicitInterface(n syntax.Node) []*nominal.Expr {
	if specifier := n.Child("explicit_interface_specifier"); specifier.OK() {
		return []*nominal.Expr{r.typ(specifier.First())}
	}
	return nil
}

func (r *reader) method(n syntax.Node) {
	s, d := r.describeMethod(n)
	class := r.HomeType()
	if n.Has("implicit") && class != nil {
		r.DeclareName(&nominal.Decl{Name: nominal.Convertible, Sort: nominal.Values})
	}
	r.Open(s, d)
	defer r.Pop()
	r.EnterBody()
	if class != nil && hasModifier(n, "static") { // running it initializes its class
		r.Use(nominal.Exposes, class.Self(), s.NameLine)
	}
	if hasModifier(n, "extern") {
		framework.Note(r.Facts, framework.NativeCode, d.Index(), s.NameLine)
	}
	r.attributes(n)
	d.Bases, d.TypeParams = r.explicitInterface(n), r.typeParams(n)
	for _, field := range []string{"returns", "type"} {
		if typ := n.Field(field); typ.OK() {
			d.Type = r.typ(typ)
		}
	}
	r.parameters(n.Field("parameters"), d)
	if class != nil && isExtension(n) && len(d.Params) > 0 {
		extension := *d
		extension.Owner, extension.Params, extension.Flags = d.Params[0].Type, d.Params[1:], d.Flags|nominal.Extension
		if extension.Owner == nil {
			extension.Owner = nominal.Variable("")
		}
		r.DeclareAgain(&extension, nominal.Package(class.Space.Name))
	}
	if initializer := n.Child("constructor_initializer"); initializer.OK() {
		r.callConstructor(initializer.Has("base"), initializer.Child("argument_list"))
	}
	result := d.Type
	if hasModifier(n, "async") {
		result = nominal.Item(result)
	}
	r.bodies(n, result)
}

// describeMethod gives the symbol and the declaration of anything that has parameters and a body.
func (r *reader) describeMethod(n syntax.Node) (graph.Symbol, *nominal.Decl) {
	name, body := n.Field("name"), firstOf(n.Field("body"), n.Field("accessors"), n.Field("value"))
	s, d := r.place(graph.KindMethod, firstOf(name, n.Child("operator"), n.Child("this"), n), n, body), &nominal.Decl{Sort: nominal.Functions}
	switch n.Kind() {
	case "local_function_statement":
		s.Kind = graph.KindFunction
	case "constructor_declaration":
		if d.Name, s.Flags = nominal.Constructor, s.Flags|graph.Constructor; hasModifier(n, "static") {
			d.Name = "<static>"
		}
	case "destructor_declaration":
		s.Name, s.Flags = "~"+s.Name, graph.Implicit
	case "operator_declaration":
		s.Name, s.Flags = "operator "+n.Field("operator").Text(), s.Flags|graph.Implicit
	case "conversion_operator_declaration":
		s.Name, s.Flags = "operator "+syntax.Signature(n.Field("type").Text()), s.Flags|graph.Implicit
	case "indexer_declaration":
		s.Name, s.Flags = indexer, s.Flags|graph.Implicit
		r.dispatch(n, d)
	default:
		r.dispatch(n, d)
		s.Flags |= calledUnasked(s.Name, n)
		switch {
		case body.OK():
		case hasModifier(n, "partial"):
			d.Flags |= nominal.Prototype
		case d.Has(nominal.Virtual):
			d.Flags, s.Flags = d.Flags|nominal.Required, s.Flags|graph.Abstract
		}
	}
	// The other parts of a partial class may call what is private.
	if class := r.HomeType(); class != nil && class.FullName == "" && s.Flags&graph.Exported == 0 && !n.Has("explicit_interface_specifier") {
		d.Flags |= nominal.Private
	}
	return s, d
}

func isExtension(method syntax.Node) bool {
	return hasModifier(method.Field("parameters").First(), "this")
}

// bodies reads all the code of a method, a property or an indexer.
func (r *reader) bodies(n syntax.Node, result *nominal.Expr) {
	outer := r.body
	r.body = &body{declared: result}
	r.expr(n.Field("body"))
	r.expect(n.Field("value"), result)
	for accessor := range n.Field("accessors").Children() {
		r.Push()
		r.Local("value", result)
		r.attributes(accessor)
		r.expr(accessor.Field("body"))
		r.Pop()
	}
	r.body = outer
}

// A parameter is one of a list. The grammar gives one with `params` no node of its own.
type parameter struct{ node, name, typ syntax.Node }

func parametersOf(list syntax.Node) (all []parameter) {
	for n := range list.Children() {
		if n.Kind() == "parameter" {
			all = append(all, parameter{n, n.Field("name"), n.Field("type")})
		} else if n.FieldName() == "name" {
			all = append(all, parameter{n.Absent(), n, list.Field("type")})
		}
	}
	return all
}

func (r *reader) parameters(list syntax.Node, d *nominal.Decl) {
	for _, p := range parametersOf(list) {
		r.attributes(p.node)
		param := nominal.Param{Label: nameOf(p.name), Type: r.typ(p.typ), Optional: !p.node.OK() || p.node.Has("=")}
		if !p.node.OK() {
			d.Flags |= nominal.Variadic
		} else if param.Optional {
			r.expr(p.node.Last())
		}
		r.Local(param.Label, param.Type)
		d.Params = append(d.Params, param)
	}
}

// property reads a property as a field, so that it counts as run wherever its class is used: serializers, mappers and
// data binding all reach it by reflection.
func (r *reader) property(n syntax.Node) {
	d := &nominal.Decl{Sort: nominal.Values}
	r.dispatch(n, d)
	r.Open(r.place(graph.KindField, n.Field("name"), n, firstOf(n.Field("accessors"), n.Field("value"))), d)
	defer r.Pop()
	r.EnterBody()
	r.attributes(n)
	d.Bases, d.Type = r.explicitInterface(n), r.typ(n.Field("type"))
	r.bodies(n, d.Type)
}

func (r *reader) fields(n syntax.Node) {
	kind, variables := graph.KindField, n.Child("variable_declaration")
	if hasModifier(n, "const") {
		kind = graph.KindConstant
	}
	for declarator := range variables.Children() {
		if declarator.Kind() != "variable_declarator" {
			continue
		}
		value := initialValue(declarator)
		d := r.Open(r.place(kind, declarator.Field("name"), n, value), &nominal.Decl{Sort: nominal.Values})
		r.attributes(n)
		d.Type = r.typ(variables.Field("type"))
		r.expect(value, d.Type)
		r.Pop()
	}
}

func initialValue(declarator syntax.Node) syntax.Node {
	if declarator.Has("=") {
		return declarator.Child("=").Next()
	}
	return declarator.Absent()
}

// firstOf returns the first of some nodes that is present, else the last.
func firstOf(nodes ...syntax.Node) syntax.Node {
	if i := slices.IndexFunc(nodes, syntax.Node.OK); i >= 0 {
		return nodes[i]
	}
	return nodes[len(nodes)-1]
}

func count(list syntax.Node) (n int) {
	for range list.Children() {
		n++
	}
	return n
}
