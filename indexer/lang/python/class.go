package python

import (
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

const (
	subclassHook = "__init_subclass__"
	moduleHook   = "__getattr__"
)

type class struct {
	node       *dynamic.Node
	inherits   bool
	enum       bool
	model      bool // a base may build its instances from the annotations in its body
	fixtures   map[string]bool
	attributes []attribute // assigned through self
}

type attribute struct {
	binding *dynamic.Node
	target  syntax.Node
}

func (x *extractor) classDefinition(whole, n syntax.Node) {
	name, bases, body := n.Field("name"), n.Field("superclasses"), n.Field("body")
	defer x.forgetTypeParams(len(x.typeParams))
	params := append(x.declareTypeParams(n.Field("type_parameters")), genericParams(bases)...)
	c := &class{node: dynamic.Class(0, params...)}
	binding := dynamic.Binding(name.Text(), 0, nil, c.node)
	symbol := x.AddSymbol(dynamic.Declaration{
		Name: name.Text(), Kind: graph.KindClass, Flags: x.visibility(name.Text()), Parent: x.From,
		Whole: whole, Head: n, Body: n.Child(":"), NameAt: name,
	}, binding, c.node)
	x.document(symbol, body)
	if x.Flags&(graph.TestFile|graph.TestSupport) != 0 {
		c.fixtures = classFixtures(body)
	}
	if readDecorators(whole).wraps || x.frame.function != nil && bases.First().OK() {
		x.Expose(binding) // a decorator or a base may register it
	}

	outer, from := x.frame, x.From
	x.From = symbol
	x.applyDecorators(whole, from)
	for base := range bases.Children() {
		x.addBase(c, base)
	}
	c.model = c.inherits && !strings.Contains(body.Text(), "def __init__(")
	x.Enter(dynamic.ClassScope)
	x.frame = &frame{scope: x.Scope, class: c}
	x.block(body)
	x.addAttributes(c)
	if x.Scope.Own("__getattr__") != nil { // it stands in for another object, whose callers are unknown
		c.node.Flags |= dynamic.Open
	}
	x.Use(dynamic.Completes, c.node, name.Line())
	x.Leave()
	x.frame, x.From = outer, from
	x.declare(binding, x.after(whole))
}

func (x *extractor) addBase(c *class, base syntax.Node) {
	named := base
	if base.Kind() == "subscript" {
		named = base.Field("value")
	}
	switch name := finalName(named); {
	case base.Kind() == "keyword_argument":
		if base.First().Text() != "metaclass" || finalName(base.Last()) == "ABCMeta" {
			x.value(base.Field("value"))
			return
		}
		x.expression(base.Field("value"), dynamic.Calls, nil)
		c.node.AddMember(dynamic.Binding(subclassHook, 0, nil, nil)) // it sees them too
		return
	case name == "Protocol" && (named != base || !x.isDeclaredClass(named)) && !isAsyncio(named):
		c.node.Flags |= dynamic.Interface
		return
	case name == "object", name == "Generic" && named != base, name == "ABC":
		return
	case strings.HasSuffix(name, "Enum"), name == "Flag", name == "IntFlag":
		c.enum = true
	}
	c.inherits = true
	var arguments []*dynamic.Node
	for argument := named.Next(); named != base && argument.OK(); argument = argument.Next() {
		arguments = append(arguments, x.annotation(argument))
	}
	c.node.AddBase(x.generic(x.expression(named, dynamic.Extends, nil), finalName(named), arguments))
}

// isDeclaredClass tells a class of the file's own from an imported one of the same name.
func (x *extractor) isDeclaredClass(name syntax.Node) bool {
	return x.Top.Own(name.Text()).Symbol() != 0
}

// isAsyncio tells asyncio.Protocol and its kin from typing.Protocol, whatever typing is called.
func isAsyncio(protocol syntax.Node) bool {
	module := protocol.Field("object").Text()
	return module == "asyncio" || strings.HasPrefix(module, "protocol")
}

// genericParams returns the type variables that a class takes by naming them in its bases.
func genericParams(bases syntax.Node) []string {
	var params []string
	for base := range bases.Children() {
		if base.Kind() != "subscript" {
			continue
		}
		name := finalName(base.First())
		listsAll := name == "Generic" || name == "Protocol"
		if listsAll {
			params = nil
		}
		for argument := base.First().Next(); argument.OK(); argument = argument.Next() {
			if argument.Kind() == "identifier" && len(params) < maxTypeParams && !slices.Contains(params, argument.Text()) {
				params = append(params, argument.Text())
			}
		}
		if listsAll {
			break
		}
	}
	return params
}

// addAttributes gives a symbol to each attribute that only the methods assign.
func (x *extractor) addAttributes(c *class) {
	seen := map[string]bool{}
	for _, a := range c.attributes {
		name := a.binding.Name
		if seen[name] || x.frame.scope.Own(name) != nil {
			continue
		}
		seen[name] = true
		whole := a.target.Parent()
		symbol := x.AddSymbol(dynamic.Declaration{
			Name: name, Kind: graph.KindField, Flags: x.visibility(name), Parent: c.node.Symbol(),
			Whole: whole, Head: whole, Body: longValue(whole), NameAt: a.target,
		}, a.binding)
		// The rest of the statement is the method's code, and a change there is a change to the method.
		x.Symbols[symbol].EndLine = x.Symbols[symbol].StartLine
	}
}
