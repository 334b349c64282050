package java

import (
	"slices"
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// What an identifier may mean before a dot.
const qualifier = nominal.Values | nominal.Prefixes

func (r *reader) children(n syntax.Node) {
	for child := range n.Children() {
		r.expr(child)
	}
}

// expr reads any syntax, and returns its value if it has one.
func (r *reader) expr(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "":
	case "identifier":
		return r.Read(n, nominal.Values)
	case "this":
		return r.This
	case "super":
		return nominal.Super(r.This)
	case "field_access":
		return r.fieldAccess(n, nominal.Values)
	case "method_invocation":
		return r.invocation(n)
	case "object_creation_expression":
		return r.creation(n)
	case "parenthesized_expression":
		return r.expr(n.First())
	case "cast_expression":
		typ := r.typ(n.Field("type"))
		r.assigned(n.Field("value"), typ)
		return nominal.Held(typ)
	case "array_access":
		r.expr(n.Field("index"))
		return nominal.Index(r.expr(n.Field("array")))
	case "assignment_expression":
		target := r.expr(n.Field("left"))
		r.assigned(n.Field("right"), target)
		return target
	case "update_expression":
		return nominal.Held(r.expr(n.First()))
	case "binary_expression", "unary_expression":
		return r.operation(n)
	case "ternary_expression":
		r.expr(n.Field("condition"))
		return nominal.Either(r.expr(n.Field("consequence")), r.expr(n.Field("alternative")))
	case "instanceof_expression":
		r.expr(n.Field("left"))
		r.Local(n.Field("name").Text(), r.typ(n.Field("right")))
		r.expr(n.Field("pattern"))
		return nominal.Library("boolean")
	case "array_creation_expression":
		return r.arrayCreation(n)
	case "class_literal":
		return nominal.Library("Class", r.typ(n.First()))
	case "lambda_expression":
		return r.assigned(n, nil)
	case "method_reference":
		return r.methodReference(n)
	case "string_literal":
		return nominal.Library("String")
	case "true", "false":
		return nominal.Library("boolean")
	case "character_literal":
		return nominal.Library("char")
	case "null_literal":
		return nominal.Null()
	case "decimal_integer_literal", "hex_integer_literal", "octal_integer_literal", "binary_integer_literal":
		return number(n, "lL", "long", "int")
	case "decimal_floating_point_literal", "hex_floating_point_literal":
		return number(n, "fF", "float", "double")
	case "type_identifier", "scoped_type_identifier", "generic_type", "array_type":
		r.typ(n)
	default:
		r.statement(n)
	}
	return nil
}

// number returns the type of a literal, which a letter at its end may change.
func number(literal syntax.Node, letters, marked, plain string) *nominal.Expr {
	if strings.TrimRight(literal.Text(), letters) != literal.Text() {
		return nominal.Library(marked)
	}
	return nominal.Library(plain)
}

func (r *reader) operation(n syntax.Node) *nominal.Expr {
	var operands []*nominal.Expr
	for operand := range n.Children() {
		operands = append(operands, r.expr(operand))
	}
	switch operator := n.Field("operator").Kind(); operator {
	case "==", "!=", "<", ">", "<=", ">=", "&&", "||", "!":
		return nominal.Library("boolean")
	case "<<", ">>", ">>>":
		return nominal.Arithmetic(operator, operands[:min(len(operands), 1)]...)
	default:
		return nominal.Arithmetic(operator, operands...)
	}
}

func (r *reader) arrayCreation(n syntax.Node) *nominal.Expr {
	typ := r.typ(n.Field("type"))
	for part := range n.Children() {
		switch part.Kind() {
		case "dimensions_expr":
			r.children(part)
			typ = nominal.Array(typ)
		case "dimensions":
			typ = arrayOf(typ, part)
		case "array_initializer":
			r.children(part)
		}
	}
	return typ
}

// arrayOf makes an array of a type for each pair of brackets.
func arrayOf(typ *nominal.Expr, dimensions syntax.Node) *nominal.Expr {
	for range strings.Count(dimensions.Text(), "[") {
		typ = nominal.Array(typ)
	}
	return typ
}

// assigned reads a value that must have a type. That is all that gives a lambda's parameters theirs.
func (r *reader) assigned(n syntax.Node, typ *nominal.Expr) *nominal.Expr {
	if n.Kind() != "lambda_expression" {
		return r.expr(n)
	}
	given := make([]*nominal.Expr, len(lambdaParameters(n)))
	for i := range given {
		given[i] = nominal.Parameter(typ, i)
	}
	return nominal.Returning(r.lambda(n, given))
}

