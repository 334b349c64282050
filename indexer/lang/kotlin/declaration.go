package kotlin

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/java"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// declaration reads n if it declares something.
func (r *reader) declaration(n syntax.Node) bool {
	switch n.Kind() {
	case "package_header":
	case "import":
		r.importing(n)
	case "class_declaration", "object_declaration":
		r.class(n)
	case "companion_object":
		r.companion(n)
	case "function_declaration":
		r.function(n)
	case "secondary_constructor":
		r.constructor(n)
	case "property_declaration":
		r.property(n)
	case "enum_entry":
		r.enumEntry(n)
	case "type_alias":
		s, d := r.describe(graph.KindType, n.Field("type"), n, n.Absent(), nominal.Aliases)
		r.Open(s, d)
		d.TypeParams = r.typeParams(n)
		d.Type = r.typ(n.Last())
		r.Pop()
	default:
		return false
	}
	return true
}

func hasModifier(n syntax.Node, word string) bool {
	for modifier := range n.Child("modifiers").Children() {
		if modifier.Text() == word {
			return true
		}
	}
	return false
}

// describe returns the symbol and the declaration that a node's modifiers call for.
func (r *reader) describe(kind graph.Kind, name, whole, body syntax.Node, sort nominal.Sort) (graph.Symbol, *nominal.Decl) {
	s, d := nominal.Place(kind, name, whole, body), &nominal.Decl{Sort: sort}
	if s.Name = nameOf(name); hasModifier(whole, "private") {
		d.Flags = nominal.Private
	} else {
		s.Flags = graph.Exported
	}
	if owner := r.HomeType(); owner != nil && sort&nominal.AnyType == 0 {
		if d.Flags |= nominal.Virtual; hasModifier(whole, "override") {
			d.Flags |= nominal.Overriding
		}
		if owner.Has(nominal.Interface) {
			d.Flags |= nominal.Required
		}
	}
	return s, d
}

func (r *reader) typeParams(n syntax.Node) (names []string) {
	for param := range n.Child("type_parameters").Children() {
		name := nameOf(param.Child("identifier"))
		names = append(names, name)
		r.LocalType(name, nominal.Variable(name))
	}
	for _, list := range []string{"type_parameters", "type_constraints"} {
		for param := range n.Child(list).Children() {
			if name := param.Child("identifier"); name.Next().OK() {
				r.LocalType(nameOf(name), nominal.Variable(nameOf(name), r.typ(name.Next())))
			}
		}
	}
	return names
}

// receiverOf returns the type before the dot in an extension's header.
func receiverOf(n, name syntax.Node) syntax.Node {
	if n.Has(".") {
		for child := range n.Children() {
			if child.Next() == name {
				return child
			}
		}
	}
	return n.Absent()
}

// openMember opens a function or a property, with its type parameters and its receiver in scope.
func (r *reader) openMember(n, receiver syntax.Node, s graph.Symbol, d *nominal.Decl) {
	if receiver.OK() {
		d.Flags, d.Owner = d.Flags&^(nominal.Overriding|nominal.Virtual|nominal.Required)|nominal.Extension, nominal.Library(headOf(receiver))
		if s.Kind = graph.KindMethod; hasModifier(n, "override") {
			s.Flags |= graph.Implicit
		}
	}
	r.Open(s, d)
	r.EnterBody()
	r.expr(n.Child("modifiers"))
	if d.TypeParams = r.typeParams(n); receiver.OK() {
		if d.Owner = r.typ(receiver); d.Owner == nil {
			d.Owner = nominal.Variable("")
		}
		r.This = nominal.Held(d.Owner)
		r.EnterReceiver(r.This)
		if hasModifier(n, "operator") {
			r.Anchor(d.Owner, d)
		}
	}
}

func (r *reader) function(n syntax.Node) {
	name, body := n.Field("name"), n.Child("function_body")
	s, d := r.describe(graph.KindFunction, name, n, body, nominal.Functions)
	if r.HomeType() != nil {
		if s.Kind = graph.KindMethod; !body.OK() {
			s.Flags |= graph.Abstract
		}
	}
	s.Flags |= calledUnasked(s.Name, n)
	r.openMember(n, receiverOf(n, name), s, d)
	defer r.Pop()
	params := n.Child("function_value_parameters")
	r.parameters(params, d)
	if hasModifier(n, "override") { // it inherits the default values
		for i := range d.Params {
			d.Params[i].Optional = true
		}
	}
	d.Type = r.typ(params.Next())
	if value := r.expr(body.First()); d.Type == nil {
		d.Type = nominal.Held(value)
	}
}

