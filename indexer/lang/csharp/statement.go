package csharp

import (
	"strings"

	"mars/indexer/framework"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

func (r *reader) statement(n syntax.Node) {
	switch n.Kind() {
	case "block", "for_statement", "using_statement", "fixed_statement", "catch_clause", "query_expression":
		r.Push()
		if r.EnterBody(); n.Has("local_function_statement") { // it can be called above its declaration
			r.EnterBlock()
		}
		r.children(n)
		r.Pop()
	case "variable_declaration":
		r.variables(n)
	case "foreach_statement":
		r.Push()
		r.deconstruct(n.Field("left"), either(r.typ(n.Field("type")), nominal.Item(r.expr(n.Field("right")))))
		r.expr(n.Field("body"))
		r.Pop()
	case "catch_declaration":
		r.Local(nameOf(n.Field("name")), r.typ(n.Field("type")))
	case "switch_statement":
		r.arms(n.Field("body"), r.expr(n.Field("value")))
	case "switch_expression":
		r.arms(n, r.expr(operandOf(n)))
	case "from_clause":
		r.Local(nameOf(n.Field("name")), either(r.typ(n.Field("type")), nominal.Item(r.expr(n.Last()))))
	case "let_clause":
		r.Local(nameOf(n.First()), r.expr(n.Last()))
	case "anonymous_object_creation_expression":
		for part := range n.Children() {
			if part.Kind() != "identifier" || !strings.HasPrefix(strings.TrimSpace(n.Text()[part.End()-n.Start():]), "=") {
				r.expr(part)
			}
		}
	case "global_attribute":
		framework.Note(r.Facts, framework.Startup, 0, n.Line())
		r.children(n)
	case "attribute":
		r.attribute(n)
	case "preproc_if", "preproc_elif":
		for part := range n.Children() {
			if part.FieldName() != "condition" {
				r.expr(part)
			}
		}
	case "labeled_statement":
		r.expr(n.Last())
	case "goto_statement", "preproc_pragma", "extern_alias_directive":
	default:
		if !r.declaration(n) {
			r.children(n)
		}
	}
}

func (r *reader) variables(n syntax.Node) {
	typ := r.typ(n.Field("type"))
	for declarator := range n.Children() {
		if declarator.Kind() != "variable_declarator" {
			continue
		}
		value := r.expect(firstOf(declarator.Child("this"), initialValue(declarator)), typ)
		if n.Field("type").Text() == "dynamic" {
			value = nil
		}
		r.deconstruct(declarator.First(), either(typ, value))
	}
}

// arms reads the sections of a switch statement, or the arms of a switch expression.
func (r *reader) arms(list syntax.Node, subject *nominal.Expr) {
	r.Push()
	defer r.Pop()
	for arm := range list.Children() {
		if arm.Kind() != "switch_section" && arm.Kind() != "switch_expression_arm" && list.Kind() == "switch_expression" {
			continue // the subject
		}
		for part := range arm.Children() {
			if strings.HasSuffix(part.Kind(), "_pattern") {
				r.pattern(part, subject)
			} else {
				r.expr(part)
			}
		}
	}
}

// pattern reads a test of a value, and declares the variables that it names.
func (r *reader) pattern(n syntax.Node, subject *nominal.Expr) {
	switch kind := n.Kind(); {
	case kind == "constant_pattern": // a lone name may be a type's
		r.object(n.First())
	case kind == "relational_pattern":
		r.children(n)
	case kind == "subpattern":
		if n.First() != n.Last() {
			subject = r.memberPath(n.First(), subject)
		}
		r.pattern(n.Last(), subject)
	case kind == "parenthesized_variable_designation":
		r.deconstruct(n, subject)
	case strings.HasSuffix(kind, "_pattern"), strings.HasSuffix(kind, "_pattern_clause"):
		if subject = either(r.typ(n.Field("type")), subject); kind == "list_pattern" || kind == "positional_pattern_clause" {
			subject = nil
		}
		for part := range n.Children() {
			if part.FieldName() == "name" {
				r.Local(nameOf(part), subject)
			} else if part.FieldName() != "type" {
				r.pattern(part, subject)
			}
		}
	default:
		r.object(n)
	}
}

// memberPath reads the A.B of a property pattern.
func (r *reader) memberPath(n syntax.Node, subject *nominal.Expr) *nominal.Expr {
	if n.Kind() == "member_access_expression" {
		subject, n = r.memberPath(n.Field("expression"), subject), n.Field("name")
	}
	return r.memberOf(subject, n, nominal.Values)
}
