package csharp

import (
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// What a name may mean by itself, and before a dot.
const (
	operand   = nominal.Values | nominal.Functions
	qualifier = nominal.Values | nominal.Prefixes
)

func (r *reader) children(n syntax.Node) {
	for child := range n.Children() {
		r.expr(child)
	}
}

// expect reads an expression whose type the context gives, which is what `new()` makes.
func (r *reader) expect(n syntax.Node, typ *nominal.Expr) *nominal.Expr {
	switch n.Kind() {
	case "implicit_object_creation_expression":
		return r.creation(n, nominal.Held(typ), n.Child("argument_list"), n.Line())
	case "arrow_expression_clause", "parenthesized_expression", "collection_element", "expression_element":
		return r.expect(n.First(), typ)
	case "collection_expression", "initializer_expression":
		for item := range n.Children() {
			r.expect(item, nominal.Item(typ))
		}
		return nil
	case "lambda_expression", "anonymous_method_expression":
		given := make([]*nominal.Expr, len(lambdaParameters(n)))
		for i := range given {
			given[i] = nominal.Parameter(typ, i)
		}
		result := r.lambda(n, given)
		if !n.Field("parameters").OK() { // `delegate {}` takes any
			return nominal.Returning(result)
		}
		return nominal.Function(result, nil, given...)
	case "conditional_expression":
		r.expr(n.Field("condition"))
		return nominal.Either(r.expect(n.Field("consequence"), typ), r.expect(n.Field("alternative"), typ))
	case "binary_expression":
		if n.Has("??") {
			left := r.expect(n.Field("left"), typ)
			return either(left, r.expect(n.Field("right"), either(left, typ)))
		}
		return r.binary(n)
	}
	return r.expr(n)
}

// either returns the first of two types that is known.
func either(a, b *nominal.Expr) *nominal.Expr {
	if a == nil {
		return nominal.Held(b)
	}
	return nominal.Held(a)
}

// expr reads any syntax, and returns its value if it has one.
func (r *reader) expr(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "":
	case "identifier", "generic_name":
		return r.named(n, operand, r.Name)
	case "this":
		return r.This
	case "base":
		return nominal.Super(r.This)
	case "member_access_expression", "conditional_access_expression":
		return r.access(n, operand)
	case "invocation_expression":
		return r.invocation(n)
	case "object_creation_expression":
		typ := n.Field("type")
		return r.creation(n, r.Unmention(r.typ(typ)), n.Field("arguments"), lastName(typ).Line())
	case "implicit_object_creation_expression", "parenthesized_expression", "conditional_expression", "binary_expression":
		return r.expect(n, nil)
	case "arrow_expression_clause", "return_statement":
		if value := operandOf(n); value.OK() {
			returned := r.expect(value, r.body.declared)
			r.body.returned = append(r.body.returned, returned)
		}
	case "null_literal":
		return nominal.Null()
	case "cast_expression", "default_expression":
		r.expr(n.Field("value"))
		return nominal.Held(r.typ(n.Field("type")))
	case "as_expression":
		r.expr(n.Field("left"))
		return nominal.Held(r.typ(n.Field("right")))
	case "await_expression":
		return nominal.Item(r.expr(n.First()))
	case "postfix_unary_expression", "prefix_unary_expression", "ref_expression", "checked_expression":
		return nominal.Held(r.expr(operandOf(n)))
	case "element_access_expression":
		r.expr(n.Field("subscript"))
		return nominal.Index(r.expr(n.Field("expression")))
	case "argument":
		return r.expr(operandOf(n))
	case "assignment_expression":
		return r.assignment(n)
	case "array_creation_expression", "stackalloc_expression":
		typ := r.typ(n.Field("type"))
		r.expect(n.Child("initializer_expression"), typ)
		return typ
	case "implicit_array_creation_expression":
		var item *nominal.Expr
		for child := range n.First().Children() {
			item = either(item, r.expr(child))
		}
		return nominal.Array(item)
	case "tuple_expression":
		var elements []*nominal.Expr
		for element := range n.Children() {
			elements = append(elements, r.expr(element))
		}
		return nominal.Tuple(elements...)
	case "with_expression":
		copied := r.expr(operandOf(n))
		for change := range n.Children() {
			if change.Kind() == "with_initializer" {
				r.expect(change.Last(), r.memberOf(copied, change.First(), nominal.Values))
			}
		}
		return nominal.Held(copied)
	case "lambda_expression", "anonymous_method_expression":
		return r.expect(n, nil)
	case "declaration_expression":
		typ := r.typ(n.Field("type"))
		r.Local(nameOf(n.Field("name")), typ)
		return nominal.Held(typ)
	case "typeof_expression":
		r.typ(n.Field("type"))
		return nominal.Library("Type")
	case "is_expression", "is_pattern_expression":
		r.pattern(firstOf(n.Field("pattern"), n.Field("right")), r.expr(firstOf(n.Field("expression"), n.Field("left"))))
		return predefined("bool")
	case "interpolated_string_expression":
		r.children(n)
		return predefined("string")
	case "qualified_name", "alias_qualified_name", "predefined_type", "array_type", "nullable_type", "tuple_type":
		return r.typ(n)
	default:
		if typ := literalType(n); typ != "" {
			return predefined(typ)
		}
		r.statement(n)
	}
	return nil
}