// calledUnasked says what makes a test runner, the compiler or a framework call a function.
func calledUnasked(name string, function syntax.Node) (flags graph.SymbolFlags) {
	for annotation := range function.Child("modifiers").Children() {
		for typ := range annotation.Children() { // @[A B] holds several
			if typ.Kind() == "constructor_invocation" {
				typ = typ.First()
			}
			if typ.Kind() == "user_type" {
				flags |= java.AnnotationFlags(headOf(typ))
			}
		}
	}
	switch {
	case flags&graph.TestCase != 0:
		return graph.TestCase
	case hasModifier(function, "operator"), hasModifier(function, "override") && isOperator(name):
		return flags | graph.Implicit
	}
	return flags
}

// isOperator lists the overrides that syntax calls, which need not repeat the word "operator".
func isOperator(name string) bool {
	switch name {
	case "toString", "equals", "hashCode", "compareTo", "invoke", "get", "set", "contains", "iterator", "next", "hasNext",
		"getValue", "setValue", "provideDelegate", "plus", "minus", "times", "div", "rem", "plusAssign", "minusAssign":
		return true
	}
	return false
}

// parameters reads a list in which modifiers and default values stand beside their parameters.
func (r *reader) parameters(list syntax.Node, d *nominal.Decl) {
	vararg := false
	for n := range list.Children() {
		switch n.Kind() {
		case "parameter_modifiers":
			vararg = n.Child("parameter_modifier").Text() == "vararg"
			r.expr(n)
		case "parameter":
			r.Local(nameOf(n.First()), addParam(d, n.First(), r.typ(n.First().Next()), false, vararg))
			vararg = false
		default:
			if r.expr(n); len(d.Params) > 0 {
				d.Params[len(d.Params)-1].Optional = true
			}
		}
	}
}

func (r *reader) constructor(n syntax.Node) {
	s, d := r.describe(graph.KindMethod, n.Child("constructor"), n, n.Child("block"), nominal.Functions)
	d.Name, s.Flags = nominal.Constructor, s.Flags|graph.Constructor
	r.Open(s, d)
	defer r.Pop()
	r.EnterBody()
	r.parameters(n.Child("function_value_parameters"), d)
	if delegation := n.Child("constructor_delegation_call"); delegation.OK() {
		target := r.This
		if delegation.Has("super") {
			target = nominal.Super(target)
		}
		r.call(nominal.Call(nominal.Member(target, nominal.Constructor, nominal.Functions)), delegation.Last(), n.Absent(), delegation.Line())
	}
	r.expr(n.Child("block"))
}

func (r *reader) property(n syntax.Node) {
	variable := n.Child("variable_declaration")
	if !variable.OK() {
		variable = n.Child("multi_variable_declaration")
	}
	if r.InBody || variable.Kind() != "variable_declaration" {
		r.pattern(variable, r.initializer(variable))
		return
	}
	kind := graph.KindField
	if hasModifier(n, "const") {
		kind = graph.KindConstant
	} else if r.HomeType() == nil {
		kind = graph.KindVariable
	}
	s, d := r.describe(kind, variable.Child("identifier"), n, variable.Next(), nominal.Values)
	r.openMember(n, receiverOf(n, variable), s, d)
	defer r.Pop()
	d.Type = r.typ(variable.Child("identifier").Next())
	if value := r.initializer(variable); d.Type == nil {
		d.Type = nominal.Held(value)
	}
}

// initializer reads all that follows a property's name, and returns its value if that shows.
func (r *reader) initializer(variable syntax.Node) (value *nominal.Expr) {
	for n := variable.Next(); n.OK(); n = n.Next() {
		switch n.Kind() {
		case "getter":
			if got := r.expr(n.Child("function_body").First()); value == nil {
				value = got
			}
		case "property_delegate":
			if r.expr(n); strings.HasPrefix(n.First().Text(), "lazy {") {
				value = r.lastResult
			}
		case "setter":
			r.Push()
			r.Local(nameOf(n.Child("identifier")), nil)
			r.expr(n.Child("function_body"))
			r.Pop()
		default:
			value = r.expr(n)
		}
	}
	return value
}
