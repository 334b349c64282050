package cpp

import (
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// anything is what an identifier may mean: among a macro's arguments, even a type.
const anything = nominal.Values | nominal.Functions | nominal.Macros | nominal.AnyType

func (r *reader) callable() nominal.Sort {
	if r.isC {
		return anything &^ nominal.AnyType
	}
	return anything
}

func (r *reader) children(n syntax.Node) {
	for child := n.First(); child.OK(); child = child.Next() {
		child = r.sibling(child)
	}
}

// expr reads any syntax, and returns its value if it has one.
func (r *reader) expr(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "", "statement_identifier", "attribute_specifier", "attribute_declaration":
	case "identifier", "qualified_identifier", "template_function":
		return r.Use(nominal.Reads, r.path(n, anything), n.Line())
	case "this":
		return nominal.Array(r.This)
	case "field_expression":
		return r.Use(nominal.Reads, r.field(n), n.EndLine())
	case "call_expression":
		return r.call(n)
	case "new_expression":
		r.expr(n.Field("placement"))
		r.expr(n.Field("declarator"))
		return nominal.Array(r.arguments(nominal.New(r.Unmention(r.typ(n.Field("type")))), n.Field("arguments"), n.Line()))
	case "compound_literal_expression":
		return r.initialize(declared{typ: r.typ(n.Field("type")), name: n, value: n.Field("value")})
	case "parenthesized_expression":
		if n.Has("ERROR") {
			r.children(n)
			return nil
		}
		return r.expr(n.Last())
	case "pointer_expression":
		if n.Has("&") {
			return nominal.Array(r.expr(n.Last()))
		}
		return nominal.Item(r.expr(n.Last()))
	case "subscript_expression":
		r.expr(n.Last())
		return nominal.Index(r.expr(n.First()))
	case "cast_expression":
		r.expr(n.Field("value"))
		return nominal.Held(r.typ(n.Field("type")))
	case "lambda_expression":
		r.lambda(n)
	case "string_literal":
		return nominal.Array(nominal.Library("char"))
	case "type_descriptor", "type_identifier", "template_type", "struct_specifier", "union_specifier", "class_specifier", "enum_specifier":
		r.typ(n)
	default:
		r.statement(n)
	}
	return nil
}

func (r *reader) statement(n syntax.Node) {
	switch n.Kind() {
	case "compound_statement", "for_statement", "if_statement", "while_statement", "switch_statement", "catch_clause":
		r.Push()
		r.EnterBody()
		r.parameters(n, &nominal.Decl{})
		for child := n.First(); child.OK(); child = child.Next() {
			if child.FieldName() != "parameters" {
				r.expr(child)
			}
		}
		r.Pop()
	case "for_range_loop":
		r.Push()
		r.expr(n.Field("initializer"))
		r.bind(r.declarator(n.Field("declarator"), r.typ(n.Field("type"))), n.Field("type"), nominal.Item(r.expr(n.Field("right"))))
		r.expr(n.Field("body"))
		r.Pop()
	case "field_initializer": // of a member, or of a base
		r.arguments(nominal.New(nominal.Held(r.Use(nominal.Reads, r.initialized(n.First()), n.Line()))), n.Last(), n.Line())
	case "enumerator":
		r.member(n)
	default:
		if !r.declaration(n) {
			r.children(n)
		}
	}
}

// initialized is the member or the base that a constructor initializes, which no parameter hides.
func (r *reader) initialized(name syntax.Node) *nominal.Expr {
	if name.Kind() == "field_identifier" {
		return r.NameIn(r.Scope, name.Text(), nominal.Values|nominal.AnyType)
	}
	return r.path(name, nominal.AnyType)
}

func (r *reader) lambda(n syntax.Node) {
	r.Push()
	defer r.Pop()
	r.EnterBody()
	for capture := range n.Field("captures").Children() {
		if capture.Kind() == "lambda_capture_initializer" {
			r.Local(capture.First().Text(), r.expr(capture.Last()))
		}
	}
	r.parameters(n.Field("declarator"), &nominal.Decl{})
	r.expr(n.Field("body"))
}

func (r *reader) field(n syntax.Node) *nominal.Expr {
	object, name := r.expr(n.Field("argument")), n.Field("field")
	if n.Has("->") {
		object = nominal.Item(object)
	}
	if name.Kind() == "dependent_name" {
		name = name.Last()
	}
	if name.Kind() == "qualified_identifier" {
		return r.path(name, nominal.Values|nominal.Functions)
	}
	return nominal.Apply(nominal.Member(object, lastName(name).Text(), nominal.Values|nominal.Functions), r.templateArguments(name)...)
}

