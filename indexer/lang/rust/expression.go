package rust

import (
	"cmp"
	"slices"
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
	"mars/internal/lazy"
)

// named is what a path in an expression may mean: a unit or tuple struct is a value too.
const named = nominal.Values | nominal.Functions | nominal.AnyType

// numberSuffix matches the type at the end of a literal. In hexadecimal, f32 is a number.
var numberSuffix = lazy.Regexp(`([iu](?:\d+|size))$|^[\d_.eE+-]+(f\d+)$`)

// expr reads any syntax but an item, and returns its value if it has one.
func (r *reader) expr(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "", "label", "lifetime", "attribute_item", "inner_attribute_item", "visibility_modifier":
	case "return_expression", "break_expression", "continue_expression":
		r.items(n)
		return nominal.Null()
	case "identifier", "scoped_identifier", "self":
		if n.Text() == "None" {
			r.Use(nominal.Reads, r.path(n, named), n.Line()) // in case it is the repo's
			return nominal.Null()
		}
		return r.Use(nominal.Reads, r.path(n, named), n.EndLine())
	case "field_expression":
		field := n.Field("field")
		member := nominal.Member(r.expr(n.Field("value")), nameOf(field), nominal.Values)
		if field.Kind() == "integer_literal" {
			return nominal.Held(member)
		}
		return r.Use(nominal.Reads, member, field.Line())
	case "call_expression":
		return r.call(n)
	case "struct_expression":
		return r.structure(n)
	case "reference_expression", "parenthesized_expression", "unsafe_block", "async_block":
		return r.expr(n.Last())
	case "await_expression":
		return nominal.Awaited(r.expr(n.Last()))
	case "unit_expression":
		return nominal.Tuple()
	case "unary_expression":
		if strings.HasPrefix(n.Text(), "**") { // one star may follow only a reference, which has no type of its own here
			return nominal.Target(r.expr(n.Last()))
		}
		return r.expr(n.Last())
	case "integer_literal", "float_literal":
		if suffix := numberSuffix().FindStringSubmatch(n.Text()); suffix != nil {
			return nominal.Library(suffix[1] + suffix[2])
		}
	case "boolean_literal":
		return nominal.Library("bool")
	case "char_literal":
		if n.Text()[0] == 'b' {
			return nominal.Library("u8")
		}
		return nominal.Library("char")
	case "try_expression":
		return nominal.Item(r.expr(n.First()))
	case "index_expression":
		if r.expr(n.Last()); n.Last().Kind() == "range_expression" {
			return r.expr(n.First())
		}
		return nominal.Index(r.expr(n.First()))
	case "tuple_expression":
		var elements []*nominal.Expr
		for element := range n.Children() {
			elements = append(elements, r.expr(element))
		}
		return nominal.Tuple(elements...)
	case "type_cast_expression":
		r.expr(n.Field("value"))
		return nominal.Held(r.typ(n.Field("type")))
	case "closure_expression":
		return nominal.Returning(r.closure(n, nil))
	case "if_expression":
		return r.conditional(n)
	case "match_expression":
		return r.match(n)
	case "expression_statement":
		if value := r.expr(n.First()); !strings.HasSuffix(n.Text(), ";") || leaves(n.First()) {
			return value // an if or a match may end a block
		}
	case "else_clause":
		return r.expr(n.First())
	case "array_expression":
		var first *nominal.Expr
		for element := range n.Children() {
			first = cmp.Or(first, r.expr(element))
		}
		return nominal.Array(first)
	case "block":
		return r.block(n)
	case "macro_invocation":
		if value := r.invocation(n); !leaves(n) {
			return value
		}
		return nominal.Null()
	case "string_literal", "raw_string_literal":
		if n.Text()[0] == 'b' {
			return nominal.Array(nominal.Library("u8"))
		}
		return nominal.Library("str")
	case "type_identifier", "scoped_type_identifier", "generic_type":
		r.typ(n)
	default:
		r.statement(n)
	}
	return nil
}

func (r *reader) statement(n syntax.Node) {
	switch n.Kind() {
	case "let_declaration", "let_condition":
		r.let(n)
	case "assignment_expression":
		r.fill(n.Field("left"), "=", r.assigned(n.Field("right"), r.expr(n.Field("left"))))
	case "while_expression":
		r.Push()
		r.expr(n.Field("condition"))
		r.expr(n.Field("body"))
		r.Pop()
	case "for_expression":
		r.Push()
		r.pattern(n.Field("pattern"), nominal.Item(r.expr(n.Field("value"))))
		r.expr(n.Field("body"))
		r.Pop()
	case "function_item": // of an example
		r.Push()
		r.signatureAndBody(n, &nominal.Decl{})
		r.Pop()
	default:
		r.items(n)
	}
}

// leaves reports whether an expression never has a value, so that a branch which ends in it says nothing of the others' type.
func leaves(n syntax.Node) bool {
	switch n.Kind() {
	case "return_expression", "break_expression", "continue_expression":
		return true
	case "macro_invocation":
		return slices.Contains([]string{"panic", "todo", "unimplemented", "unreachable", "bail"}, n.Field("macro").Text())
	}
	return false
}

