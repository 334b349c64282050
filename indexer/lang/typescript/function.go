package typescript

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

type function struct {
	doc      string
	expected *dynamic.Node // of what it returns
	returns  []*dynamic.Node
	yields   []*dynamic.Node
}

// definition is a function's syntax, with what the code around it says.
type definition struct {
	node       syntax.Node
	annotation syntax.Node   // the declared type of the variable or field that holds it; may be unset
	expected   *dynamic.Node // the function type that it should have
	class      *dynamic.Node // the class or object whose member it is
	static     bool
}

func isFunction(n syntax.Node) bool {
	switch n.Kind() {
	case "arrow_function", "function_expression", "generator_function", "method_definition":
		return true
	}
	return false
}

func isDefinition(value syntax.Node) bool {
	value = unwrap(value)
	return isFunction(value) || value.Kind() == "class"
}

// unwrap looks through brackets and casts.
func unwrap(n syntax.Node) syntax.Node {
	for {
		switch n.Kind() {
		case "parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression":
			n = n.First()
		default:
			return n
		}
	}
}

func (x *extractor) functionDeclaration(n syntax.Node) {
	d := x.placed(n, n.Field("name"))
	d.Kind = graph.KindFunction
	x.declare(n, x.namedFunction(d, definition{node: n}), dynamic.Span{})
}

// namedFunction reads a function that has a symbol, and returns a binding for it.
func (x *extractor) namedFunction(d dynamic.Declaration, def definition) *dynamic.Node {
	n, node := def.node, dynamic.Function(typeParameterNames(def.node)...)
	symbol := dynamic.Binding(d.Name, 0, nil, nil)
	d.Body = n.Field("body")
	overloaded := x.addFunctionSymbol(d, symbol)
	node.ShareSymbol(symbol)
	x.overload = nil

	from := x.From
	x.From = symbol.Symbol()
	var typ *dynamic.Node
	if def.annotation.OK() {
		typ = x.typeOf(def.annotation)
	}
	for wrapper := n.Parent(); unwrap(wrapper) == n; wrapper = wrapper.Parent() { // (() => {}) as Handler
		if cast := wrapper.First().Next(); cast.OK() && def.expected == nil {
			def.expected = x.typeOf(cast)
		}
	}
	if typ != nil {
		def.expected = typ
	}
	x.functionBody(node, d.Name, def)
	x.From = from

	binding := dynamic.Binding(d.Name, 0, typ, node)
	switch {
	case n.Has("get"):
		binding = dynamic.Binding(d.Name, dynamic.Getter, nil, dynamic.Call(node, -1))
	case n.Has("set"):
		binding = dynamic.Binding(d.Name, dynamic.Setter, nil, dynamic.Nothing())
	case overloaded && d.Body.OK():
		binding.SetValue(dynamic.Nothing()) // callers see only the signatures
	case !d.Body.OK():
		x.overload = binding
	}
	binding.ShareSymbol(symbol)
	return binding
}

// addFunctionSymbol makes one symbol of a function's overloads and its implementation.
func (x *extractor) addFunctionSymbol(d dynamic.Declaration, binding *dynamic.Node) (overloaded bool) {
	if earlier := x.overload; earlier != nil && earlier.Name == d.Name && x.Symbols[earlier.Symbol()].Parent == d.Parent {
		binding.ShareSymbol(earlier)
		s := &x.Symbols[earlier.Symbol()]
		s.EndLine = d.Whole.EndLine()
		if d.Body.OK() {
			s.NameLine, s.Signature, s.Flags = d.NameAt.Line(), d.Head.Header(d.Body), s.Flags&^graph.Abstract
		}
		return true
	}
	if d.Kind == graph.KindMethod {
		d.Flags |= methodFlags(d.Name, d.Body.OK())
	}
	x.AddSymbol(d, binding)
	return false
}

func methodFlags(name string, hasBody bool) graph.SymbolFlags {
	switch {
	case name == "constructor":
		return graph.Constructor
	case !hasBody:
		return graph.Abstract
	case name == "toString", name == "toJSON", name == "valueOf", name == "then", name == "next", name == "handleEvent",
		strings.HasPrefix(name, "["):
		return graph.Implicit
	}
	return 0
}

// functionValue reads a function in an expression. Only one with a name gets a symbol.
func (x *extractor) functionValue(n syntax.Node, expected *dynamic.Node) *dynamic.Node {
	def, name := definition{node: n, expected: expected}, n.Field("name")
	if !name.OK() {
		node := dynamic.Function()
		x.functionBody(node, "", def)
		return node
	}
	d := x.placed(n, name)
	d.Kind = graph.KindFunction
	binding := x.namedFunction(d, def)
	x.Expose(binding)
	return binding.Value()
}

