package typescript

import (
	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

// assign gives new values to the names in a pattern.
func (x *extractor) assign(target syntax.Node, value *dynamic.Node, span dynamic.Span) {
	x.pattern(target, value, func(name syntax.Node, value *dynamic.Node) {
		x.Use(dynamic.Writes, x.Name(name), name.Line())
		x.Assign(dynamic.Binding(name.Text(), dynamic.Private, nil, value), span)
	})
}

func (x *extractor) assignment(n syntax.Node) *dynamic.Node {
	left, right := n.Field("left"), n.Field("right")
	if value, ok := x.commonJSExport(n, left, right); ok {
		return value
	}
	if left.Kind() == "member_expression" {
		return x.assignMember(n, left, right)
	}
	var expected *dynamic.Node
	if left.Kind() == "identifier" && usesContext(right) {
		expected = x.declaredType(left)
	}
	value := x.expression(right, dynamic.Reads, expected)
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

func (x *extractor) declaredType(name syntax.Node) *dynamic.Node {
	if holder := x.Scope.Holder(name.Text()); holder != nil {
		return holder.Own(name.Text()).Type()
	}
	return nil
}

// assignMember also adds the member to its object, if that is this or is declared in this file.
func (x *extractor) assignMember(n, left, right syntax.Node) *dynamic.Node {
	object, name := left.Field("object"), left.Field("property")
	owner, class, flags := x.ownerOf(object)
	d := dynamic.Declaration{Name: name.Text(), Kind: graph.KindMethod, Parent: owner.Symbol(), Whole: n, Head: n, NameAt: name}
	declared := x.declaresMember(class, d.Name)
	if inner := unwrap(right); isFunction(inner) && !declared && (class != nil || x.frame.function == nil) {
		return x.assignMethod(d, left, definition{node: inner, class: class, static: flags != 0})
	}
	target := x.expression(left, dynamic.Writes, nil)
	if n.Kind() != "assignment_expression" {
		x.Use(dynamic.Selects, target, name.Line())
	}
	value := x.expression(right, dynamic.Reads, target)
	switch {
	case class == nil:
	case d.Name == "prototype":
		class.AddBase(value)
	default:
		binding := dynamic.Binding(d.Name, flags, x.declared(n.Absent(), n), value)
		if object.Kind() == "this" && !declared {
			x.addAttribute(d, binding, class)
		}
		class.AddMember(binding)
	}
	return value
}

// assignMethod reads `object.name = function`, which is how it is defined.
func (x *extractor) assignMethod(d dynamic.Declaration, left syntax.Node, method definition) *dynamic.Node {
	from, class := x.From, method.class
	if class == nil {
		method.expected = x.expression(left, dynamic.Writes, nil)
	}
	if d.Parent == 0 {
		d.Parent = from
	}
	binding := x.namedFunction(d, method)
	if class == nil || class.Flags&dynamic.Object != 0 || method.static || left.First().Kind() == "this" {
		x.From = d.Parent // whoever holds the object may call it
		x.Expose(binding)
		x.From = from
	}
	if class != nil {
		if method.static {
			binding.Flags |= dynamic.Static
		}
		class.AddMember(binding)
		x.noteMember(class, d.Name)
	}
	return binding.Value()
}

// addAttribute gives a symbol to a member that is only ever assigned through this.
func (x *extractor) addAttribute(d dynamic.Declaration, binding, class *dynamic.Node) {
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
func (x *extractor) ownerOf(object syntax.Node) (owner, class *dynamic.Node, flags dynamic.Flags) {
	if object.Kind() == "this" {
		return x.frame.class, x.frame.class, 0
	}
	flags = dynamic.Static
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
