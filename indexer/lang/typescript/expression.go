package typescript

import (
	"strconv"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

// maxElements is how many elements of an array are told apart.
const maxElements = 8

func (x *extractor) value(n syntax.Node) *dynamic.Node { return x.expression(n, dynamic.Reads, nil) }

func (x *extractor) receiver(n syntax.Node) *dynamic.Node {
	return x.expression(n, dynamic.Selects, nil)
}

// expression records the uses in n, that of n itself being of the given kind, and returns its value.
// expected is the type that the code around it asks for, which types the parameters of callbacks.
func (x *extractor) expression(n syntax.Node, use dynamic.UseKind, expected *dynamic.Node) *dynamic.Node {
	switch n.Kind() {
	case "identifier", "shorthand_property_identifier":
		if isExports(n) && x.Scope.Holder("exports") == nil {
			return dynamic.Module(thisModule)
		}
		return x.Use(use, x.Name(n), n.Line())
	case "member_expression":
		return x.member(n, use)
	case "call_expression":
		return x.call(n, use)
	case "new_expression":
		return x.construct(n)
	case "string", "number", "true", "false", "regex", "jsx_text":
		return dynamic.Opaque()
	case "null", "undefined":
		return dynamic.Nothing()
	case "this":
		return x.frame.this
	case "super":
		return x.super(n, use)
	case "arrow_function", "function_expression", "generator_function":
		return x.functionValue(n, expected)
	case "class":
		return x.classValue(n)
	case "object":
		return x.object(n, expected)
	case "array":
		return x.array(n, expected)
	case "subscript_expression":
		return x.subscript(n, use)
	case "assignment_expression", "augmented_assignment_expression":
		return x.assignment(n)
	case "parenthesized_expression", "non_null_expression", "instantiation_expression":
		return x.expression(n.First(), use, expected)
	case "await_expression":
		return dynamic.Await(x.expression(n.First(), use, expected))
	case "as_expression", "satisfies_expression", "type_assertion":
		return x.cast(n, use, expected)
	}
	return x.operation(n, use, expected)
}

func (x *extractor) operation(n syntax.Node, use dynamic.UseKind, expected *dynamic.Node) *dynamic.Node {
	switch n.Kind() {
	case "binary_expression":
		return x.binary(n, use, expected)
	case "ternary_expression":
		condition, chosen := n.Field("condition"), n.Field("consequence")
		x.value(condition)
		x.narrow(condition, true, within(chosen))
		return x.either(n, use, x.expression(chosen, dynamic.Reads, expected), x.expression(n.Field("alternative"), dynamic.Reads, expected))
	case "sequence_expression":
		var last *dynamic.Node
		for operand := range n.Children() {
			if operand.Next().OK() {
				x.value(operand)
			} else {
				last = x.expression(operand, use, expected)
			}
		}
		return last
	case "spread_element":
		return dynamic.Item(x.value(n.First()), -1)
	case "yield_expression":
		if value := x.value(n.First()); x.frame.function != nil {
			if n.Has("*") {
				value = dynamic.Item(value, -1)
			}
			x.frame.function.yields = append(x.frame.function.yields, value)
		}
	case "jsx_element", "jsx_self_closing_element":
		x.element(n)
		return dynamic.Foreign()
	case "template_string", "unary_expression", "update_expression":
		x.operands(n)
		return dynamic.Opaque()
	case "ERROR", "statement_block", "lexical_declaration", "function_declaration", "class_declaration", "export_statement":
		x.statement(n) // only in a file with syntax errors
	default:
		x.operands(n)
	}
	return nil
}

func (x *extractor) operands(n syntax.Node) {
	for operand := range n.Children() {
		x.value(operand)
	}
}

func (x *extractor) binary(n syntax.Node, use dynamic.UseKind, expected *dynamic.Node) *dynamic.Node {
	left, right := n.Field("left"), n.Field("right")
	switch n.Field("operator").Kind() {
	case "||", "??":
		return x.either(n, use, x.expression(left, dynamic.Reads, expected), x.expression(right, dynamic.Reads, expected))
	case "&&":
		x.value(left)
		if left.Field("operator").Kind() != "&&" { // which would make a long chain quadratic
			x.narrow(left, true, within(right))
		}
		return x.expression(right, use, expected)
	case "instanceof":
		if right.Kind() == "identifier" {
			x.value(left)
			x.expression(right, dynamic.Mentions, nil) // which makes no instance
			return dynamic.Opaque()
		}
	}
	x.value(left)
	x.value(right)
	return dynamic.Opaque()
}

// either is one of two values, which is also a use if it is called.
func (x *extractor) either(n syntax.Node, use dynamic.UseKind, a, b *dynamic.Node) *dynamic.Node {
	value := dynamic.Union(a, b)
	if use == dynamic.Calls {
		x.Use(use, value, n.EndLine())
	}
	return value
}

func (x *extractor) cast(n syntax.Node, use dynamic.UseKind, expected *dynamic.Node) *dynamic.Node {
	operand, written := n.First(), n.First().Next()
	if n.Kind() == "type_assertion" {
		operand, written = written, operand.First()
	}
	typ := x.typeOf(written)
	if typ == nil {
		return x.expression(operand, use, expected)
	}
	value := x.expression(operand, use, typ)
	if n.Kind() == "satisfies_expression" {
		return value
	}
	return dynamic.Prefer(typ, value)
}

// usesContext reports whether an expression could hold a callback that an expected type would inform.
func usesContext(n syntax.Node) bool {
	switch n = unwrap(n); n.Kind() {
	case "object", "array", "ternary_expression", "binary_expression":
		return true
	}
	return isFunction(n)
}

func isLiteral(n syntax.Node) bool {
	switch n.Kind() {
	case "string", "number", "true", "false", "regex", "template_string":
		return true
	}
	return false
}

func (x *extractor) member(n syntax.Node, use dynamic.UseKind) *dynamic.Node {
	if isExports(n) {
		return dynamic.Module(thisModule)
	}
	object, name := x.receiver(n.Field("object")), n.Field("property")
	switch name.Text() {
	case "prototype":
		return dynamic.Instance(object)
	case "constructor":
		return x.Use(use, dynamic.ClassOf(object), name.Line())
	}
	return x.Use(use, dynamic.Member(object, name.Text()), name.Line())
}

// dotted is the value of a.b.c, with no use recorded.
func (x *extractor) dotted(n syntax.Node) *dynamic.Node {
	switch n.Kind() {
	case "identifier", "type_identifier":
		return x.Name(n)
	case "member_expression", "nested_identifier", "nested_type_identifier":
		return dynamic.Member(x.dotted(n.First()), n.Last().Text())
	case "call_expression":
		if n.Field("function").Kind() == "import" {
			return x.Use(dynamic.ImportsType, dynamic.Module(stringText(n.Field("arguments").First())), n.Line())
		}
	case "this":
		return x.frame.this
	}
	return nil
}

func (x *extractor) super(n syntax.Node, use dynamic.UseKind) *dynamic.Node {
	if x.frame.class == nil {
		return nil
	}
	super := dynamic.Super(x.frame.class)
	if use == dynamic.Calls {
		x.Use(use, super, n.Line())
	}
	return super
}

func (x *extractor) subscript(n syntax.Node, use dynamic.UseKind) *dynamic.Node {
	object, key := n.Field("object"), n.Field("index")
	container := x.receiver(object)
	if name := stringText(key); name != "" {
		return x.Use(use, dynamic.Member(container, name), key.Line())
	}
	x.value(key)
	position, err := strconv.Atoi(key.Text())
	if err != nil || position < 0 || position >= maxElements {
		position = -1
	}
	switch object = unwrap(object); {
	case use == dynamic.Writes, key.Kind() == "number":
	case object.Kind() == "this" && x.frame.class != nil:
		x.frame.class.Flags |= dynamic.Open
	case use == dynamic.Calls, object.Kind() == "identifier" && x.Scope.Holder(object.Text()) == x.Top:
		x.Use(dynamic.Reflects, container, key.Line())
	}
	element := dynamic.Index(container, position)
	if key.Kind() == "identifier" && x.Scope.Holder(key.Text()) == x.Top { // perhaps a symbol
		element = dynamic.Prefer(dynamic.Member(container, "["+key.Text()+"]"), element)
	}
	if use == dynamic.Calls {
		x.Use(use, element, key.EndLine())
	}
	return element
}

func array(element *dynamic.Node) *dynamic.Node {
	return dynamic.Instance(dynamic.Builtin("Array"), element)
}

func (x *extractor) array(n syntax.Node, expected *dynamic.Node) *dynamic.Node {
	if expected != nil {
		expected = dynamic.Item(expected, -1)
	}
	var elements []*dynamic.Node
	for element := range n.Children() {
		elements = append(elements, x.expression(element, dynamic.Reads, expected))
	}
	switch {
	case len(elements) == 0:
		return array(nil)
	case len(elements) <= maxElements && !n.Has("spread_element") && n.FieldName() != "value" && n.FieldName() != "right":
		return dynamic.Tuple(elements...) // nothing holds it by name, so nothing adds to it
	}
	return array(dynamic.Union(append(elements, dynamic.Foreign())...))
}
