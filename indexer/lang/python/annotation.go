package python

import (
	"slices"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

const maxTypeParams = 32

// annotation returns the values that a type admits; nil for Any, or for no annotation.
func (x *extractor) annotation(n syntax.Node) *dynamic.Node {
	switch n.Kind() {
	case "type", "parenthesized_expression":
		return x.annotation(n.First())
	case "none":
		return dynamic.Nothing()
	case "identifier", "attribute":
		return x.namedType(n)
	case "subscript", "generic_type":
		return x.genericType(n)
	case "binary_operator", "union_type":
		return dynamic.Union(x.annotations(n.First())...)
	case "string":
		return x.quotedType(n)
	case "call": // as in Annotated[T, Depends(f)]
		if x.quoted == nil {
			x.value(n)
		}
	}
	return nil
}

// annotations reads a type and those that follow it.
func (x *extractor) annotations(first syntax.Node) []*dynamic.Node {
	var types []*dynamic.Node
	for n := first; n.OK(); n = n.Next() {
		types = append(types, x.annotation(n))
	}
	return types
}

// silentAnnotation reads as a type an expression whose uses are already recorded.
func (x *extractor) silentAnnotation(n syntax.Node) *dynamic.Node {
	if n.Kind() != "string" {
		defer x.ForgetUses(x.UseCount())
	}
	return x.annotation(n)
}

func (x *extractor) quotedType(n syntax.Node) *dynamic.Node {
	text := literalText(n)
	if text == "" || x.quoted != nil {
		return nil
	}
	tree, err := x.grammar.Parse([]byte("(" + text + ")"))
	if err != nil || tree.HasError {
		return nil
	}
	x.quoted = &n
	defer func() { x.quoted = nil }()
	return x.annotation(tree.Root().First().First())
}

func (x *extractor) mention(n syntax.Node) *dynamic.Node {
	line := n.Line()
	if x.quoted != nil {
		line = x.quoted.Line()
	}
	if x.reflected {
		return x.Use(dynamic.Selects, x.dotted(n), line)
	}
	return x.Use(dynamic.Mentions, x.dotted(n), line)
}

// reflectedAnnotation is annotation where, if reflected is set, a framework may build what is named: an
// argument that it injects, or a model within a model.
func (x *extractor) reflectedAnnotation(n syntax.Node, reflected bool) *dynamic.Node {
	x.reflected = reflected
	defer func() { x.reflected = false }()
	return x.annotation(n)
}

func (x *extractor) namedType(n syntax.Node) *dynamic.Node {
	switch name := finalName(n); name {
	case "Any", "object", "Final", "ClassVar", "TypeAlias", "Callable":
		return nil
	case "str", "int", "bool", "bytes", "float":
		return dynamic.Opaque()
	case "IO", "TextIO", "BinaryIO": // which any class with the right methods satisfies
		return dynamic.Foreign()
	case "Self":
		if x.frame.class != nil {
			return dynamic.Self(x.frame.class.node)
		}
	}
	for _, param := range slices.Backward(x.typeParams) {
		if param.Name == n.Text() {
			return param
		}
	}
	return dynamic.Instance(x.mention(n))
}

func (x *extractor) genericType(n syntax.Node) *dynamic.Node {
	named, first := n.First(), n.First().Next()
	if n.Kind() == "generic_type" {
		first = first.First()
	}
	name := finalName(named)
	switch name {
	case "Literal":
		return dynamic.Opaque()
	case "IO", "SupportsRead", "SupportsWrite":
		return dynamic.Foreign()
	case "Callable":
		return x.callable(first)
	}
	arguments := x.annotations(first)
	if len(arguments) == 0 {
		return nil
	}
	switch name {
	case "Optional", "Union":
		return dynamic.Union(arguments...)
	case "Annotated", "ClassVar", "Final", "Required", "NotRequired", "InitVar", "Mapped", "Awaitable":
		return arguments[0]
	case "Coroutine":
		return arguments[len(arguments)-1]
	case "type", "Type":
		return dynamic.ClassOf(arguments[0])
	case "tuple", "Tuple":
		if first.Next().Text() == "..." {
			return dynamic.Instance(dynamic.Builtin("list"), arguments[0])
		}
		return dynamic.Tuple(arguments...)
	}
	return x.generic(x.mention(named), name, arguments)
}

// generic is an instance of a class, which may be one of the library's containers.
func (x *extractor) generic(class *dynamic.Node, name string, arguments []*dynamic.Node) *dynamic.Node {
	instance := dynamic.Instance(class, arguments...)
	if builtin := container(name); builtin != "" && len(arguments) > 0 {
		return dynamic.Prefer(instance, dynamic.Instance(dynamic.Builtin(builtin), arguments...))
	}
	return instance
}

func (x *extractor) callable(params syntax.Node) *dynamic.Node {
	function := dynamic.Function()
	function.SetResult(x.annotation(params.Next()))
	if params.Kind() == "type" {
		params = params.First()
	}
	if params.Kind() == "list" {
		for _, typ := range x.annotations(params.First()) {
			function.AddParam(dynamic.Binding("", dynamic.Param, typ, nil))
		}
	}
	return function
}

// declareTypeParams reads the brackets of `def f[T]`, `class C[T]` or `type A[T]`.
func (x *extractor) declareTypeParams(list syntax.Node) (names []string) {
	for param := range list.Children() {
		name, bound := param.First(), param.Absent()
		if name.Kind() == "constrained_type" {
			name, bound = name.First(), name.Last()
		}
		if len(x.typeParams) < maxTypeParams {
			x.typeParams = append(x.typeParams, dynamic.Variable(name.Text(), x.annotation(bound)))
			names = append(names, name.Text())
		}
	}
	return names
}

func (x *extractor) forgetTypeParams(keep int) { x.typeParams = x.typeParams[:keep] }

func (x *extractor) typeAlias(n syntax.Node) {
	name, params := n.Field("left").First(), n.Absent()
	if name.Kind() == "generic_type" {
		name, params = name.First(), name.Last()
	}
	if name.Kind() != "identifier" { // the grammar also reads `type(x).y = z` as an alias
		x.children(n)
		return
	}
	binding, from := dynamic.Binding(name.Text(), 0, nil, nil), x.From
	x.From = x.AddSymbol(dynamic.Declaration{
		Name: name.Text(), Kind: graph.KindType, Flags: x.visibility(name.Text()), Parent: from,
		Whole: n, Head: n, Body: longValue(n), NameAt: name,
	}, binding)
	defer x.forgetTypeParams(len(x.typeParams))
	names := x.declareTypeParams(params)
	binding.SetValue(dynamic.Alias(x.annotation(n.Field("right")), names...))
	x.From = from
	x.declare(binding, x.after(n))
}
