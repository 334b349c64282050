package python

import (
	"unicode"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

func (x *extractor) call(n syntax.Node) *dynamic.Node {
	function, arguments := n.Field("function"), n.Field("arguments")
	callee := x.expression(function, dynamic.Calls, nil)
	if arguments.Kind() != "argument_list" {
		return dynamic.Call(callee, 1, x.value(arguments))
	}
	x.noteCall(function)
	if x.frame.function == nil && callsBackAtOnce(finalName(function)) {
		x.RunsOnLoad()
	}
	var positional []*dynamic.Node
	for argument := range arguments.Children() {
		p, use := passing{position: len(positional)}, dynamic.Reads
		switch argument.Kind() {
		case "keyword_argument":
			p.keyword, argument = argument.First().Text(), argument.Field("value")
		case "list_splat", "dictionary_splat":
			x.value(argument.First())
			positional = append(positional, nil)
			continue
		}
		if p.position == 0 && takesAttribute(finalName(function)) && literalText(argument.Next()) != "" {
			use = dynamic.Selects
		}
		if namesType(finalName(function), p.position) {
			positional = append(positional, x.tested(argument))
			continue
		}
		var expected *dynamic.Node
		if argument.Kind() == "lambda" {
			expected = dynamic.Argument(callee, p.position, p.keyword)
		}
		p.value = x.expression(argument, use, expected)
		x.Lend(callee, p.value, argument.Line())
		x.notePassing(function, argument, p)
		if p.keyword == "" {
			positional = append(positional, p.value)
		}
	}
	if result, ok := x.libraryCall(function, arguments, positional); ok {
		return result
	}
	return dynamic.Call(callee, -1, positional...)
}

// callsBackAtOnce reports whether a library function runs, rather than keeps, a function that it is given.
func callsBackAtOnce(function string) bool {
	switch function {
	case "filter", "map", "max", "min", "reduce", "sorted":
		return true
	}
	return false
}

// takesAttribute reports whether a function's first two arguments are an object and one of its names.
func takesAttribute(function string) bool {
	return function == "getattr" || function == "hasattr" || function == "setattr" || function == "object"
}

// namesType reports whether an argument names a class only to test or describe a value.
func namesType(function string, position int) bool {
	return (function == "isinstance" || function == "issubclass") && position == 1 || function == "cast" && position == 0
}

// tested reads a class, or a tuple of them, that is named without being instantiated.
func (x *extractor) tested(n syntax.Node) *dynamic.Node {
	switch {
	case n.Kind() == "identifier", n.Kind() == "attribute" && unicode.IsUpper(rune((finalName(n) + "_")[0])):
		return x.expression(n, dynamic.Mentions, nil)
	case n.Kind() != "tuple": // which may be a property
		return x.value(n)
	}
	for class := range n.Children() {
		x.tested(class)
	}
	return nil
}

// libraryCall returns the result of the library functions that no signature could describe.
func (x *extractor) libraryCall(function, arguments syntax.Node, positional []*dynamic.Node) (*dynamic.Node, bool) {
	name, first := finalName(function), arguments.First()
	switch bare := function.Kind() == "identifier"; {
	case name == "super" && bare && x.frame.class != nil:
		return dynamic.Super(x.frame.class.node), true
	case len(positional) == 0:
	case name == "type" && bare && len(positional) == 1:
		return dynamic.ClassOf(positional[0]), true
	case name == "cast" && len(positional) == 2:
		return dynamic.Prefer(x.silentAnnotation(first), positional[1]), true
	case (name == "copy" || name == "deepcopy") && (bare || function.First().Text() == "copy"):
		return positional[0], true
	case name == "partial":
		return positional[0], true
	case name == "property" && bare: // which is only ever read through an instance
		return dynamic.Prefer(dynamic.Call(positional[0], -1), dynamic.Foreign()), true
	case name == "raises" && function.First().Text() == "pytest":
		return dynamic.Instance(dynamic.Builtin("_Raised"), dynamic.Instance(positional[0])), true
	case name == "TypeVar":
		return dynamic.Variable(literalText(first), x.silentAnnotation(keyword(arguments, "bound"))), true
	case name == "getattr" && bare:
		return x.getattr(first, positional[0]), true
	case name == "parametrize" && len(positional) > 1:
		x.parametrize(first, positional[1])
	case name == "param" && function.First().Text() == "pytest":
		if len(positional) == 1 {
			return positional[0], true
		}
		return dynamic.Tuple(positional...), true
	case name == "usefixtures", name == "getfixturevalue":
		return x.namedFixtures(arguments), true
	case name == "import_module", name == "importorskip":
		return x.importedByName(first), true
	}
	return nil, false
}

func (x *extractor) getattr(object syntax.Node, value *dynamic.Node) *dynamic.Node {
	if own := x.ownModule(object); own != nil {
		value = own
	}
	if name := literalText(object.Next()); name != "" {
		return dynamic.Union(x.Use(dynamic.Reads, dynamic.Member(value, name), object.Line()), dynamic.Foreign())
	}
	if f := x.frame.function; f != nil && x.frame.class != nil && object.Text() == f.self {
		x.frame.class.node.Flags |= dynamic.Open
	} else {
		x.Use(dynamic.Reflects, value, object.Line())
	}
	return nil
}