func (r *reader) returns(value syntax.Node) {
	if r.body == nil { // in a file with syntax errors
		r.expr(value)
		return
	}
	returned := r.assigned(value, r.body.declared)
	r.body.returned = append(r.body.returned, returned)
}

func (r *reader) statement(n syntax.Node) {
	switch n.Kind() {
	case "block", "constructor_body", "for_statement", "switch_block", "catch_clause", "try_with_resources_statement":
		r.Push()
		r.EnterBody()
		r.children(n)
		r.Pop()
	case "local_variable_declaration":
		r.variables(n)
	case "resource":
		if n.Field("name").OK() {
			r.variable(r.typ(n.Field("type")), n)
		} else {
			r.children(n)
		}
	case "enhanced_for_statement":
		r.Push()
		typ, items := r.typ(n.Field("type")), r.expr(n.Field("value"))
		if typ == nil {
			typ = nominal.Item(items)
		}
		r.Local(n.Field("name").Text(), typ)
		r.expr(n.Field("body"))
		r.Pop()
	case "catch_formal_parameter":
		r.Local(n.Field("name").Text(), nominal.Variable("", r.types(n.Child("catch_type"))...))
	case "return_statement":
		r.returns(n.First())
	case "type_pattern", "record_pattern_component":
		r.Local(n.Last().Text(), r.typ(n.First()))
	case "record_pattern":
		r.typ(n.First())
		r.expr(n.Last())
	case "switch_expression":
		r.switchOn(n)
	case "explicit_constructor_invocation":
		r.expr(n.Field("object"))
		r.call(nominal.Call(r.constructorOf(n.Field("constructor"))), n.Field("arguments"), n.Line())
	case "annotation", "marker_annotation":
		r.typ(n.Field("name"))
		r.expr(n.Field("arguments"))
	case "element_value_pair", "labeled_statement":
		r.expr(n.Last())
	case "break_statement", "continue_statement", "module_declaration":
	default:
		if !r.declaration(n) {
			r.children(n)
		}
	}
}

func (r *reader) constructorOf(keyword syntax.Node) *nominal.Expr {
	return nominal.Member(r.expr(keyword), nominal.Constructor, nominal.Functions)
}

// switchOn reads a switch, whose labels may name the constants of its subject's enum.
func (r *reader) switchOn(n syntax.Node) {
	subject := r.expr(n.Field("condition"))
	r.Push()
	defer r.Pop()
	r.EnterBody()
	for arm := range n.Field("body").Children() {
		for part := range arm.Children() {
			if part.Kind() != "switch_label" {
				r.expr(part)
				continue
			}
			r.Push()
			if part.First().Kind() == "identifier" {
				r.EnterReceiver(subject)
				r.children(part)
			}
			r.Pop()
			if part.First().Kind() != "identifier" {
				r.children(part)
			}
		}
	}
}

func (r *reader) variables(n syntax.Node) {
	r.expr(n.Child("modifiers"))
	typ := r.typ(n.Field("type"))
	for declarator := range n.Children() {
		if declarator.Kind() == "variable_declarator" {
			r.variable(typ, declarator)
		}
	}
}

func (r *reader) variable(typ *nominal.Expr, declarator syntax.Node) {
	if value := r.assigned(declarator.Field("value"), typ); typ == nil {
		typ = value
	}
	r.Local(declarator.Field("name").Text(), dimensioned(typ, declarator))
}

// object reads what stands before a dot, which may also be a type or a package.
func (r *reader) object(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "identifier":
		return r.Read(n, qualifier)
	case "field_access":
		return r.fieldAccess(n, qualifier)
	case "type_identifier", "scoped_type_identifier", "generic_type":
		return r.typ(n)
	}
	return r.expr(n)
}

func (r *reader) fieldAccess(n syntax.Node, want nominal.Sort) *nominal.Expr {
	object, field := r.object(n.Field("object")), n.Field("field")
	if field.Kind() == "this" {
		return nominal.Held(object)
	}
	return r.Use(nominal.Reads, nominal.Member(object, field.Text(), want), field.Line())
}

