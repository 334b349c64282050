package python

import (
	"strconv"
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

func (x *extractor) value(n syntax.Node) *dynamic.Node { return x.expression(n, dynamic.Reads, nil) }

func (x *extractor) receiver(n syntax.Node) *dynamic.Node {
	return x.expression(n, dynamic.Selects, nil)
}

// expecting is value where the code around n says what type it should have.
func (x *extractor) expecting(n syntax.Node, expected *dynamic.Node) *dynamic.Node {
	return x.expression(n, dynamic.Reads, expected)
}

// expression records the uses in n, that of n itself being of the given kind, and returns its value.
func (x *extractor) expression(n syntax.Node, use dynamic.UseKind, expected *dynamic.Node) *dynamic.Node {
	switch n.Kind() {
	case "identifier":
		return x.Use(use, x.name(n), n.Line())
	case "attribute":
		return x.attribute(n, use)
	case "call":
		if use == dynamic.Calls { // f()(), or a decorator with arguments
			return x.Use(use, x.call(n), n.EndLine())
		}
		return x.call(n)
	case "string":
		for part := range n.Children() {
			if part.Kind() == "interpolation" {
				x.operands(part)
			}
		}
		x.namedInString(n)
		x.importedInString(n)
		return dynamic.Opaque()
	case "integer", "float", "true", "false", "ellipsis":
		return dynamic.Opaque()
	case "none":
		return dynamic.Nothing()
	case "parenthesized_expression":
		return x.expression(n.First(), use, expected)
	case "await":
		return x.value(n.First())
	case "assignment":
		return x.assignment(n)
	case "augmented_assignment":
		if left := n.Field("left"); left.Kind() == "attribute" {
			x.Use(dynamic.Writes, x.value(left), left.EndLine())
		} else {
			x.value(left)
		}
		return x.value(n.Field("right"))
	case "named_expression":
		value := x.value(n.Field("value"))
		x.assign(n.Field("name"), value, x.after(n))
		return value
	case "subscript":
		return x.subscript(n, use)
	case "lambda":
		return x.lambda(n, expected)
	case "yield":
		x.yield(n)
		return nil
	}
	return x.compound(n)
}

func (x *extractor) compound(n syntax.Node) *dynamic.Node {
	switch n.Kind() {
	case "boolean_operator":
		left, right := x.value(n.Field("left")), n.Field("right")
		if n.Field("left").Kind() != "boolean_operator" { // which would make a long chain quadratic
			x.narrow(n.Field("left"), n.Has("and"), within(right))
		}
		if n.Has("and") {
			return x.value(right)
		}
		return dynamic.Union(left, x.value(right))
	case "conditional_expression":
		chosen, condition := n.First(), n.First().Next()
		x.value(condition)
		x.narrow(condition, true, within(chosen))
		return dynamic.Union(x.value(chosen), x.value(condition.Next()))
	case "tuple", "expression_list":
		elements := x.operands(n)
		if len(elements) > maxElements || n.Has("list_splat") {
			return sequence(elements...)
		}
		return dynamic.Tuple(elements...)
	case "list", "set":
		return sequence(x.operands(n)...)
	case "list_splat":
		return dynamic.Item(x.value(n.First()), -1)
	case "dictionary":
		return mapping(x.operands(n)...)
	case "pair", "keyword_argument":
		if n.Kind() == "pair" {
			x.value(n.First())
		}
		return x.value(n.Field("value"))
	case "list_comprehension", "set_comprehension", "generator_expression":
		return sequence(x.comprehension(n))
	case "dictionary_comprehension":
		return mapping(x.comprehension(n))
	case "comparison_operator", "not_operator", "concatenated_string":
		x.operands(n)
		return dynamic.Opaque()
	case "binary_operator":
		left := x.value(n.Field("left"))
		x.value(n.Field("right"))
		return dynamic.Call(dynamic.Member(left, operatorMethod(n.Field("operator").Kind())), -1)
	case "block", "function_definition", "class_definition", "decorated_definition", "ERROR":
		x.statement(n) // only in a file with syntax errors
		return nil
	}
	x.operands(n)
	return nil
}

func (x *extractor) operands(n syntax.Node) []*dynamic.Node {
	var values []*dynamic.Node
	for operand := range n.Children() {
		values = append(values, x.value(operand))
	}
	return values
}

// maxElements is how many elements of a literal are told apart.
const maxElements = 8

// contents is what a literal container holds, now or after other code has added to it.
func contents(elements []*dynamic.Node) *dynamic.Node {
	if len(elements) == 0 {
		return nil
	}
	return dynamic.Union(append(elements, dynamic.Foreign())...)
}

func sequence(elements ...*dynamic.Node) *dynamic.Node {
	return dynamic.Instance(dynamic.Builtin("list"), contents(elements))
}

func mapping(values ...*dynamic.Node) *dynamic.Node {
	return dynamic.Instance(dynamic.Builtin("dict"), nil, contents(values))
}

func (x *extractor) name(identifier syntax.Node) *dynamic.Node {
	if x.quoted != nil {
		return x.NameAt(identifier.Text(), x.quoted.Start())
	}
	return x.Name(identifier)
}

func (x *extractor) attribute(n syntax.Node, use dynamic.UseKind) *dynamic.Node {
	object, name := x.receiver(n.Field("object")), n.Field("attribute")
	if method := name.Text(); method == "get" || method == "values" || method == "items" {
		x.Use(dynamic.Reflects, x.ownModule(n.Field("object")), name.Line())
	}
	if name.Text() == "__class__" {
		class := dynamic.ClassOf(object)
		if use == dynamic.Calls {
			x.Use(use, class, name.Line())
		}
		return class
	}
	return x.Use(use, dynamic.Member(object, name.Text()), name.Line())
}

func (x *extractor) subscript(n syntax.Node, use dynamic.UseKind) *dynamic.Node {
	container, key := x.receiver(n.First()), n.First().Next()
	for part := key; part.OK(); part = part.Next() {
		x.value(part)
	}
	if n.FieldName() != "left" {
		x.Use(dynamic.Reflects, x.ownModule(n.First()), n.Line())
	}
	if key.Kind() == "slice" {
		return container
	}
	position := -1
	if key.Kind() == "integer" {
		if parsed, err := strconv.Atoi(key.Text()); err == nil && parsed < maxElements {
			position = parsed
		}
	}
	element := dynamic.Index(container, position)
	if use == dynamic.Calls {
		x.Use(use, element, n.EndLine())
	}
	return element
}

func (x *extractor) comprehension(n syntax.Node) *dynamic.Node {
	outer := x.Scope
	for clause := n.First().Next(); clause.OK(); clause = clause.Next() {
		if clause.Kind() != "for_in_clause" {
			x.operands(clause)
			x.narrow(clause.First(), true, within(n.First()))
			continue
		}
		item := dynamic.Item(x.value(clause.Field("right")), -1)
		x.Enter(dynamic.BlockScope)
		x.assign(clause.Field("left"), item, dynamic.Span{})
	}
	element := x.value(n.First())
	x.Scope = outer
	return element
}

func (x *extractor) yield(n syntax.Node) {
	value := dynamic.Nothing()
	if n.First().OK() {
		value = x.value(n.First())
	}
	if n.Has("from") {
		value = dynamic.Item(value, -1)
	}
	if f := x.frame.function; f != nil {
		f.yields = append(f.yields, value)
	}
}

// finalName returns c for a.b.c, and "" for what is not a name.
func finalName(n syntax.Node) string {
	switch n.Kind() {
	case "identifier":
		return n.Text()
	case "attribute":
		return n.Field("attribute").Text()
	}
	return ""
}

// literalText returns the text of a short, plain string, and "" for anything else.
func literalText(n syntax.Node) string {
	content := n.Child("string_content")
	if n.Kind() != "string" || n.Has("interpolation") || len(content.Text()) > 400 || strings.Contains(content.Text(), `\`) {
		return ""
	}
	return content.Text()
}
