package kotlin

import (
	"strings"
	"unicode"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// What an identifier may mean where a value is read, and where one is called.
const (
	readable = nominal.Values | nominal.Prefixes
	callable = nominal.Functions | nominal.Values | nominal.AnyType
)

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
		return r.identifier(n)
	case "this_expression":
		return r.this(n)
	case "super_expression":
		return nominal.Super(r.This)
	case "navigation_expression":
		return r.navigation(n)
	case "call_expression":
		return r.callExpression(n)
	case "infix_expression":
		name := n.First().Next()
		call := nominal.Call(nominal.Member(r.expr(n.First()), nameOf(name), nominal.Functions))
		call.AddArgument("", r.argument(name.Next(), call))
		return r.Use(nominal.Calls, call, name.Line())
	case "binary_expression":
		return r.binary(n)
	case "parenthesized_expression", "unary_expression": // the grammar reads !a.b() as (!a).b()
		return r.expr(n.Last())
	case "as_expression":
		r.expr(n.Field("left"))
		return nominal.Held(r.typ(n.Field("right")))
	case "index_expression":
		for index := n.First().Next(); index.OK(); index = index.Next() {
			r.expr(index)
		}
		return nominal.Index(r.expr(n.First()))
	case "callable_reference":
		r.reference(n)
	case "lambda_literal":
		return r.lambda(n, nil)
	case "object_literal":
		return r.anonymous(n, r.supertypes(n))
	case "string_literal", "multiline_string_literal":
		r.template(n)
		return nominal.Library("String")
	case "number_literal":
		if strings.Trim(n.Text(), "0123456789_") == "" {
			return nominal.Library("Int")
		}
	case "user_type", "nullable_type", "function_type":
		r.typ(n)
	default:
		r.statement(n)
	}
	return nil
}

func (r *reader) statement(n syntax.Node) {
	switch n.Kind() {
	case "block", "when_expression":
		r.Push()
		r.EnterBody()
		r.children(n)
		r.Pop()
	case "when_subject":
		if value := r.expr(n.Last()); n.Has("variable_declaration") {
			r.pattern(n.Child("variable_declaration"), value)
		}
	case "for_statement":
		r.loop(n)
	case "catch_block":
		r.Push()
		name := n.Child("identifier")
		r.Local(nameOf(name), r.typ(name.Next()))
		r.expr(n.Child("block"))
		r.Pop()
	case "anonymous_function":
		r.Push()
		r.EnterBody()
		r.parameters(n.Child("function_value_parameters"), &nominal.Decl{})
		r.expr(n.Child("function_body"))
		r.Pop()
	case "return_expression":
		if n.Last().FieldName() != "label" {
			r.expr(n.Last())
		}
	case "value_argument":
		r.expr(n.Last())
	default:
		if !r.declaration(n) {
			r.children(n)
		}
	}
}

func (r *reader) loop(n syntax.Node) {
	r.Push()
	defer r.Pop()
	for part := n.First(); part.OK(); part = part.Next() {
		if strings.HasSuffix(part.Kind(), "variable_declaration") {
			r.pattern(part, nominal.Item(r.expr(part.Next())))
			part = part.Next()
		} else {
			r.expr(part)
		}
	}
}

// pattern declares the local variables that take a value.
func (r *reader) pattern(n syntax.Node, value *nominal.Expr) {
	if n.Kind() == "variable_declaration" {
		name := n.Child("identifier")
		if name.Next().OK() {
			value = r.typ(name.Next())
		}
		r.Local(nameOf(name), value)
		return
	}
	position := 0
	for part := range n.Children() {
		r.pattern(part, nominal.Nth(value, position))
		position++
	}
}

func (r *reader) identifier(n syntax.Node) *nominal.Expr {
	switch name := nameOf(n); name {
	case "true", "false":
		return nominal.Library("Boolean")
	case "null", "break", "continue", "field":
		return nil
	default:
		return r.Use(nominal.Reads, r.Name(name, readable), n.Line())
	}
}

func (r *reader) this(n syntax.Node) *nominal.Expr {
	if label := n.Child("identifier"); label.OK() {
		if !nominal.Capitalized(label.Text()) {
			return nil
		}
		return nominal.Held(r.Name(label.Text(), nominal.Types))
	}
	return r.Receiver()
}

func (r *reader) navigation(n syntax.Node) *nominal.Expr {
	object, name := r.expr(n.First()), n.Last()
	switch {
	case !n.Has("::"):
		return r.Use(nominal.Reads, r.member(object, name, readable), name.Line())
	case name.Text() == "class":
		return nominal.Library("KClass", object)
	}
	r.Use(nominal.Reads, r.member(object, name, callable), name.Line())
	return nominal.Lambda()
}