func (r *reader) invocation(n syntax.Node) *nominal.Expr {
	name, object := n.Field("name"), n.Field("object")
	typeArguments := r.types(n.Field("type_arguments"))
	if !object.OK() {
		return r.call(nominal.Call(r.Name(name.Text(), nominal.Functions)), n.Field("arguments"), name.Line())
	}
	receiver := r.object(object)
	if object.Next().Kind() == "super" { // Interface.super.method()
		receiver = nominal.Super(r.This)
	}
	callee := nominal.Apply(nominal.Member(receiver, name.Text(), nominal.Functions), typeArguments...)
	return r.call(nominal.Call(callee), n.Field("arguments"), name.Line())
}

func (r *reader) call(call *nominal.Expr, arguments syntax.Node, line int) *nominal.Expr {
	list := nominal.Arguments{Call: call}
	for arg := range arguments.Children() {
		if arg.Kind() == "lambda_expression" {
			list.AddLambda(len(lambdaParameters(arg)), func(given []*nominal.Expr) *nominal.Expr { return r.lambda(arg, given) })
		} else {
			list.Add(r.expr(arg))
		}
	}
	return r.Use(nominal.Calls, call, line)
}

func (r *reader) creation(n syntax.Node) *nominal.Expr {
	name, body := n.Field("type"), n.Child("class_body")
	var typ *nominal.Expr
	if outer := n.First(); outer.FieldName() == "" && outer.End() <= n.Child("new").Start() { // outer.new Inner()
		r.types(name.Child("type_arguments"))
		simple, _, _ := strings.Cut(name.Text(), "<")
		typ = r.Use(nominal.Reads, nominal.Member(r.expr(outer), simple, nominal.AnyType), name.Line())
	} else {
		typ = r.typ(name)
	}
	if body.OK() {
		r.call(nominal.New(nominal.Held(typ)), n.Field("arguments"), name.Line())
		return r.anonymous(typ, body)
	}
	return r.call(nominal.New(r.Unmention(typ)), n.Field("arguments"), name.Line())
}

func lambdaParameters(lambda syntax.Node) []syntax.Node {
	params := lambda.Field("parameters")
	if params.Kind() == "identifier" {
		return []syntax.Node{params}
	}
	return slices.Collect(params.Children())
}

// lambda reads one whose parameters are given some values, and returns its result.
func (r *reader) lambda(n syntax.Node, given []*nominal.Expr) *nominal.Expr {
	r.Push()
	defer r.Pop()
	defer r.enterBody()()
	for i, param := range lambdaParameters(n) {
		if param.Kind() == "identifier" {
			r.Local(param.Text(), given[i])
		} else if r.parameter(param) == nil { // var
			r.Local(parameterName(param).Text(), given[i])
		}
	}
	if body := n.Field("body"); body.Kind() != "block" {
		return r.expr(body)
	}
	r.expr(n.Field("body"))
	return nominal.Either(r.body.returned...)
}

func (r *reader) methodReference(n syntax.Node) *nominal.Expr {
	object := r.object(n.First())
	if n.Has("new") {
		r.Use(nominal.Reads, nominal.Member(object, nominal.Constructor, nominal.Functions), n.EndLine())
		return nominal.Returning(nominal.Held(object))
	}
	method := r.Use(nominal.Reads, nominal.Member(object, n.Last().Text(), nominal.Functions), n.EndLine())
	return nominal.Returning(nominal.Call(method).Uncounted())
}

func (r *reader) types(list syntax.Node) (types []*nominal.Expr) {
	for n := range list.Children() {
		types = append(types, r.typ(n))
	}
	return types
}

// typ reads a type. It is nil for `var`.
func (r *reader) typ(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "type_identifier", "identifier":
		if n.Text() == "var" {
			return nil
		}
		return r.Read(n, nominal.Prefixes)
	case "scoped_type_identifier", "scoped_identifier":
		return r.Use(nominal.Reads, nominal.Member(r.typ(n.First()), n.Last().Text(), nominal.Prefixes), n.EndLine())
	case "generic_type":
		return nominal.Apply(r.typ(n.First()), r.types(n.Child("type_arguments"))...)
	case "array_type":
		return arrayOf(r.typ(n.Field("element")), n.Field("dimensions"))
	case "annotated_type", "wildcard":
		return r.typ(n.Last()) // a lambda that is passed as a Consumer<? super T> is given a T
	case "integral_type", "floating_point_type", "boolean_type", "void_type":
		return nominal.Library(n.Text())
	}
	r.expr(n)
	return nil
}
