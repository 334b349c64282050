package typescript

import (
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

func (x *extractor) call(n syntax.Node, use dynamic.UseKind) *dynamic.Node {
	function, arguments := n.Field("function"), n.Field("arguments")
	if function.Kind() == "await_expression" { // how the grammar reads `await f<T>(x)`
		return dynamic.Await(x.callOf(n, function.First(), arguments, use))
	}
	return x.callOf(n, function, arguments, use)
}

func (x *extractor) callOf(n, function, arguments syntax.Node, use dynamic.UseKind) *dynamic.Node {
	if module := x.loadedModule(n, function, arguments, use); module != nil {
		return module
	}
	typeArguments := x.types(n.Field("type_arguments"))
	object, method := function.Field("object"), function.Field("property").Text()
	switch {
	case (method == "call" || method == "apply" || method == "bind") && isFunctionName(object):
		return x.indirectCall(function, arguments)
	case arguments.Kind() != "arguments": // a tagged template
		callee := x.expression(function, dynamic.Calls, nil)
		x.value(arguments)
		return dynamic.Call(callee, -1)
	}
	x.noteTest(function)
	if x.frame.function == nil && (isFunction(unwrap(function)) || callsBackAtOnce(method)) {
		x.RunsOnLoad()
	}
	callee := x.expression(function, dynamic.Calls, nil)
	values, count := x.arguments(callee, arguments)
	if result := x.libraryCall(object.Text(), method, arguments, values); result != nil {
		return result
	}
	result := specialized(dynamic.Call(callee, count, values...), typeArguments)
	if name := strings.TrimPrefix(function.Text(), "React."); isHook(name) {
		result = dynamic.Prefer(result,
			dynamic.Union(specialized(dynamic.Call(dynamic.Builtin(name), -1, values...), typeArguments), dynamic.Foreign()))
	}
	if use == dynamic.Calls {
		x.Use(use, result, arguments.EndLine())
	}
	return result
}

// callsBackAtOnce reports whether an array's method runs the function that it is given before it returns.
func callsBackAtOnce(method string) bool {
	switch method {
	case "every", "filter", "find", "flatMap", "from", "map", "reduce", "some", "sort":
		return true
	}
	return false
}

func isFunctionName(n syntax.Node) bool {
	return n.Kind() == "identifier" || n.Kind() == "member_expression"
}

// indirectCall reads f.call(...), f.apply(...) and f.bind(...), unless f has such a method of its own.
func (x *extractor) indirectCall(function, arguments syntax.Node) *dynamic.Node {
	name := function.Field("property")
	target := x.receiver(function.Field("object"))
	own := x.Use(dynamic.Calls, dynamic.Member(target, name.Text()), name.Line())
	x.operands(arguments)
	if name.Text() == "bind" {
		return dynamic.Prefer(dynamic.Call(own, -1), target)
	}
	x.Use(dynamic.Applies, target, name.Line())
	return dynamic.Prefer(dynamic.Call(own, -1), dynamic.Call(target, -1))
}

// arguments returns their values, and their number or -1.
func (x *extractor) arguments(callee *dynamic.Node, n syntax.Node) (values []*dynamic.Node, count int) {
	for argument := range n.Children() {
		var expected *dynamic.Node
		if usesContext(argument) {
			expected = dynamic.Argument(callee, len(values), "")
		}
		value := x.expression(argument, dynamic.Reads, expected)
		if n.Parent().Kind() == "new_expression" {
			x.Lend(callee, value, argument.Line())
		}
		values = append(values, value)
	}
	if n.Has("spread_element") {
		return values, -1
	}
	return values, len(values)
}

func (x *extractor) construct(n syntax.Node) *dynamic.Node {
	class := x.expression(n.Field("constructor"), dynamic.Calls, nil)
	typeArguments := x.types(n.Field("type_arguments"))
	values, count := x.arguments(class, n.Field("arguments"))
	if file := stringText(n.Field("arguments").First()); n.Field("constructor").Text() == "URL" && strings.HasPrefix(file, ".") {
		x.Use(dynamic.Loads, dynamic.Module(file), n.Line()) // as a worker's script is named
	}
	return specialized(dynamic.New(class, count, values...), typeArguments)
}

func specialized(call *dynamic.Node, typeArguments []*dynamic.Node) *dynamic.Node {
	if len(typeArguments) == 0 {
		return call
	}
	return dynamic.Specialized(call, typeArguments)
}

// isHook reports whether the prelude describes a function of React's.
func isHook(name string) bool {
	switch name {
	case "createContext", "useCallback", "useContext", "useMemo", "useRef", "useState":
		return true
	}
	return false
}

// libraryCall returns the result of the library functions that the prelude cannot describe, or nil.
func (x *extractor) libraryCall(object, method string, arguments syntax.Node, values []*dynamic.Node) *dynamic.Node {
	if len(values) == 0 {
		return nil
	}
	if object == "util" && method == "inherits" && len(values) == 2 {
		if _, class, _ := x.ownerOf(arguments.First()); class != nil {
			class.AddBase(dynamic.Instance(values[1]))
		}
	}
	if object != "Object" {
		return nil
	}
	switch method {
	case "freeze", "seal":
		return values[0]
	case "assign":
		return dynamic.Union(values...)
	case "create":
		created := dynamic.Class(dynamic.Object)
		created.AddBase(values[0])
		return created
	case "values":
		return array(dynamic.Index(values[0], -1))
	case "entries":
		return array(dynamic.Tuple(dynamic.Opaque(), dynamic.Index(values[0], -1)))
	}
	return nil
}

// noteTest looks for describe(...), it.each(...), Deno.test(...) and their kin.
func (x *extractor) noteTest(callee syntax.Node) {
	if callee.Kind() == "member_expression" && callee.Text() != "Deno.test" {
		callee = callee.First()
	}
	switch callee.Text() {
	case "describe", "it", "test", "suite", "Deno.test", "QUnit", "tap":
		x.declaresTests = true
	case "assert": // a script that is a test by itself
		x.declaresTests = x.declaresTests || x.frame.function == nil
	}
}
