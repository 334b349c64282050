package python

import (
	"mars/indexer/lang/bind"
	"mars/indexer/lang/syntax"
)

func (x *extractor) call(n syntax.Node) *bind.Node {
	function, arguments := n.Field("function"), n.Field("arguments")
	callee := x.expression(function, bind.Calls, nil)
	if arguments.Kind() != "argument_list" {
		return bind.Call(callee, 1, x.value(arguments))
	}
	var positional []*bind.Node
	for argument := range arguments.Children() {
		switch argument.Kind() {
		case "keyword_argument":
			value := argument.Field("value")
			x.expecting(value, expectation(value, callee, 0, argument.First().Text()))
		case "list_splat", "dictionary_splat":
			x.value(argument.First())
			positional = append(positional, nil)
		default:
			use := bind.Reads
			if len(positional) == 0 && takesAttribute(finalName(function)) && literalText(argument.Next()) != "" {
				use = bind.Selects
			}
			positional = append(positional, x.expression(argument, use, expectation(argument, callee, len(positional), "")))
		}
	}
	if result, ok := x.libraryCall(function, arguments, positional); ok {
		return result
	}
	return bind.Call(callee, -1, positional...)
}

// takesAttribute reports whether a function's first two arguments are an object and one of its names.
func takesAttribute(function string) bool {
	return function == "getattr" || function == "hasattr" || function == "setattr" || function == "object"
}

// expectation is the type that callee declares for an argument that can use one.
func expectation(argument syntax.Node, callee *bind.Node, position int, keyword string) *bind.Node {
	if argument.Kind() != "lambda" {
		return nil
	}
	return bind.Argument(callee, position, keyword)
}

// libraryCall returns the result of the library functions that no signature could describe.
func (x *extractor) libraryCall(function, arguments syntax.Node, positional []*bind.Node) (*bind.Node, bool) {
	name, first := finalName(function), arguments.First()
	switch bare := function.Kind() == "identifier"; {
	case name == "super" && bare && x.frame.class != nil:
		return bind.Super(x.frame.class.node), true
	case len(positional) == 0:
	case name == "type" && bare && len(positional) == 1:
		return bind.ClassOf(positional[0]), true
	case name == "cast" && len(positional) == 2:
		return bind.Prefer(x.silentAnnotation(first), positional[1]), true
	case (name == "copy" || name == "deepcopy") && (bare || function.First().Text() == "copy"):
		return positional[0], true
	case name == "partial":
		return positional[0], true
	case name == "TypeVar":
		return bind.Variable(literalText(first), x.silentAnnotation(keyword(arguments, "bound"))), true
	case name == "getattr" && bare:
		return x.getattr(first, positional[0]), true
	case name == "usefixtures", name == "getfixturevalue":
		return x.namedFixtures(arguments), true
	case (name == "import_module" || name == "importorskip") && literalText(first) != "":
		return x.Use(bind.Imports, bind.Module(literalText(first)), first.Line()), true
	}
	return nil, false
}

func (x *extractor) getattr(object syntax.Node, value *bind.Node) *bind.Node {
	if name := literalText(object.Next()); name != "" {
		return bind.Union(x.Use(bind.Reads, bind.Member(value, name), object.Line()), bind.Foreign())
	}
	if f := x.frame.function; f != nil && x.frame.class != nil && object.Text() == f.self {
		x.frame.class.node.Flags |= bind.Open
	} else {
		x.Use(bind.Reflects, value, object.Line())
	}
	return nil
}
