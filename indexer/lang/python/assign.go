package python

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

func (x *extractor) assignment(n syntax.Node) *dynamic.Node {
	left, right, annotation := n.Field("left"), n.Field("right"), n.Field("type")
	if left.Kind() != "identifier" {
		typ := x.annotation(annotation)
		value := x.assignedValue(right, typ)
		if left.Kind() == "attribute" {
			x.assignAttribute(left, typ, value)
		} else {
			x.assign(left, value, x.after(n))
		}
		return value
	}

	outer := x.From
	symbol := dynamic.Binding(left.Text(), 0, nil, nil)
	if x.addVariable(symbol, left, n) && !x.inClassBody() {
		x.From = symbol.Symbol()
	}
	typ := x.reflectedAnnotation(annotation, x.inClassBody() && x.frame.class.model)
	value := x.assignedValue(right, typ)
	switch {
	case x.frame.function == nil && (finalName(annotation.First()) == "TypeAlias" || looksLikeAlias(left.Text(), right)):
		typ, value = nil, dynamic.Union(value, dynamic.Alias(x.silentAnnotation(right)))
	case x.inClassBody() && x.frame.class.enum && typ == nil:
		value = dynamic.Instance(x.frame.class.node)
	case x.inClassBody() && right.Kind() == "call": // it may be a descriptor
		value = dynamic.Prefer(dynamic.Call(dynamic.Member(value, "__get__"), -1), value)
	}
	x.From = outer
	binding := dynamic.Binding(left.Text(), 0, typ, value)
	binding.ShareSymbol(symbol)
	if x.frame.scope == x.Top {
		x.noteSetting(binding, right)
	}
	x.declare(binding, x.after(n))
	return value
}

func (x *extractor) assignedValue(right syntax.Node, expected *dynamic.Node) *dynamic.Node {
	if !right.OK() && expected != nil {
		return nil
	}
	return x.expecting(right, expected)
}

// looksLikeAlias reports whether an assignment reads as `Name = Some[Type]` or `Name = A | B`.
func looksLikeAlias(name string, value syntax.Node) bool {
	name = strings.TrimLeft(name, "_")
	isType := value.Kind() == "subscript" || value.Kind() == "binary_operator" && value.Has("|")
	return isType && name != "" && name[0] >= 'A' && name[0] <= 'Z'
}

// addVariable gives a symbol to the first assignment of a name in a module or a class body.
func (x *extractor) addVariable(binding *dynamic.Node, name, whole syntax.Node) bool {
	if x.frame.function != nil || x.frame.scope.Declares(binding.Name) {
		return false
	}
	d := dynamic.Declaration{
		Name: binding.Name, Kind: graph.KindVariable, Flags: x.visibility(binding.Name),
		Whole: whole, Head: whole, Body: longValue(whole), NameAt: name,
	}
	if x.inClassBody() {
		d.Kind, d.Parent = graph.KindField, x.frame.class.node.Symbol()
	} else if binding.Name == strings.ToUpper(binding.Name) {
		d.Kind = graph.KindConstant
	}
	x.AddSymbol(d, binding)
	return true
}

// longValue returns an assignment's value if it is too long for a signature.
func longValue(assignment syntax.Node) syntax.Node {
	if value := assignment.Field("right"); value.Line() != value.EndLine() {
		return value
	}
	return assignment.Absent()
}

// assign binds the names in a target: of an assignment, a loop, a with or an except.
func (x *extractor) assign(target syntax.Node, value *dynamic.Node, span dynamic.Span) {
	switch target.Kind() {
	case "identifier":
		binding := dynamic.Binding(target.Text(), 0, nil, value)
		if span == (dynamic.Span{}) { // in a comprehension
			x.Scope.Declare(binding, span)
			return
		}
		if whole := target.Parent().Parent(); whole.Kind() == "assignment" {
			x.addVariable(binding, target, whole)
		}
		x.declare(binding, span)
	case "attribute":
		x.assignAttribute(target, nil, value)
	case "pattern_list", "tuple_pattern", "list_pattern", "tuple", "list":
		position := 0
		for element := range target.Children() {
			if strings.HasPrefix(element.Kind(), "list_splat") {
				x.assign(element.First(), value, span)
				position = -1
				continue
			}
			x.assign(element, dynamic.Item(value, position), span)
			if position >= 0 {
				position++
			}
		}
	case "parenthesized_expression":
		x.assign(target.First(), value, span)
	default:
		x.value(target)
	}
}

// assignAttribute also adds a member to the class when the object is the method's receiver.
func (x *extractor) assignAttribute(target syntax.Node, typ, value *dynamic.Node) {
	object, name := target.Field("object"), target.Field("attribute")
	x.Use(dynamic.Writes, dynamic.Member(x.receiver(object), name.Text()), name.Line())
	class := x.frame.class
	if x.frame.function == nil || class == nil || object.Text() != x.frame.function.self {
		return
	}
	binding := dynamic.Binding(name.Text(), 0, typ, value)
	class.node.AddMember(binding)
	class.attributes = append(class.attributes, attribute{binding, target})
	if class.inherits {
		x.Use(dynamic.Exposes, dynamic.Member(dynamic.Super(class.node), name.Text()), name.Line()) // it may be a property
	}
}