// operandOf returns the expression in a node that holds one. The grammar gives `this` no name.
func operandOf(n syntax.Node) syntax.Node {
	switch {
	case n.Has("this"):
		return n.Child("this")
	case n.Kind() == "argument":
		return n.Last()
	}
	return n.First()
}

func literalType(n syntax.Node) string {
	switch n.Kind() {
	case "string_literal", "verbatim_string_literal", "raw_string_literal":
		return "string"
	case "boolean_literal":
		return "bool"
	case "character_literal":
		return "char"
	case "integer_literal":
		if strings.ContainsAny(n.Text(), "lL") {
			return "long"
		}
		return "int"
	case "real_literal":
		switch strings.ToLower(n.Text()[max(0, len(n.Text())-1):]) {
		case "f":
			return "float"
		case "m":
			return "decimal"
		}
		return "double"
	}
	return ""
}

func (r *reader) binary(n syntax.Node) *nominal.Expr {
	left, right := r.expr(n.Field("left")), r.expr(n.Field("right"))
	switch n.Field("operator").Text() {
	case "==", "!=", "<", ">", "<=", ">=", "&&", "||":
		return predefined("bool")
	case "+":
		if left.Head() == "String" || right.Head() == "String" {
			return predefined("string")
		}
	}
	if right.Head() == "int" { // with a literal, the other operand decides
		return nominal.Held(left)
	}
	return nil
}

// object reads what stands before a dot, which may also be a type or a namespace.
func (r *reader) object(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "identifier", "generic_name":
		return r.named(n, qualifier, r.Name)
	case "member_access_expression":
		return r.access(n, qualifier)
	}
	return r.expr(n)
}

// selection splits a.b or a?.b. The name is absent for a?[b].
func selection(n syntax.Node) (object, name syntax.Node) {
	if n.Kind() == "conditional_access_expression" {
		return n.Field("condition"), n.Child("member_binding_expression").Field("name")
	}
	return n.Field("expression"), n.Field("name")
}

func (r *reader) access(n syntax.Node, want nominal.Sort) *nominal.Expr {
	object, name := selection(n)
	if !name.OK() {
		r.expr(n.Child("element_binding_expression"))
		return nominal.Index(r.expr(object))
	}
	return r.memberOf(r.object(object), name, want)
}

func (r *reader) assignment(n syntax.Node) *nominal.Expr {
	left := n.Field("left")
	if left.Kind() != "tuple_expression" {
		target := r.expr(left)
		r.expect(n.Field("right"), target)
		return nominal.Held(target)
	}
	r.deconstruct(left, r.expr(n.Field("right")))
	return nil
}

// deconstruct gives the parts of a value to the variables of a tuple.
func (r *reader) deconstruct(target syntax.Node, value *nominal.Expr) {
	switch target.Kind() {
	case "tuple_expression", "tuple_pattern", "parenthesized_variable_designation":
		position := 0
		for element := range target.Children() {
			r.deconstruct(element, nominal.Nth(value, position))
			position++
		}
	case "argument":
		if inner := target.Last(); inner.Kind() == "declaration_expression" {
			r.Local(nameOf(inner.Field("name")), either(r.typ(inner.Field("type")), value))
		} else {
			r.expr(inner)
		}
	default:
		r.Local(nameOf(target), value)
	}
}

func (r *reader) creation(n syntax.Node, typ *nominal.Expr, arguments syntax.Node, line int) *nominal.Expr {
	made := r.call(nominal.New(typ), arguments, line)
	r.initialize(n.Child("initializer_expression"), made)
	return made
}

// initialize reads the braces after `new`, which set members or add items.
func (r *reader) initialize(initializer syntax.Node, object *nominal.Expr) {
	for item := range initializer.Children() {
		left, right := item.Field("left"), item.Field("right")
		if item.Kind() != "assignment_expression" {
			r.Use(nominal.Exposes, nominal.Member(object, "Add", nominal.Functions), item.Line())
			r.expect(item, nominal.Item(object))
			continue
		}
		target := nominal.Index(object)
		if left.Kind() == "identifier" {
			target = r.memberOf(object, left, nominal.Values)
		} else {
			r.expr(left)
		}
		if right.Kind() == "initializer_expression" {
			r.initialize(right, target)
		} else {
			r.expect(right, target)
		}
	}
}
