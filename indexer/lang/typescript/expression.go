package typescript

import (
	"strconv"

	"mars/indexer/lang/bind"
	"mars/indexer/lang/syntax"
)

// maxElements is how many elements of an array are told apart.
const maxElements = 8

func (x *extractor) value(n syntax.Node) *bind.Node { return x.expression(n, bind.Reads, nil) }

func (x *extractor) receiver(n syntax.Node) *bind.Node { return x.expression(n, bind.Selects, nil) }

// expression records the uses in n, that of n itself being of the given kind, and returns its value.
// expected is the type that the code around it asks for, which types the parameters of callbacks.
func (x *extractor) expression(n syntax.Node, use bind.UseKind, expected *bind.Node) *bind.Node {
	switch n.Kind() {
	case "identifier", "shorthand_property_identifier":
		if isExports(n) && x.Scope.Holder("exports") == nil {
			return bind.Module(thisModule)
		}
		return x.Use(use, x.Name(n), n.Line())
	case "member_expression":
		return x.member(n, use)
	case "call_expression":
		return x.call(n, use)
	case "new_expression":
		return x.construct(n)
	case "string", "number", "true", "false", "regex", "jsx_text":
		return bind.Opaque()
	case "null", "undefined":
		return bind.Nothing()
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
		return bind.Await(x.expression(n.First(), use, expected))
	case "as_expression", "satisfies_expression", "type_assertion":
		return x.cast(n, use, expected)
	}
	return x.operation(n, use, expected)
}

func (x *extractor) operation(n syntax.Node, use bind.UseKind, expected *bind.Node) *bind.Node {
	switch n.Kind() {
	case "binary_expression":
		return x.binary(n, use, expected)
	case "ternary_expression":
		condition, chosen := n.Field("condition"), n.Field("consequence")
		x.value(condition)
		x.narrow(condition, true, within(chosen))
		return x.either(n, use, x.expression(chosen, bind.Reads, expected), x.expression(n.Field("alternative"), bind.Reads, expected))
	case "sequence_expression":
		var last *bind.Node
		for operand := range n.Children() {
			if operand.Next().OK() {
				x.value(operand)
			} else {
				last = x.expression(operand, use, expected)
			}
		}
		return last
	case "spread_element":
		return bind.Item(x.value(n.First()), -1)
	case "yield_expression":
		if value := x.value(n.First()); x.frame.function != nil {
			if n.Has("*") {
				value = bind.Item(value, -1)
			}
			x.frame.function.yields = append(x.frame.function.yields, value)
		}
	case "jsx_element", "jsx_self_closing_element":
		x.element(n)
		return bind.Foreign()
	case "template_string", "unary_expression", "update_expression":
		x.operands(n)
		return bind.Opaque()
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

func (x *extractor) binary(n syntax.Node, use bind.UseKind, expected *bind.Node) *bind.Node {
	left, right := n.Field("left"), n.Field("right")
	switch n.Field("operator").Kind() {
	case "||", "??":
		return x.either(n, use, x.expression(left, bind.Reads, expected), x.expression(right, bind.Reads, expected))
	case "&&":
		x.value(left)
		if left.Field("operator").Kind() != "&&" { // which would make a long chain quadratic
			x.narrow(left, true, within(right))
		}
		return x.expression(right, use, expected)
	case "instanceof":
		if right.Kind() == "identifier" {
			x.value(left)
			x.expression(right, bind.Mentions, nil) // which makes no instance
			return bind.Opaque()
		}
	}
	x.value(left)
	x.value(right)
	return bind.Opaque()
}

// either is one of two values, which is also a use if it is called.
func (x *extractor) either(n syntax.Node, use bind.UseKind, a, b *bind.Node) *bind.Node {
	value := bind.Union(a, b)
	if use == bind.Calls {
		x.Use(use, value, n.EndLine())
	}
	return value
}

func (x *extractor) cast(n syntax.Node, use bind.UseKind, expected *bind.Node) *bind.Node {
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
	return bind.Prefer(typ, value)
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

func (x *extractor) member(n syntax.Node, use bind.UseKind) *bind.Node {
	if isExports(n) {
		return bind.Module(thisModule)
	}
	object, name := x.receiver(n.Field("object")), n.Field("property")
	switch name.Text() {
	case "prototype":
		return bind.Instance(object)
	case "constructor":
		return x.Use(use, bind.ClassOf(object), name.Line())
	}
	return x.Use(use, bind.Member(object, name.Text()), name.Line())
}

// dotted is the value of a.b.c, with no use recorded.
func (x *extractor) dotted(n syntax.Node) *bind.Node {
	switch n.Kind() {
	case "identifier", "type_identifier":
		return x.Name(n)
	case "member_expression", "nested_identifier", "nested_type_identifier":
		return bind.Member(x.dotted(n.First()), n.Last().Text())
	case "call_expression":
		if n.Field("function").Kind() == "import" {
			return x.Use(bind.ImportsType, bind.Module(stringText(n.Field("arguments").First())), n.Line())
		}
	case "this":
		return x.frame.this
	}
	return nil
}

func (x *extractor) super(n syntax.Node, use bind.UseKind) *bind.Node {
	if x.frame.class == nil {
		return nil
	}
	super := bind.Super(x.frame.class)
	if use == bind.Calls {
		x.Use(use, super, n.Line())
	}
	return super
}

func (x *extractor) subscript(n syntax.Node, use bind.UseKind) *bind.Node {
	object, key := n.Field("object"), n.Field("index")
	container := x.receiver(object)
	if name := stringText(key); name != "" {
		return x.Use(use, bind.Member(container, name), key.Line())
	}
	x.value(key)
	position, err := strconv.Atoi(key.Text())
	if err != nil || position < 0 || position >= maxElements {
		position = -1
	}
	switch object = unwrap(object); {
	case use == bind.Writes, key.Kind() == "number":
	case object.Kind() == "this" && x.frame.class != nil:
		x.frame.class.Flags |= bind.Open
	case use == bind.Calls, object.Kind() == "identifier" && x.Scope.Holder(object.Text()) == x.Top:
		x.Use(bind.Reflects, container, key.Line())
	}
	element := bind.Index(container, position)
	if key.Kind() == "identifier" && x.Scope.Holder(key.Text()) == x.Top { // perhaps a symbol
		element = bind.Prefer(bind.Member(container, "["+key.Text()+"]"), element)
	}
	if use == bind.Calls {
		x.Use(use, element, key.EndLine())
	}
	return element
}

func array(element *bind.Node) *bind.Node { return bind.Instance(bind.Builtin("Array"), element) }

func (x *extractor) array(n syntax.Node, expected *bind.Node) *bind.Node {
	if expected != nil {
		expected = bind.Item(expected, -1)
	}
	var elements []*bind.Node
	for element := range n.Children() {
		elements = append(elements, x.expression(element, bind.Reads, expected))
	}
	switch {
	case len(elements) == 0:
		return array(nil)
	case len(elements) <= maxElements && !n.Has("spread_element") && n.FieldName() != "value" && n.FieldName() != "right":
		return bind.Tuple(elements...) // nothing holds it by name, so nothing adds to it
	}
	return array(bind.Union(append(elements, bind.Foreign())...))
}