// functionBody reads the parameters, the result and any body of a function or a function type.
func (x *extractor) functionBody(node *dynamic.Node, name string, def definition) {
	n, outer, f := def.node, x.frame, &function{doc: x.docComment(def.node)}
	x.Enter(dynamic.FunctionScope)
	x.frame = &frame{scope: x.Scope, function: f}
	x.setThis(node, name, def, outer)
	if own := n.Field("name"); own.OK() && (n.Kind() == "function_expression" || n.Kind() == "generator_function") {
		x.local(own, node)
		x.Scope.Own(own.Text()).ShareSymbol(node)
		x.Enter(dynamic.BlockScope) // its parameters may hide the name
		defer x.Leave()
		x.frame.scope = x.Scope
	}
	x.typeParameters(n.Field("type_parameters"))
	if def.expected == nil {
		def.expected = x.documented(f.doc, "@type", "")
	}
	x.parameters(node, def)

	declared := x.typeOf(n.Field("return_type"))
	if n.Kind() == "constructor_type" || n.Kind() == "construct_signature" {
		declared = x.typeOf(n.Field("type"))
	}
	for _, tag := range []string{"@returns", "@return"} {
		if declared == nil {
			declared = x.documented(f.doc, tag, "")
		}
	}
	if f.expected = declared; declared == nil && def.expected != nil {
		f.expected = dynamic.Call(def.expected, -1)
	}
	switch body := n.Field("body"); {
	case body.Kind() == "statement_block":
		x.branch(body, x.children)
	case body.OK():
		x.returned(body)
	default:
		f.returns = []*dynamic.Node{nil}
	}
	x.frame = outer
	x.Leave()
	if declared == nil {
		declared = f.inferred(n)
	}
	node.SetResult(declared)
}

func (f *function) inferred(n syntax.Node) *dynamic.Node {
	switch result := dynamic.Union(f.returns...); {
	case n.Has("*"):
		return dynamic.Instance(dynamic.Builtin("Iterable"), dynamic.Union(f.yields...))
	case n.Has("async"):
		return dynamic.Instance(dynamic.Builtin("Promise"), result)
	default:
		return result
	}
}

func (x *extractor) returned(n syntax.Node) {
	f := x.frame.function
	if f == nil {
		x.value(n)
		return
	}
	var expected *dynamic.Node
	if f.expected != nil && usesContext(n) {
		expected = dynamic.Await(f.expected)
	}
	value := x.expression(n, dynamic.Reads, expected)
	f.returns = append(f.returns, value)
}

// setThis takes a capitalised function for a constructor, as JavaScript did before classes.
func (x *extractor) setThis(node *dynamic.Node, name string, def definition, outer *frame) {
	current := x.frame
	switch {
	case def.node.Kind() == "arrow_function":
		current.this, current.class = outer.this, outer.class
	case def.class != nil:
		x.enterMember(def.class, def.static)
	case name != "" && name[0] >= 'A' && name[0] <= 'Z' &&
		strings.Contains(def.node.Text()[:min(len(def.node.Text()), maxConstructorBytes)], "this."):
		node.Members().ShareSymbol(node)
		x.enterMember(node.Members(), false)
	}
}

// maxConstructorBytes is how far into a function its first use of this is looked for.
const maxConstructorBytes = 4096

// enterMember makes this an instance of a class, the class itself, or an object.
func (x *extractor) enterMember(class *dynamic.Node, static bool) {
	x.frame.class = class
	switch {
	case class.Flags&dynamic.Object != 0:
		x.frame.this = class
	case static:
		x.frame.this = dynamic.ClassOf(dynamic.Self(class))
	default:
		x.frame.this = dynamic.Self(class)
	}
}

func (x *extractor) parameters(node *dynamic.Node, def definition) {
	if only := def.node.Field("parameter"); only.OK() {
		x.parameter(node, only, only, dynamic.ParamOf(def.expected, 0))
		return
	}
	position := 0
	for param := range def.node.Field("parameters").Children() {
		pattern := param.Field("pattern")
		if pattern.Kind() == "this" {
			x.frame.this = x.typeOf(param.Field("type"))
			continue
		}
		binding := x.parameter(node, param, pattern, dynamic.ParamOf(def.expected, position))
		position++
		if def.class != nil && (param.Has("accessibility_modifier") || param.Has("readonly")) {
			x.parameterProperty(def.class, param, binding)
		}
	}
}

func (x *extractor) parameter(node *dynamic.Node, param, pattern syntax.Node, expected *dynamic.Node) *dynamic.Node {
	x.decorators(param)
	typ := x.typeOf(param.Field("type"))
	if typ == nil {
		typ = x.documented(x.frame.function.doc, "@param", pattern.Text())
	}
	var flags dynamic.Flags
	if param.Kind() == "optional_parameter" {
		flags = dynamic.Optional
	}
	if fallback := param.Field("value"); fallback.OK() {
		flags, expected = dynamic.Optional, dynamic.Union(x.expression(fallback, dynamic.Reads, typ), expected)
	}
	if pattern.Kind() == "rest_pattern" {
		flags, pattern = dynamic.Rest, pattern.First()
		if typ == nil {
			typ = array(expected)
		}
	}
	if pattern.Kind() != "identifier" {
		binding := dynamic.Parameter("", flags, typ, expected)
		node.AddParam(binding)
		x.pattern(pattern, binding, x.local)
		return binding
	}
	binding := dynamic.Parameter(pattern.Text(), flags, typ, expected)
	node.AddParam(binding)
	x.Scope.Declare(binding, dynamic.Span{From: param.End(), To: param.Parent().Parent().End()})
	return binding
}