func (r *reader) call(n syntax.Node) *nominal.Expr {
	function, arguments := n.Field("function"), n.Field("arguments")
	for function.Kind() == "parenthesized_expression" && function.First().Kind() != "pointer_expression" {
		function = function.Last()
	}
	switch function.Kind() {
	case "field_expression":
		return r.arguments(nominal.Call(r.field(function)), arguments, function.EndLine())
	case "identifier", "template_function", "qualified_identifier":
	default:
		return r.arguments(nominal.Call(nominal.Held(r.expr(function))), arguments, function.EndLine())
	}
	template := function
	for template.Kind() == "qualified_identifier" {
		template = template.Field("name")
	}
	switch name := lastName(function).Text(); name {
	case "static_cast", "dynamic_cast", "reinterpret_cast", "const_cast":
		r.children(arguments)
		return nominal.Held(r.typ(template.Field("arguments").First()))
	case "make_unique", "make_shared":
		if typ := template.Field("arguments").First(); typ.OK() {
			r.Use(nominal.Calls, nominal.Call(r.Name(name, nominal.Functions)).Uncounted(), function.Line())
			return nominal.Library("unique_ptr", r.arguments(nominal.New(r.Unmention(r.typ(typ))), arguments, function.Line()))
		}
	}
	if function.Text() == "std::move" && arguments.First() == arguments.Last() {
		return nominal.Held(r.expr(arguments.First()))
	}
	call := nominal.Call(r.path(function, r.callable()))
	if function.Kind() == "qualified_identifier" {
		call.Direct()
	}
	return r.arguments(call, arguments, function.EndLine())
}

func (r *reader) arguments(call *nominal.Expr, list syntax.Node, line int) *nominal.Expr {
	for argument := range list.Children() {
		if kind := argument.Kind(); kind == "parameter_pack_expansion" || kind == "ERROR" || r.isC {
			call.Uncounted() // C has no overloads to choose between
		}
		if argument.Kind() == "parameter_declaration" { // see passesValues
			call.AddArgument("", r.Use(nominal.Reads, r.path(argument.Field("type"), anything), argument.Line()))
			r.children(argument.Field("declarator"))
		} else {
			call.AddArgument("", r.expr(argument))
		}
	}
	return r.Use(nominal.Calls, call, line)
}

// passesValues reports whether `T x(a, b);`, which parses as a function, is more likely a variable.
func passesValues(function syntax.Node) bool {
	list := function.Field("parameters")
	for param := range list.Children() {
		name := param.Field("type")
		if name.Kind() != "type_identifier" && name.Kind() != "qualified_identifier" || param.Field("declarator").Field("declarator").OK() ||
			param.Field("declarator").Kind() == "identifier" {
			return false
		}
	}
	return list.First().OK()
}

func (r *reader) local(n syntax.Node, d declared) {
	if d.function.OK() {
		if r.isC || !passesValues(d.function) {
			return
		}
		d.value = d.function.Field("parameters")
	}
	if !d.value.OK() {
		d.value = n.Field("value") // in a condition
	}
	r.bind(d, n.Field("type"), r.initialize(d))
}

// bind declares a local variable, whose type may be that of its value.
func (r *reader) bind(d declared, typ syntax.Node, value *nominal.Expr) {
	if d.name.Kind() == "structured_binding_declarator" {
		position := 0
		for name := range d.name.Children() {
			r.Local(name.Text(), nominal.Nth(value, position))
			position++
		}
	} else if typ.Kind() == "placeholder_type_specifier" {
		r.Local(d.name.Text(), value)
	} else {
		r.Local(d.name.Text(), d.typ)
	}
}

// initialize reads a variable's initializer, which may run a constructor or name fields, and returns its value.
func (r *reader) initialize(d declared) *nominal.Expr {
	switch kind := d.value.Kind(); {
	case kind == "initializer_list" && (r.isC || d.indirect || d.value.Has("initializer_pair")):
		r.fields(d.value, d.typ)
	case kind == "initializer_list", kind == "argument_list", kind == "parameter_list", kind == "" && r.InBody && !d.indirect && !r.isC:
		r.arguments(nominal.New(nominal.Held(d.typ)), d.value, d.name.Line())
	default:
		return nominal.Held(r.expr(d.value))
	}
	return nominal.Held(d.typ)
}

func (r *reader) fields(list syntax.Node, typ *nominal.Expr) {
	for item := range list.Children() {
		inner := nominal.Index(typ)
		if item.Kind() == "initializer_pair" {
			if designator := item.First(); designator.Kind() == "field_designator" {
				inner = r.Use(nominal.Reads, nominal.Member(typ, designator.First().Text(), nominal.Values), item.Line())
			} else {
				r.children(designator)
			}
			item = item.Last()
		}
		if item.Kind() == "initializer_list" {
			r.fields(item, inner)
		} else {
			r.expr(item)
		}
	}
}
