package framework

import (
	"strings"

	"mars/indexer/lang/syntax"
)

// fromTree reads the trees of Python, JavaScript, TypeScript, Java and Kotlin. Their grammars name most
// nodes differently, and mean the same where they name them alike.
func (f *File) fromTree(root syntax.Node) {
	if f.hasCalls() {
		f.node(root, place{})
	}
}

func (f *File) node(n syntax.Node, at place) *expr {
	e := f.newExpr(at, n.Line(), n.EndLine())
	switch n.Kind() {
	case "identifier", "property_identifier", "shorthand_property_identifier", "type_identifier", "this", "true", "false":
		e.kind, e.text = nameExpr, n.Text()
	case "attribute", "member_expression", "field_access", "navigation_expression", "scoped_identifier", "scoped_type_identifier":
		e.kind, e.text, e.of = nameExpr, n.Last().Text(), f.node(n.First(), at)
	case "string", "template_string", "string_literal", "multiline_string_literal":
		return f.stringNode(n, e, at)
	case "concatenated_string":
		e.kind, e.args = sumExpr, f.children(n, at)
		return f.addString(e)
	case "binary_operator", "binary_expression":
		parts := f.children(n, at)
		if n.Has("%") && len(parts) > 0 && parts[0].kind == textExpr {
			return parts[0]
		}
		if n.Has("+") {
			e.kind, e.args = sumExpr, parts
			return f.addString(e)
		}
	case "call", "call_expression", "new_expression", "method_invocation", "object_creation_expression", "constructor_invocation":
		f.callNode(n, e, at)
	case "decorator", "annotation", "marker_annotation":
		return f.decoratorNode(n, e)
	case "keyword_argument", "pair", "element_value_pair", "value_argument":
		value := f.node(n.Last(), at)
		if n.First() != n.Last() {
			value.key = strings.Trim(n.First().Text(), `"'`)
		}
		return value
	case "list", "tuple", "dictionary", "array", "object", "element_value_array_initializer", "collection_literal":
		e.kind, e.args = listExpr, f.children(n, at)
	case "lambda", "arrow_function", "function_expression", "lambda_expression", "lambda_literal":
		e.kind = funcExpr
		f.descend(n, place{within: at.within})
	case "assignment", "assignment_expression", "augmented_assignment", "augmented_assignment_expression":
		f.assignNode(n.Field("left"), n.Field("right"), strings.HasPrefix(n.Kind(), "augmented"), at)
	case "variable_declarator", "public_field_definition":
		f.assignNode(n.Field("name"), n.Field("value"), false, at)
	case "await", "await_expression", "parenthesized_expression", "as_expression", "non_null_expression", "user_type", "generic_type":
		return f.node(n.First(), at)
	default:
		f.descend(n, at)
	}
	return e
}

// descend reads the children of a node whose own outline has no parts.
func (f *File) descend(n syntax.Node, at place) {
	for child := range n.Children() {
		f.node(child, at)
	}
}

func (f *File) children(n syntax.Node, at place) []*expr {
	var all []*expr
	for child := range n.Children() {
		all = append(all, f.node(child, at))
	}
	return all
}

func (f *File) stringNode(n syntax.Node, e *expr, at place) *expr {
	var text strings.Builder
	flush := func() {
		e.args = append(e.args, &expr{kind: textExpr, text: text.String(), line: e.line})
		text.Reset()
	}
	for part := range n.Children() {
		switch part.Kind() {
		case "string_start", "string_end":
		case "interpolation", "template_substitution":
			flush()
			e.args = append(e.args, f.node(part.First(), at))
		default:
			text.WriteString(part.Text())
		}
	}
	if len(e.args) == 0 {
		e.kind, e.text = textExpr, text.String()
	} else {
		e.kind = sumExpr
		flush()
	}
	return f.addString(e)
}

func (f *File) callNode(n syntax.Node, e *expr, at place) {
	e.kind = callExpr
	if n.Kind() == "method_invocation" {
		if e.text = n.Field("name").Text(); n.Field("object").OK() {
			e.of = f.node(n.Field("object"), at)
		}
	} else if callee := f.node(n.First(), at); callee.kind == nameExpr {
		e.text, e.of = callee.text, callee.of
	} else {
		e.of = callee
	}
	f.arguments(n, e, at)
}

func (f *File) arguments(n syntax.Node, call *expr, at place) {
	for child := n.First().Next(); child.OK(); child = child.Next() {
		switch child.Kind() {
		case "argument_list", "arguments", "value_arguments", "annotation_argument_list":
			call.args = f.children(child, at.inside(call))
		case "template_string", "generator_expression", "annotated_lambda", "class_body":
			call.args = append(call.args, f.node(child, at.inside(call)))
		}
	}
	f.calls = append(f.calls, call)
}

// decoratorNode makes a call of a decorator or an annotation. Its assigned is the name of what it stands on.
func (f *File) decoratorNode(n syntax.Node, e *expr) *expr {
	subject := n.Parent()
	if subject.Kind() == "modifiers" {
		subject = subject.Parent()
	} else if subject.Kind() == "decorated_definition" {
		subject = subject.Field("definition")
	}
	at := place{assigned: subject.Field("name").Text()}
	first := f.node(n.First(), at)
	if first.kind == callExpr {
		e = first
	} else {
		e.kind, e.text, e.of, e.assigned = callExpr, first.text, first.of, at.assigned
		f.arguments(n, e, at)
	}
	e.decorator = true
	return e
}

func (f *File) assignNode(left, right syntax.Node, appends bool, at place) {
	if !right.OK() {
		return
	}
	target := f.node(left, at)
	at.assigned = target.name()
	if value := f.node(right, at); target.kind == nameExpr {
		f.assigns = append(f.assigns, assignment{target, value, appends})
	}
}
