package typescript

import (
	"strings"

	"mars/indexer/lang/bind"
	"mars/indexer/lang/syntax"
)

func (x *extractor) call(n syntax.Node, use bind.UseKind) *bind.Node {
	function, arguments := n.Field("function"), n.Field("arguments")
	if function.Kind() == "await_expression" { // how the grammar reads `await f<T>(x)`
		return bind.Await(x.callOf(n, function.First(), arguments, use))
	}
	return x.callOf(n, function, arguments, use)
}

func (x *extractor) callOf(n, function, arguments syntax.Node, use bind.UseKind) *bind.Node {
	if module := x.loadedModule(n, function, arguments, use); module != nil {
		return module
	}
	typeArguments := x.types(n.Field("type_arguments"))
	object, method := function.Field("object"), function.Field("property").Text()
	switch {
	case (method == "call" || method == "apply" || method == "bind") && isFunctionName(object):
		return x.indirectCall(function, arguments)
	case arguments.Kind() != "arguments": // a tagged template
		callee := x.expression(function, bind.Calls, nil)
		x.value(arguments)
		return bind.Call(callee, -1)
	}
	x.noteTest(function)
	if x.frame.function == nil && (isFunction(unwrap(function)) || callsBackAtOnce(method)) {
		x.RunsOnLoad()
	}
	callee := x.expression(function, bind.Calls, nil)
	values, count := x.arguments(callee, arguments)
	if result := x.libraryCall(object.Text(), method, arguments, values); result != nil {
		return result
	}
	result := specialized(bind.Call(callee, count, values...), typeArguments)
	if name := strings.TrimPrefix(function.Text(), "React."); isHook(name) {
		result = bind.Prefer(result, bind.Union(specialized(bind.Call(bind.Builtin(name), -1, values...), typeArguments), bind.Foreign()))
	}
	if use == bind.Calls {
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
func (x *extractor) indirectCall(function, arguments syntax.Node) *bind.Node {
	name := function.Field("property")
	target := x.receiver(function.Field("object"))
	own := x.Use(bind.Calls, bind.Member(target, name.Text()), name.Line())
	x.operands(arguments)
	if name.Text() == "bind" {
		return bind.Prefer(bind.Call(own, -1), target)
	}
	x.Use(bind.Applies, target, name.Line())
	return bind.Prefer(bind.Call(own, -1), bind.Call(target, -1))
}

// arguments returns their values, and their number or -1.
func (x *extractor) arguments(callee *bind.Node, n syntax.Node) (values []*bind.Node, count int) {
	for argument := range n.Children() {
		var expected *bind.Node
		if usesContext(argument) {
			expected = bind.Argument(callee, len(values), "")
		}
		value := x.expression(argument, bind.Reads, expected)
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

func (x *extractor) construct(n syntax.Node) *bind.Node {
	class := x.expression(n.Field("constructor"), bind.Calls, nil)
	typeArguments := x.types(n.Field("type_arguments"))
	values, count := x.arguments(class, n.Field("arguments"))
	if file := stringText(n.Field("arguments").First()); n.Field("constructor").Text() == "URL" && strings.HasPrefix(file, ".") {
		x.Use(bind.Loads, bind.Module(file), n.Line()) // as a worker's script is named
	}
	return specialized(bind.New(class, count, values...), typeArguments)
}

func specialized(call *bind.Node, typeArguments []*bind.Node) *bind.Node {
	if len(typeArguments) == 0 {
		return call
	}
	return bind.Specialized(call, typeArguments)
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
func (x *extractor) libraryCall(object, method string, arguments syntax.Node, values []*bind.Node) *bind.Node {
	if len(values) == 0 {
		return nil
	}
	if object == "util" && method == "inherits" && len(values) == 2 {
		if _, class, _ := x.ownerOf(arguments.First()); class != nil {
			class.AddBase(bind.Instance(values[1]))
		}
	}
	if object != "Object" {
		return nil
	}
	switch method {
	case "freeze", "seal":
		return values[0]
	case "assign":
		return bind.Union(values...)
	case "create":
		created := bind.Class(bind.Object)
		created.AddBase(values[0])
		return created
	case "values":
		return array(bind.Index(values[0], -1))
	case "entries":
		return array(bind.Tuple(bind.Opaque(), bind.Index(values[0], -1)))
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
