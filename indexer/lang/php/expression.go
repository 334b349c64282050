package php

import (
	"maps"
	"strings"

	"mars/indexer/framework"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

func (r *reader) children(n syntax.Node) {
	for child := range n.Children() {
		r.expr(child)
	}
}

// expr reads any syntax, and returns its value if that is known.
func (r *reader) expr(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "":
	case "variable_name":
		if n.Text() == "$this" {
			return r.This
		}
		return r.locals[n.Text()]
	case "name", "qualified_name", "relative_name":
		return r.Use(nominal.Reads, r.global(n.Text(), nominal.Values), n.Line())
	case "member_access_expression", "nullsafe_member_access_expression":
		return r.propertyOf(r.expr(n.Field("object")), n.Field("name"))
	case "scoped_property_access_expression":
		return r.Use(nominal.Reads, nominal.Member(r.scope(n.Field("scope")), n.Field("name").Text(), nominal.Values), n.Line())
	case "class_constant_access_expression":
		class := r.scope(n.First())
		if name := n.Last(); name.Text() != "class" {
			return r.Use(nominal.Reads, nominal.Member(class, name.Text(), nominal.Values), name.Line())
		}
	case "function_call_expression":
		return r.functionCall(n)
	case "member_call_expression", "nullsafe_member_call_expression":
		return r.methodCall(n, r.expr(n.Field("object")))
	case "scoped_call_expression":
		return r.methodCall(n, r.scope(n.Field("scope")))
	case "object_creation_expression":
		return r.creation(n)
	case "assignment_expression", "reference_assignment_expression":
		return r.assignment(n)
	case "parenthesized_expression", "clone_expression", "error_suppression_expression", "argument":
		return nominal.Held(r.expr(n.Last()))
	case "subscript_expression":
		r.key(n.First().Next())
		return nominal.Index(r.expr(n.First()))
	case "conditional_expression":
		r.expr(n.Field("condition"))
		return anyOf(r.expr(n.Field("body")), r.expr(n.Field("alternative")))
	case "binary_expression":
		return r.binary(n)
	case "string", "encapsed_string":
		r.text(n)
		return nominal.Library("string")
	default:
		r.statement(n)
	}
	return nil
}

// anyOf is a value that may be either of two, and is unknown if one is.
func anyOf(a, b *nominal.Expr) *nominal.Expr {
	if a == nil || b == nil {
		return nil
	}
	return nominal.Variable("", a, b)
}

func (r *reader) binary(n syntax.Node) *nominal.Expr {
	left := r.expr(n.Field("left"))
	if n.Has("instanceof") {
		class := r.scope(n.Field("right"))
		if variable := n.Field("left"); variable.Kind() == "variable_name" && left != nil {
			r.locals[variable.Text()] = anyOf(left, nominal.Held(class))
		}
		return nil
	}
	if right := r.expr(n.Field("right")); n.Has("??") {
		return anyOf(left, right)
	}
	return nil
}

func (r *reader) statement(n syntax.Node) {
	switch n.Kind() {
	case "foreach_statement":
		items, target := r.expr(n.First()), n.First().Next()
		if target.Kind() == "pair" {
			r.assign(target.First(), nil)
			target = target.Last()
		}
		r.assign(target, nominal.Item(items))
		for rest := n.First().Next().Next(); rest.OK(); rest = rest.Next() {
			r.expr(rest)
		}
	case "catch_clause":
		r.locals[n.Field("name").Text()] = r.typ(n.Field("type"))
		r.expr(n.Field("body"))
	case "anonymous_function", "arrow_function":
		outer := r.locals
		const mostLocals = 200 // so that deep nesting does not copy quadratically
		if len(outer) < mostLocals {
			r.locals = maps.Clone(outer)
		}
		r.parameters(n)
		r.typ(n.Field("return_type"))
		r.expr(n.Field("body"))
		r.locals = outer
	case "array_element_initializer":
		if n.Has("=>") {
			r.key(n.First())
			r.expr(n.Last())
		} else {
			r.element(n)
		}
	case "attribute":
		r.Use(nominal.Calls, nominal.New(r.Unmention(r.typ(n.First()))), n.Line())
		r.expr(n.Field("parameters"))
	case "include_expression", "include_once_expression", "require_expression", "require_once_expression":
		r.include(n.First())
	case "shell_command_expression":
		framework.NoteProcess(r.Facts, r.From, n.Line(), strings.Trim(n.Text(), "`"))
		r.children(n)
	case "named_label_statement", "goto_statement", "declare_directive":
	default:
		if !r.declaration(n) {
			r.children(n)
		}
	}
}

// key reads the key of an array, where a string is no callable.
func (r *reader) key(n syntax.Node) {
	if n.Kind() != "string" || strings.Contains(n.Text(), `\`) {
		r.expr(n)
	}
}

// scope reads what stands before :: or after instanceof: a class's name, or a value.
func (r *reader) scope(n syntax.Node) *nominal.Expr {
	if isName(n) {
		return r.classNamed(n.Text(), n.Line())
	}
	return r.expr(n)
}

func isName(n syntax.Node) bool {
	return n.Kind() == "name" || n.Kind() == "qualified_name" || n.Kind() == "relative_name" || n.Kind() == "relative_scope"
}

func (r *reader) propertyOf(object *nominal.Expr, name syntax.Node) *nominal.Expr {
	if name.Kind() != "name" {
		r.expr(name)
		return nil
	}
	return r.Use(nominal.Reads, nominal.Member(object, "$"+name.Text(), nominal.Values), name.Line())
}

func (r *reader) assignment(n syntax.Node) *nominal.Expr {
	left, value := n.Field("left"), r.expr(n.Field("right"))
	if documented := r.documented(n, "var", left.Text()); documented != nil {
		value = documented
	} else if old, again := r.locals[left.Text()]; again && isConditional(n) {
		value = anyOf(old, value)
	}
	r.assign(left, value)
	return nominal.Held(value)
}

// isConditional reports whether the end of its function may be reached without an assignment.
func isConditional(assignment syntax.Node) bool {
	holder := assignment.Parent().Parent().Parent().Kind()
	return holder != "method_declaration" && holder != "function_definition" && holder != "anonymous_function"
}

func (r *reader) assign(target syntax.Node, value *nominal.Expr) {
	switch target.Kind() {
	case "variable_name":
		r.locals[target.Text()] = nominal.Held(value)
	case "by_ref":
		r.assign(target.First(), value)
	case "list_literal":
		for part := range target.Children() {
			r.assign(part, nil)
		}
	default:
		r.expr(target)
		if name := target.Field("name"); target.Field("object").Text() == "$this" && r.class != nil {
			r.assigned(name.Text(), value)
		}
	}
}

// assigned gives a property that declares no type that of the first value which the class is seen to store in it.
func (r *reader) assigned(name string, value *nominal.Expr) {
	if d := r.untyped[property{r.class, "$" + name}]; d != nil && d.Type == nil {
		d.Type = nominal.Held(value)
	}
}
