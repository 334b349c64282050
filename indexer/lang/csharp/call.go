package csharp

import (
	"strings"

	"mars/indexer/framework"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

func (r *reader) invocation(n syntax.Node) *nominal.Expr {
	function, arguments := n.Field("function"), n.Field("arguments")
	var receiver, callee *nominal.Expr
	object, name := selection(function)
	switch {
	case function.Text() == "nameof":
		r.nameof(arguments.First().Last())
		return predefined("string")
	case function.Kind() == "identifier", function.Kind() == "generic_name":
		name, callee = function, r.Name(nameOf(function), operand)
	case object.OK() && name.OK():
		receiver = r.object(object)
		callee = nominal.Member(receiver, nameOf(name), operand)
	default:
		return r.call(nominal.Call(nominal.Held(r.expr(function))), arguments, arguments.Line())
	}
	types := r.types(name.Child("type_argument_list"))
	call := r.call(nominal.Call(nominal.Apply(callee, types...)), arguments, name.Line())
	r.reflection(nameOf(name), arguments, name.Line())
	if out := arguments.Last().Last(); nameOf(name) == "TryGetValue" && out.Field("type").Text() == "var" {
		r.Local(nameOf(out.Field("name")), nominal.Index(receiver))
	}
	if len(types) == 1 { // the library's methods whose type argument says what they return
		switch nameOf(name) {
		case "GetService", "GetRequiredService", "CreateInstance", "Deserialize", "DeserializeObject", "IsType", "IsAssignableFrom":
			return nominal.Held(types[0])
		}
	}
	return call
}

func (r *reader) call(call *nominal.Expr, arguments syntax.Node, line int) *nominal.Expr {
	list := nominal.Arguments{Call: call}
	for arg := range arguments.Children() {
		label, value := nameOf(arg.Field("name")), operandOf(arg)
		params := lambdaParameters(value)
		// A lambda that states its parameters' types needs nothing from the call.
		if value.Kind() == "lambda_expression" && (len(params) == 0 || !params[0].typ.OK()) {
			list.AddLabelledLambda(label, len(params), func(given []*nominal.Expr) *nominal.Expr { return r.lambda(value, given) })
		} else {
			list.AddLabelled(label, r.expr(value))
		}
	}
	return r.Use(nominal.Calls, call, line)
}

func lambdaParameters(lambda syntax.Node) []parameter {
	list := lambda.Field("parameters")
	if list.Kind() == "implicit_parameter" {
		return []parameter{{list, list, list.Absent()}}
	}
	return parametersOf(list)
}

// lambda reads one whose parameters are given some types, and returns its result. It replaces those that the lambda states.
func (r *reader) lambda(n syntax.Node, given []*nominal.Expr) (result *nominal.Expr) {
	outer := r.body
	r.Push()
	r.EnterBody()
	r.body = &body{}
	for i, p := range lambdaParameters(n) {
		given[i] = either(r.typ(p.typ), given[i])
		r.Local(nameOf(p.name), given[i])
	}
	code := firstOf(n.Field("body"), n.Child("block"))
	if result = nominal.Held(r.expr(code)); code.Kind() == "block" && len(r.body.returned) > 0 {
		result = nominal.Either(r.body.returned...)
	} else if code.Kind() == "block" && !strings.Contains(code.Text(), "throw") { // one that only throws fits any delegate
		result = predefined("void")
	}
	r.body = outer
	if r.Pop(); hasModifier(n, "async") {
		return nominal.Library("Task", result)
	}
	return result
}

// nameof reads a name that is taken as a string, as reflection and data-driven tests take a method's.
func (r *reader) nameof(n syntax.Node) {
	if object, name := selection(n); object.OK() && name.OK() {
		r.memberOf(r.object(object), name, nominal.Anything)
	} else {
		r.named(n, nominal.Anything, r.Name)
	}
}

// reflection notes a call that finds types or methods which the source does not name.
func (r *reader) reflection(method string, arguments syntax.Node, line int) {
	first := arguments.First().Last()
	switch method {
	case "GetMethod", "GetMember", "GetRuntimeMethod", "GetDeclaredMethod", "InvokeMember":
		if first.Kind() == "string_literal" {
			framework.NoteMethods(r.Facts, r.From, line, strings.Trim(first.Text(), `"`))
		} else if first.Field("function").Text() != "nameof" {
			framework.NoteMethods(r.Facts, r.From, line, framework.AnyName)
		}
	case "GetMethods", "GetMembers", "GetRuntimeMethods":
		framework.NoteMethods(r.Facts, r.From, line, framework.AnyName)
	case "GetType", "CreateInstance":
		if method == "GetType" && first.OK() || first.Kind() == "string_literal" {
			framework.Note(r.Facts, framework.AnyClass, r.From, line)
		}
	}
}
