package python

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

type function struct {
	self     string // the name of the receiver, here or in the method around it
	declared *dynamic.Node
	returns  []*dynamic.Node
	yields   []*dynamic.Node

	symbol int32
	params []string         // those that a call can pass by position
	called map[string][]int // the lines on which it calls each local name
}

func (f *function) addReturn(value *dynamic.Node) {
	if f != nil {
		f.returns = append(f.returns, value)
	}
}

func (f *function) expectedResult() *dynamic.Node {
	if f == nil {
		return nil
	}
	return f.declared
}

// result is what a call yields. A coroutine stands for what it returns, so awaiting changes nothing.
func (f *function) result(d decorators) *dynamic.Node {
	result := f.declared
	switch {
	case result != nil:
	case f.yields != nil:
		result = dynamic.Instance(dynamic.Builtin(iterator), dynamic.Union(f.yields...))
	default:
		result = dynamic.Union(f.returns...)
	}
	switch {
	case d.context:
		return dynamic.Instance(dynamic.Builtin(contextManager), dynamic.Item(result, -1))
	case d.fixture && f.yields != nil:
		return dynamic.Prefer(dynamic.Item(result, -1), dynamic.Union(f.yields...))
	}
	return result
}

func (x *extractor) functionDefinition(whole, n syntax.Node) {
	name, d := n.Field("name"), readDecorators(whole)
	if d.overload && !x.isStub() {
		return // the implementation follows
	}
	node := dynamic.Function()
	binding := functionBinding(name.Text(), node, d)
	declaration := dynamic.Declaration{
		Name: name.Text(), Kind: graph.KindFunction, Flags: x.functionFlags(name.Text(), d), Parent: x.From,
		Whole: whole, Head: n, Body: n.Child(":"), NameAt: name,
	}
	if x.inClassBody() {
		declaration.Kind = graph.KindMethod
	}
	if earlier := x.frame.scope.Own(name.Text()); d.overload && earlier.Symbol() != 0 {
		binding.ShareSymbol(earlier)
		node.ShareSymbol(earlier)
	} else {
		x.document(x.AddSymbol(declaration, binding, node), n.Field("body"))
	}
	if x.runsUnasked(declaration, d) {
		x.Expose(binding)
	}
	if d.fixture && x.frame.scope == x.Top {
		if d.fixtureName == "" {
			d.fixtureName = name.Text()
		}
		x.publishFixture(binding, d.fixtureName)
	}

	from := x.From
	x.From = binding.Symbol()
	clear(x.parametrized)
	unfamiliar := x.applyDecorators(whole, from)
	injected := d.fixture || strings.HasPrefix(name.Text(), "test") && x.testRole(name.Text(), d) != 0
	x.functionBody(n, node, d, injected)
	x.From = from
	if len(unfamiliar) > 0 && declaration.Flags&graph.TestCase == 0 {
		x.Decorated(binding, unfamiliar)
	}
	if makesWrapper(n) {
		node.Flags |= dynamic.MakesWrapper
	} else if isWrapper(n) {
		node.Flags |= dynamic.Wrapper
		// A function that takes a decorator's arguments can look the same, but it calls none of them.
		if strings.Contains(n.Field("body").Text(), " "+parameterName(n.Field("parameters").First()).Text()+"(") {
			x.Symbols[binding.Symbol()].Flags |= graph.Wrapper
		}
	}
	x.declare(binding, x.after(whole))
}

func (x *extractor) isStub() bool { return strings.HasSuffix(x.Symbols[0].Name, ".pyi") }

func functionBinding(name string, node *dynamic.Node, d decorators) *dynamic.Node {
	switch {
	case d.setter:
		return dynamic.Binding(name, dynamic.Setter, nil, dynamic.Nothing())
	case d.getter:
		return dynamic.Binding(name, dynamic.Getter, nil, dynamic.Call(node, -1))
	case d.fixture:
		return dynamic.Binding(name, dynamic.Injected, nil, node)
	case d.wraps:
		node.Flags |= dynamic.Open
	}
	return dynamic.Binding(name, 0, nil, node)
}

func (x *extractor) functionFlags(name string, d decorators) graph.SymbolFlags {
	flags := x.visibility(name) | x.testRole(name, d)
	switch {
	case !x.inClassBody():
		return flags &^ graph.Implicit
	case name == "__init__", name == "__new__", name == "__post_init__":
		return flags | graph.Constructor
	case d.abstract:
		return flags | graph.Abstract
	case isDunder(name), d.fixture:
		return flags | graph.Implicit
	}
	return flags
}

