package typescript

import (
	"mars/indexer/graph"
	"mars/indexer/lang/bind"
	"mars/indexer/lang/syntax"
)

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
	owner, class, flags := x.ownerOf(object)
	d := bind.Declaration{Name: name.Text(), Kind: graph.KindMethod, Parent: owner.Symbol(), Whole: n, Head: n, NameAt: name}
	declared := x.declaresMember(class, d.Name)
	if inner := unwrap(right); isFunction(inner) && !declared && (class != nil || x.frame.function == nil) {
		return x.assignMethod(d, left, definition{node: inner, class: class, static: flags != 0})
	}
	target := x.expression(left, bind.Writes, nil)
	if n.Kind() != "assignment_expression" {
		x.Use(bind.Selects, target, name.Line())
	}
	value := x.expression(right, bind.Reads, target)
	switch {
	case class == nil:
	case d.Name == "prototype":
		class.AddBase(value)
	default:
		binding := bind.Binding(d.Name, flags, x.declared(n.Absent(), n), value)
		if object.Kind() == "this" && !declared {
			x.addAttribute(d, binding, class)
		}
		class.AddMember(binding)
	}
	return value
}

// assignMethod reads `object.name = function`, which is how it is defined.
func (x *extractor) assignMethod(d bind.Declaration, left syntax.Node, method definition) *bind.Node {
	from, class := x.From, method.class
	if class == nil {
		method.expected = x.expression(left, bind.Writes, nil)
	}
	if d.Parent == 0 {
		d.Parent = from
	}
	binding := x.namedFunction(d, method)
	if class == nil || class.Flags&bind.Object != 0 || method.static || left.First().Kind() == "this" {
		x.From = d.Parent // whoever holds the object may call it
		x.Expose(binding)
		x.From = from
	}
	if class != nil {
		if method.static {
			binding.Flags |= bind.Static
		}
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
