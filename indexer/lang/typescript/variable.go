package typescript

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

func (x *extractor) variable(declaration, n syntax.Node) {
	name, value := n.Field("name"), n.Field("value")
	span := x.after(n)
	if isConst(declaration) {
		span = dynamic.Span{}
	}
	d := x.placed(declaration, name)
	if declaration.First() != n || n.Next().OK() {
		d.Whole, d.Head = n, n
	}
	if name.Kind() != "identifier" {
		x.destructure(declaration, n, d, span)
		return
	}
	var binding *dynamic.Node
	switch {
	case isImport(value):
		binding = dynamic.Binding(d.Name, dynamic.Forward, nil, x.receiver(value))
	case isDefinition(value), x.atTop():
		d.Kind = variableKind(declaration)
		binding = x.named(d, n.Field("type"), value)
	default:
		typ := x.declared(n.Field("type"), n)
		binding = dynamic.Binding(d.Name, 0, typ, x.initial(value, typ))
	}
	x.declare(declaration, binding, span)
}

func isConst(declaration syntax.Node) bool { return strings.HasPrefix(declaration.Text(), "const") }

func variableKind(declaration syntax.Node) graph.Kind {
	if isConst(declaration) {
		return graph.KindConstant
	}
	return graph.KindVariable
}

// initial is the value that a variable or a field starts with.
func (x *extractor) initial(value syntax.Node, typ *dynamic.Node) *dynamic.Node {
	if !value.OK() {
		return dynamic.Nothing()
	}
	return x.expression(value, dynamic.Reads, typ)
}

// named gives a symbol to a name for a value. If that is a function or a class, so is the symbol.
func (x *extractor) named(d dynamic.Declaration, annotation, value syntax.Node) *dynamic.Node {
	inner := unwrap(value)
	switch {
	case inner.Kind() == "class":
		return x.namedClass(d, inner)
	case isFunction(inner):
		d.Kind = graph.KindFunction
		return x.namedFunction(d, definition{node: inner, annotation: annotation})
	}
	if d.Body = value; value.Line() == value.EndLine() {
		d.Body = value.Absent()
	}
	symbol, from := dynamic.Binding(d.Name, 0, nil, nil), x.From
	x.From = x.AddSymbol(d, symbol)
	typ := x.declared(annotation, d.Whole)
	binding := dynamic.Binding(d.Name, 0, typ, x.initial(value, typ))
	binding.ShareSymbol(symbol)
	x.From = from
	return binding
}

func (x *extractor) destructure(declaration, n syntax.Node, d dynamic.Declaration, span dynamic.Span) {
	imported, value := isImport(n.Field("value")), x.receiver(n.Field("value"))
	if typ := x.typeOf(n.Field("type")); typ != nil {
		value = dynamic.Prefer(typ, value)
	}
	use := dynamic.Reads
	if imported {
		use = dynamic.Mentions
	}
	x.patternOf(n.Field("name"), value, use, func(name syntax.Node, value *dynamic.Node) {
		binding := dynamic.Binding(name.Text(), 0, nil, value)
		if imported {
			binding.Flags = dynamic.Forward
		} else if x.atTop() {
			d.Name, d.NameAt, d.Kind, d.Body = name.Text(), name, variableKind(declaration), n.Field("value")
			x.ownUses(x.AddSymbol(d, binding), value, name.Line())
		}
		x.declare(declaration, binding, span)
	})
}

// ownUses lets a top-level name that was destructured lead to what it holds.
func (x *extractor) ownUses(symbol int32, value *dynamic.Node, line int) {
	from := x.From
	x.From = symbol
	x.Use(dynamic.Exposes, value, line)
	x.From = from
}

// pattern calls found with each name that a pattern binds, and the part of value that it takes.
func (x *extractor) pattern(n syntax.Node, value *dynamic.Node, found func(name syntax.Node, value *dynamic.Node)) {
	x.patternOf(n, value, dynamic.Reads, found)
}

func (x *extractor) patternOf(n syntax.Node, value *dynamic.Node, use dynamic.UseKind, found func(syntax.Node, *dynamic.Node)) {
	switch n.Kind() {
	case "identifier":
		found(n, value)
	case "shorthand_property_identifier_pattern":
		found(n, x.Use(use, dynamic.Member(value, n.Text()), n.Line()))
	case "object_pattern":
		for property := range n.Children() {
			x.patternOf(property, value, use, found)
		}
	case "pair_pattern":
		x.patternOf(n.Field("value"), x.Use(use, dynamic.Member(value, x.key(n.Field("key"))), n.Line()), use, found)
	case "array_pattern":
		position := 0
		for element := range n.Children() {
			if element.Kind() == "rest_pattern" {
				x.patternOf(element, value, use, found)
			} else if position += element.CommasBefore(); position < maxElements {
				x.patternOf(element, dynamic.Item(value, position), use, found)
			} else {
				x.patternOf(element, dynamic.Item(value, -1), use, found)
			}
		}
	case "rest_pattern":
		x.patternOf(n.First(), value, use, found)
	case "assignment_pattern", "object_assignment_pattern":
		left, fallback := n.Field("left"), x.value(n.Field("right"))
		if left.Kind() == "object_pattern" || left.Kind() == "array_pattern" {
			x.patternOf(left, value, use, found)
			return
		}
		x.patternOf(left, value, use, func(name syntax.Node, value *dynamic.Node) { found(name, dynamic.Union(value, fallback)) })
	case "":
	default:
		x.expression(n, dynamic.Writes, nil)
	}
}