// runsUnasked reports whether defining a function may be enough to have it called. A fixture in a
// test file may override the one that another fixture asks for.
func (x *extractor) runsUnasked(function dynamic.Declaration, d decorators) bool {
	switch {
	case function.Kind == graph.KindMethod, function.Flags&graph.TestCase != 0:
		return false
	case d.fixture:
		return d.autouse || x.Flags&graph.TestFile != 0
	}
	return function.Flags&graph.TestSetup != 0 || isDunder(function.Name) && function.Name != moduleHook
}

func (x *extractor) functionBody(n syntax.Node, node *dynamic.Node, d decorators, injected bool) {
	defer x.forgetTypeParams(len(x.typeParams))
	x.declareTypeParams(n.Field("type_parameters"))
	f := &function{symbol: x.From, declared: x.annotation(n.Field("return_type"))}
	if returned := n.Field("return_type"); returned.OK() && returned.Text() == "property" {
		f.declared = nil // only the body says what the property gives
	}
	scope := x.Scope.Inner(dynamic.FunctionScope)
	name, param := n.Field("name").Text(), n.Field("parameters").First()
	if receiver := parameterName(param); x.inClassBody() && !d.static && receiver.Kind() == "identifier" {
		self := dynamic.Self(x.frame.class.node)
		if d.classMethod || name == "__new__" || name == "__init_subclass__" {
			self = dynamic.ClassOf(self)
		}
		f.self = receiver.Text()
		scope.Declare(dynamic.Binding(f.self, dynamic.Param, nil, self), dynamic.Span{From: n.Start(), To: n.End()})
		param = param.Next()
	} else if x.frame.function != nil {
		f.self = x.frame.function.self
	}
	for ; param.OK(); param = param.Next() {
		var given *dynamic.Node
		if injected && !param.Has("=") && parameterName(param).Kind() == "identifier" {
			given = x.injected(parameterName(param), name)
		}
		x.parameter(node, scope, param, x.reflectedAnnotation(param.Field("type"), d.wraps && f.self == ""), given)
		if parameterName(param).Kind() == "identifier" {
			f.params = append(f.params, parameterName(param).Text())
		}
	}

	outer := x.frame
	x.Scope, x.frame = scope, &frame{scope: scope, class: outer.class, function: f}
	x.block(n.Field("body"))
	x.Scope, x.frame = scope.Parent, outer
	node.SetResult(f.result(d))
	x.noteFunction(name, f)
}

// parameterName returns an identifier, or the pattern *name or **name.
func parameterName(param syntax.Node) syntax.Node {
	switch param.Kind() {
	case "typed_parameter", "default_parameter", "typed_default_parameter":
		return param.First()
	}
	return param
}

// parameter reads the default in the current scope, and binds the name in the function's.
func (x *extractor) parameter(function *dynamic.Node, scope *dynamic.Scope, param syntax.Node, typ, given *dynamic.Node) {
	name := parameterName(param)
	var flags dynamic.Flags
	if fallback := param.Field("value"); fallback.OK() {
		flags = dynamic.Optional
		if value := x.expecting(fallback, typ); finalName(fallback) != "" {
			given = dynamic.Union(value, given)
		}
	}
	switch name.Kind() {
	case "identifier":
	case "list_splat_pattern":
		name, flags, typ = name.First(), dynamic.Rest, dynamic.Instance(dynamic.Builtin("list"), typ)
	case "dictionary_splat_pattern":
		name, flags, typ = name.First(), dynamic.Optional, dynamic.Instance(dynamic.Builtin("dict"), dynamic.Opaque(), typ)
	default:
		return
	}
	binding := dynamic.Parameter(name.Text(), flags, typ, given)
	function.AddParam(binding)
	scope.Declare(binding, dynamic.Span{From: param.End(), To: param.Parent().Parent().End()})
}

func (x *extractor) lambda(n syntax.Node, expected *dynamic.Node) *dynamic.Node {
	node, scope := dynamic.Function(), x.Scope.Inner(dynamic.FunctionScope)
	position := 0
	for param := range n.Field("parameters").Children() {
		x.parameter(node, scope, param, nil, dynamic.ParamOf(expected, position))
		position++
	}
	outer := x.frame
	x.Scope, x.frame = scope, &frame{scope: scope, class: outer.class, function: &function{}}
	node.SetResult(x.value(n.Field("body")))
	x.Scope, x.frame = scope.Parent, outer
	return node
}
