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
		case "OfType", "Cast":
			return nominal.Library("IEnumerable", types[0])
		case "GetService", "GetRequiredService", "CreateInstance", "Deserialize", "DeserializeObject", "IsType", "IsAssignableFrom":
			return nominal.Held(types[0])
		}
	}
	return call
}

func (r *reader) call(call *nominal.Expr, arguments syntax.Node, line int) *nominal.Expr {
	for arg := range arguments.Children() {
		value := operandOf(arg)
		if value.Kind() == "lambda_expression" {
			call.AddArgument(nameOf(arg.Field("name")), r.lambda(value, call))
		} else {
			call.AddArgument(nameOf(arg.Field("name")), r.expr(value))
		}
	}
	return r.Use(nominal.Calls, call, line)
}

func (r *reader) lambda(n syntax.Node, call *nominal.Expr) *nominal.Expr {
	r.Push()
	defer r.Pop()
	r.EnterBody()
	list := n.Field("parameters")
	params := parametersOf(list)
	if list.Kind() == "implicit_parameter" {
		params = []parameter{{list, list, list.Absent()}}
	}
	types := make([]*nominal.Expr, len(params))
	for i, p := range params {
		types[i] = r.typ(p.typ)
		r.Local(nameOf(p.name), either(types[i], nominal.Given(call, i)))
	}
	outer := r.result
	r.result = nil
	r.expr(firstOf(n.Field("body"), n.Child("block")))
	if r.result = outer; !list.OK() {
		return nominal.Lambda()
	}
	return nominal.Function(nil, nil, types...)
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