func (r *reader) conditional(n syntax.Node) *nominal.Expr {
	r.Push()
	r.expr(n.Field("condition"))
	value := r.expr(n.Field("consequence"))
	r.Pop()
	return nominal.Either(value, r.expr(n.Field("alternative")))
}

func (r *reader) match(n syntax.Node) *nominal.Expr {
	subject := r.expr(n.Field("value"))
	var values []*nominal.Expr
	for arm := range n.Field("body").Children() {
		r.Push()
		r.pattern(arm.Field("pattern"), subject)
		values = append(values, r.expr(arm.Field("value")))
		r.Pop()
	}
	return nominal.Either(values...)
}

func (r *reader) block(n syntax.Node) *nominal.Expr {
	r.Push()
	defer r.Pop()
	r.EnterBody()
	for child := range n.Children() { // its items are in scope from its start
		if kind := child.Kind(); kind == "use_declaration" || kind == "extern_crate_declaration" ||
			strings.HasSuffix(kind, "_item") && kind != "attribute_item" {
			r.EnterBlock()
			break
		}
	}
	return nominal.Held(r.itemsOf(n, item{}))
}

func (r *reader) call(n syntax.Node) *nominal.Expr {
	function := n.Field("function")
	spelt := function.Field("type_arguments")
	if function.Kind() == "generic_function" {
		function = function.Field("function")
	}
	collects := function.Field("field").Text() == "collect" && spelt.OK()
	var typeArguments []*nominal.Expr
	if !collects {
		typeArguments = r.types(spelt)
	}
	var callee *nominal.Expr
	switch function.Kind() {
	case "field_expression":
		callee = nominal.Member(r.expr(function.Field("value")), nameOf(function.Field("field")), nominal.Functions)
	case "identifier", "scoped_identifier":
		callee = r.path(function, named)
	default:
		callee = nominal.Held(r.expr(function))
	}
	call := nominal.Call(nominal.Apply(callee, typeArguments...))
	if function.Text() == nominal.SelfName {
		call = nominal.New(callee)
	}
	arguments := nominal.Arguments{Call: call}
	var last *nominal.Expr
	var values []*nominal.Expr
	for arg := range n.Field("arguments").Children() {
		if arg.Kind() == "reference_expression" && arg.Last().Kind() == "closure_expression" {
			arg = arg.Last()
		}
		switch arg.Kind() {
		case "attribute_item":
		case "closure_expression":
			arguments.AddLambda(len(closureParameters(arg)), func(given []*nominal.Expr) *nominal.Expr { return r.closure(arg, given) })
		default:
			last = r.expr(arg)
			arguments.Add(last)
			values = append(values, last)
		}
	}
	r.Use(nominal.Calls, call, function.EndLine())
	r.fill(function.Field("value"), function.Field("field").Text(), values...)
	switch {
	case collects:
		return r.completed(spelt.First(), call)
	case function.Text() == "Some":
		return nominal.Library("Option", last)
	case function.Text() == "Ok":
		return nominal.Library("Result", last, nil)
	case function.Text() == "Err":
		return nominal.Library("Result", nil, last)
	}
	return call
}

// fieldsOf returns what a struct's or a variant's path names, and the prefix of its fields' names.
func (r *reader) fieldsOf(path syntax.Node) (owner *nominal.Expr, prefix string) {
	owner = r.Use(nominal.Reads, r.path(path, named), path.EndLine())
	if enum := path.Field("path"); nominal.Capitalized(enum.Text()) || nominal.Capitalized(enum.Field("name").Text()) {
		prefix = path.Field("name").Text() + "."
	}
	return nominal.Held(owner), prefix
}

func (r *reader) structure(n syntax.Node) *nominal.Expr {
	owner, prefix := r.fieldsOf(n.Field("name"))
	for field := range n.Field("body").Children() {
		typ := owner // of the value after two dots
		if field.Kind() == "field_initializer" || field.Kind() == "shorthand_field_initializer" {
			typ = r.Use(nominal.Reads, nominal.Member(owner, prefix+nameOf(field.First()), nominal.Values), field.Line())
		}
		r.assigned(field.Last(), typ)
	}
	return owner
}

func closureParameters(closure syntax.Node) []syntax.Node {
	return slices.DeleteFunc(slices.Collect(closure.Field("parameters").All()), func(n syntax.Node) bool { return n.Kind() == "|" })
}

// closure reads one whose parameters are given some values, if those are known, and returns its result.
func (r *reader) closure(n syntax.Node, given []*nominal.Expr) *nominal.Expr {
	r.Push()
	defer r.Pop()
	for i, param := range closureParameters(n) {
		var value *nominal.Expr
		if i < len(given) {
			value = given[i]
		}
		if param.Kind() == "parameter" {
			param, value = param.Field("pattern"), r.completed(param.Field("type"), value)
		}
		r.pattern(param, value)
	}
	return cmp.Or(r.typ(n.Field("return_type")), r.expr(n.Field("body")))
}
