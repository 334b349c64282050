package typescript

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/bind"
	"mars/indexer/lang/syntax"
)

func (x *extractor) variable(declaration, n syntax.Node) {
	name, value := n.Field("name"), n.Field("value")
	span := x.after(n)
	if isConst(declaration) {
		span = bind.Span{}
	}
	d := x.placed(declaration, name)
	if declaration.First() != n || n.Next().OK() {
		d.Whole, d.Head = n, n
	}
	if name.Kind() != "identifier" {
		x.destructure(declaration, n, d, span)
		return
	}
	var binding *bind.Node
	switch {
	case isImport(value):
		binding = bind.Binding(d.Name, bind.Forward, nil, x.receiver(value))
	case isDefinition(value), x.atTop():
		d.Kind = variableKind(declaration)
		binding = x.named(d, n.Field("type"), value)
	default:
		typ := x.declared(n.Field("type"), n)
		binding = bind.Binding(d.Name, 0, typ, x.initial(value, typ))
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
func (x *extractor) initial(value syntax.Node, typ *bind.Node) *bind.Node {
	if !value.OK() {
		return bind.Nothing()
	}
	return x.expression(value, bind.Reads, typ)
}

// named gives a symbol to a name for a value. If that is a function or a class, so is the symbol.
func (x *extractor) named(d bind.Declaration, annotation, value syntax.Node) *bind.Node {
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
	symbol, from := bind.Binding(d.Name, 0, nil, nil), x.From
	x.From = x.AddSymbol(d, symbol)
	typ := x.declared(annotation, d.Whole)
	binding := bind.Binding(d.Name, 0, typ, x.initial(value, typ))
	binding.ShareSymbol(symbol)
	x.From = from
	return binding
}

func (x *extractor) destructure(declaration, n syntax.Node, d bind.Declaration, span bind.Span) {
	imported, value := isImport(n.Field("value")), x.receiver(n.Field("value"))
	if typ := x.typeOf(n.Field("type")); typ != nil {
		value = bind.Prefer(typ, value)
	}
	use := bind.Reads
	if imported {
		use = bind.Mentions
	}
	x.patternOf(n.Field("name"), value, use, func(name syntax.Node, value *bind.Node) {
		binding := bind.Binding(name.Text(), 0, nil, value)
		if imported {
			binding.Flags = bind.Forward
		} else if x.atTop() {
			d.Name, d.NameAt, d.Kind, d.Body = name.Text(), name, variableKind(declaration), n.Field("value")
			x.ownUses(x.AddSymbol(d, binding), value, name.Line())
		}
		x.declare(declaration, binding, span)
	})
}

// ownUses lets a top-level name that was destructured lead to what it holds.
func (x *extractor) ownUses(symbol int32, value *bind.Node, line int) {
	from := x.From
	x.From = symbol
	x.Use(bind.Exposes, value, line)
	x.From = from
}

// pattern calls found with each name that a pattern binds, and the part of value that it takes.
func (x *extractor) pattern(n syntax.Node, value *bind.Node, found func(name syntax.Node, value *bind.Node)) {
	x.patternOf(n, value, bind.Reads, found)
}

func (x *extractor) patternOf(n syntax.Node, value *bind.Node, use bind.UseKind, found func(syntax.Node, *bind.Node)) {
	switch n.Kind() {
	case "identifier":
		found(n, value)
	case "shorthand_property_identifier_pattern":
		found(n, x.Use(use, bind.Member(value, n.Text()), n.Line()))
	case "object_pattern":
		for property := range n.Children() {
			x.patternOf(property, value, use, found)
		}
	case "pair_pattern":
		x.patternOf(n.Field("value"), x.Use(use, bind.Member(value, x.key(n.Field("key"))), n.Line()), use, found)
	case "array_pattern":
		position := 0
		for element := range n.Children() {
			if element.Kind() == "rest_pattern" {
				x.patternOf(element, value, use, found)
			} else if position += element.CommasBefore(); position < maxElements {
				x.patternOf(element, bind.Item(value, position), use, found)
			} else {
				x.patternOf(element, bind.Item(value, -1), use, found)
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
		x.patternOf(left, value, use, func(name syntax.Node, value *bind.Node) { found(name, bind.Union(value, fallback)) })
	case "":
	default:
		x.expression(n, bind.Writes, nil)
	}
}

// assign gives new values to the names in a pattern.
func (x *extractor) assign(target syntax.Node, value *bind.Node, span bind.Span) {
	x.pattern(target, value, func(name syntax.Node, value *bind.Node) {
		x.Use(bind.Writes, x.Name(name), name.Line())
		x.Assign(bind.Binding(name.Text(), bind.Private, nil, value), span)
	})
}

func (x *extractor) assignment(n syntax.Node) *bind.Node {
	left, right := n.Field("left"), n.Field("right")
	if value, ok := x.commonJSExport(n, left, right); ok {
		return value
	}
	if left.Kind() == "member_expression" {
		return x.assignMember(n, left, right)
	}
	var expected *bind.Node
	if left.Kind() == "identifier" && usesContext(right) {
		expected = x.declaredType(left)
	}
	value := x.expression(right, bind.Reads, expected)
	span := x.after(n)
	if n.Kind() != "assignment_expression" || n.Parent().Kind() != "expression_statement" {
		span.To = span.From // it may not happen
	}
	if operator := n.Field("operator").Kind(); operator == "" || operator == "||=" || operator == "??=" || operator == "&&=" {
		x.assign(left, value, span)
	} else {
		x.value(left)
	}
	return value
}

func (x *extractor) declaredType(name syntax.Node) *bind.Node {
	if holder := x.Scope.Holder(name.Text()); holder != nil {
		return holder.Own(name.Text()).Type()
	}
	return nil
}

// assignMember also adds the member to its object, if that is this or is declared in this file.
func (x *extractor) assignMember(n, left, right syntax.Node) *bind.Node {
	object, name := left.Field("object"), left.Field("property")
	target := x.expression(left, bind.Writes, nil)
	if n.Kind() != "assignment_expression" {
		x.Use(bind.Selects, target, name.Line())
	}
	owner, class, flags := x.ownerOf(object)
	if name.Text() == "prototype" && class != nil {
		value := x.value(right)
		class.AddBase(value)
		return value
	}
	d := bind.Declaration{Name: name.Text(), Kind: graph.KindMethod, Parent: owner.Symbol(), Whole: n, Head: n, NameAt: name}
	inner, declared := unwrap(right), x.declaresMember(class, d.Name)
	if !isFunction(inner) || declared || class == nil && x.frame.function != nil {
		value := x.expression(right, bind.Reads, target)
		if class != nil {
			binding := bind.Binding(d.Name, flags, x.declared(n.Absent(), n), value)
			if object.Kind() == "this" && !declared {
				x.addAttribute(d, binding, class)
			}
			class.AddMember(binding)
		}
		return value
	}
	if d.Parent == 0 {
		d.Parent = x.From
	}
	method := definition{node: inner, expected: target}
	if class != nil {
		method.class, method.static, method.expected = class, flags != 0, nil
	}
	binding := x.namedFunction(d, method)
	if class == nil || class.Flags&bind.Object != 0 || object.Kind() == "this" {
		x.Expose(binding)
	}
	if class != nil {
		binding.Flags |= flags
		class.AddMember(binding)
		x.noteMember(class, d.Name)
	}
	return binding.Value()
}

// addAttribute gives a symbol to a member that is only ever assigned through this.
func (x *extractor) addAttribute(d bind.Declaration, binding, class *bind.Node) {
	if d.Parent == 0 {
		return
	}
	d.Kind, d.Body = graph.KindField, d.Whole.Field("right")
	symbol := x.AddSymbol(d, binding)
	// The rest of the statement is the method's code, and a change there is a change to the method.
	x.Symbols[symbol].EndLine = x.Symbols[symbol].StartLine
	x.noteMember(class, d.Name)
}

// ownerOf returns the declaration that an expression certainly is, and the class of its members.
func (x *extractor) ownerOf(object syntax.Node) (owner, class *bind.Node, flags bind.Flags) {
	if object.Kind() == "this" {
		return x.frame.class, x.frame.class, 0
	}
	flags = bind.Static
	prototype := object.Field("property").Text() == "prototype"
	if prototype {
		object, flags = object.Field("object"), 0
	}
	holder := x.Scope.Holder(object.Text())
	if object.Kind() != "identifier" || holder == nil {
		return nil, nil, 0
	}
	owner = holder.Own(object.Text())
	class = owner.Value().Members()
	if prototype && class != nil && class != owner.Value() && !x.declaresMember(class, "prototype") {
		x.noteMember(class, "prototype")
		class.ShareSymbol(owner)
		x.prototypes = append(x.prototypes, class)
	}
	return owner, class, flags
}