// member is object.name, where the name may be an import's alias for an extension.
func (r *reader) member(object *nominal.Expr, name syntax.Node, want nominal.Sort) *nominal.Expr {
	written := nominal.Member(object, nameOf(name), want)
	original, isAlias := r.originals[nameOf(name)]
	if !isAlias {
		return written
	}
	r.Use(nominal.Exposes, written, name.Line()) // a member of that name would come first
	return nominal.Member(object, original, want)
}

func (r *reader) reference(n syntax.Node) {
	name := n.Last()
	if n.First() == name {
		r.Use(nominal.Reads, r.Name(nameOf(name), callable), name.Line())
	} else if owner := r.typ(n.First()); name.Kind() == "identifier" {
		r.Use(nominal.Reads, nominal.Member(owner, nameOf(name), callable), name.Line())
	}
}

// binary also mends the grammar's reading of a.b<T>(x) as two comparisons.
func (r *reader) binary(n syntax.Node) *nominal.Expr {
	left, right := n.Field("left"), n.Field("right")
	if n.Has(">") && left.Has("<") && left.Field("left").End()+1 == left.Field("right").Start() {
		callee, line := r.callee(left.Field("left"))
		call := nominal.Call(nominal.Apply(callee, r.expr(left.Field("right")))).Uncounted()
		if r.Use(nominal.Calls, call, line); right.Kind() == "lambda_literal" || right.Kind() == "parenthesized_expression" {
			call.AddArgument(nominal.Trailing, r.argument(right, call))
			return call
		}
		r.expr(right)
		return nil
	}
	value := r.expr(left)
	if r.expr(right); n.Has("?:") && (right.Kind() == "return_expression" || right.Kind() == "throw_expression") {
		return value
	}
	return nil
}

// callee reads what is called, and returns the line of its name.
func (r *reader) callee(n syntax.Node) (*nominal.Expr, int) {
	switch n.Kind() {
	case "identifier":
		name := nameOf(n)
		if _, shadowed := r.FindLocal(name, nominal.Values); shadowed { // which counts only if it can be invoked
			r.Use(nominal.Exposes, r.NameIn(r.Scope, name, nominal.Functions), n.Line())
		}
		return r.Name(name, callable), n.Line()
	case "navigation_expression":
		return r.member(r.expr(n.First()), n.Last(), callable), n.EndLine()
	case "unary_expression":
		return r.callee(n.Last())
	}
	return nominal.Held(r.expr(n)), n.Line()
}

func (r *reader) callExpression(n syntax.Node) *nominal.Expr {
	lambda := n.Child("annotated_lambda").Child("lambda_literal")
	if inner := n.First(); !n.Has("value_arguments") && inner.Kind() == "call_expression" && !inner.Has("annotated_lambda") {
		n = inner // f(x) { } is one call
	}
	callee, line := r.callee(n.First())
	return r.call(nominal.Call(nominal.Apply(callee, r.typeArguments(n.Child("type_arguments"))...)), n.Child("value_arguments"), lambda, line)
}

func (r *reader) call(call *nominal.Expr, arguments, trailing syntax.Node, line int) *nominal.Expr {
	for arg := range arguments.Children() {
		label := ""
		if arg.Has("=") {
			label = nameOf(arg.First())
		}
		call.AddArgument(label, r.argument(arg.Last(), call))
	}
	if trailing.OK() {
		call.AddArgument(nominal.Trailing, r.lambda(trailing, call))
	}
	return r.Use(nominal.Calls, call, line)
}

func (r *reader) argument(n syntax.Node, call *nominal.Expr) *nominal.Expr {
	if n.Kind() == "lambda_literal" {
		return r.lambda(n, call)
	}
	return r.expr(n)
}

func (r *reader) lambda(n syntax.Node, call *nominal.Expr) *nominal.Expr {
	r.Push()
	defer r.Pop()
	r.EnterBody()
	r.EnterReceiver(nominal.Given(call, nominal.Receiver))
	params, position := n.Child("lambda_parameters"), 0
	if !params.OK() {
		r.Local("it", nominal.Given(call, 0))
	}
	for param := range params.Children() {
		r.pattern(param, nominal.Given(call, position))
		position++
	}
	for statement := range n.Children() {
		if statement != params {
			r.lastResult = r.expr(statement)
		}
	}
	return nominal.Lambda()
}

// template reads what a string interpolates. The grammar leaves $name as two pieces of text.
func (r *reader) template(n syntax.Node) {
	for part := range n.Children() {
		if next := part.Next(); part.Text() == "$" && next.Kind() == "string_content" {
			text := next.Text()
			rest := strings.TrimLeftFunc(text, func(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) })
			if name := text[:len(text)-len(rest)]; name != "" {
				r.Use(nominal.Reads, r.Name(name, nominal.Values), next.Line())
			}
		}
		r.children(part)
	}
}
