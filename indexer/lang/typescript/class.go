package typescript

import (
	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

type member struct {
	class *dynamic.Node
	name  string
}

func (x *extractor) declaresMember(class *dynamic.Node, name string) bool {
	return x.members[member{class, name}]
}

func (x *extractor) noteMember(class *dynamic.Node, name string) {
	if x.members == nil {
		x.members = map[member]bool{}
	}
	x.members[member{class, name}] = true
}

// namedClass reads a class declaration or expression, and returns a binding for it.
func (x *extractor) namedClass(d dynamic.Declaration, n syntax.Node) *dynamic.Node {
	d.Kind, d.Body = graph.KindClass, n.Field("body")
	class := dynamic.Class(0, typeParameterNames(n)...)
	binding := dynamic.Binding(d.Name, 0, nil, class)
	symbol := x.AddSymbol(d, binding, class)
	if n.Has("decorator") || d.Whole.Has("decorator") {
		class.Flags |= dynamic.Open // a framework will make it, and call what it likes
		x.Expose(binding)
	}

	from := x.From
	x.From = symbol
	x.decorators(n)
	x.decorators(exportOf(n))
	x.Enter(dynamic.BlockScope)
	if name := n.Field("name"); n.Kind() == "class" && name.OK() {
		x.local(name, class)
	}
	x.typeParameters(n.Field("type_parameters"))
	x.heritage(class, n.Child("class_heritage"))
	x.classBody(class, d.Body)
	x.Use(dynamic.Completes, class, d.NameAt.Line())
	x.Leave()
	x.From = from
	return binding
}

func (x *extractor) classValue(n syntax.Node) *dynamic.Node {
	d := x.placed(n, n.Field("name"))
	if d.Name == "" {
		d.Name, d.NameAt = "class", n
	}
	binding := x.namedClass(d, n)
	x.Expose(binding)
	return binding.Value()
}

func (x *extractor) decorators(n syntax.Node) {
	for decorator := range n.Children() {
		if decorator.Kind() == "decorator" {
			x.expression(decorator.First(), dynamic.Calls, nil)
		}
	}
}

func (x *extractor) heritage(class *dynamic.Node, n syntax.Node) {
	if extends := n.Child("extends_clause"); extends.OK() {
		base := x.expression(extends.Field("value"), dynamic.Extends, nil)
		class.AddBase(dynamic.Instance(base, x.types(extends.Field("type_arguments"))...))
	}
	for typ := range n.Child("implements_clause").Children() {
		class.AddBase(x.typeReference(typ, dynamic.Implements))
	}
}

func (x *extractor) classBody(class *dynamic.Node, body syntax.Node) {
	for m := range body.Children() {
		x.noteMember(class, propertyName(m.Field("name")))
	}
	outer, decorator := x.frame, body.Absent()
	for m := range body.Children() {
		if m.Kind() == "decorator" {
			if !decorator.OK() {
				decorator = m
			}
			continue
		}
		x.Enter(dynamic.FunctionScope)
		x.frame = &frame{scope: x.Scope, function: &function{}}
		x.enterMember(class, m.Has("static"))
		if binding := x.classMember(class, m); binding != nil {
			x.decorateMember(binding, m, decorator)
			if m.Has("static") {
				binding.Flags |= dynamic.Static
			}
			class.AddMember(binding)
		}
		x.Leave()
		decorator = body.Absent()
	}
	x.frame = outer
}

func (x *extractor) classMember(class *dynamic.Node, m syntax.Node) *dynamic.Node {
	switch m.Kind() {
	case "method_definition", "method_signature", "abstract_method_signature":
		return x.namedFunction(x.placedMember(m, graph.KindMethod), definition{node: m, class: class, static: m.Has("static")})
	case "public_field_definition":
		d, value := x.placedMember(m, graph.KindField), m.Field("value")
		if inner := unwrap(value); isFunction(inner) {
			d.Kind = graph.KindMethod
			return x.namedFunction(d, definition{node: inner, annotation: m.Field("type"), class: class, static: m.Has("static")})
		}
		// The initialiser runs with the class, whether or not anything reads the field.
		typ := x.declared(m.Field("type"), m)
		binding := dynamic.Binding(d.Name, 0, typ, x.initial(value, typ))
		d.Body = value
		x.AddSymbol(d, binding)
		return binding
	case "index_signature":
		x.indexSignature(class, m)
	case "class_static_block":
		x.statement(m.Field("body"))
	default:
		x.statement(m)
	}
	return nil
}

func (x *extractor) placedMember(m syntax.Node, kind graph.Kind) dynamic.Declaration {
	name := m.Field("name")
	d := dynamic.Declaration{Name: x.key(name), Kind: kind, Parent: x.From, Whole: m, Head: m, Body: m.Absent(), NameAt: name}
	if name.Kind() != "private_property_identifier" && m.Child("accessibility_modifier").Text() != "private" {
		d.Flags = graph.Exported
	}
	return d
}

// decorateMember reads a member's own decorators, and those that precede it from first on.
func (x *extractor) decorateMember(binding *dynamic.Node, m, first syntax.Node) {
	from := x.From
	x.From = binding.Symbol()
	x.decorators(m)
	if first.OK() {
		s := &x.Symbols[x.From]
		s.StartLine, s.Flags = first.Line(), s.Flags|graph.Implicit
		s.DocStart, s.DocEnd = first.CommentAbove()
	}
	for n := first; n.Kind() == "decorator"; n = n.Next() {
		x.expression(n.First(), dynamic.Calls, nil)
	}
	x.From = from
	if m.Has("decorator") {
		x.Expose(binding)
	}
}

// parameterProperty is the field that `constructor(private x: T)` declares.
func (x *extractor) parameterProperty(class *dynamic.Node, param syntax.Node, parameter *dynamic.Node) {
	field := dynamic.Binding(parameter.Name, 0, parameter.Type(), nil)
	x.AddSymbol(dynamic.Declaration{
		Name: field.Name, Kind: graph.KindField, Parent: class.Symbol(),
		Whole: param, Head: param, Body: param.Field("value"), NameAt: param.Field("pattern"),
	}, field)
	x.noteMember(class, field.Name)
	class.AddMember(field)
}

// object reads an object literal. Its functions become methods of the symbol around it.
func (x *extractor) object(n syntax.Node, expected *dynamic.Node) *dynamic.Node {
	object, hasMethods := dynamic.Class(dynamic.Object), false
	for property := range n.Children() {
		name, value := property.Field("key"), property.Field("value")
		switch property.Kind() {
		case "shorthand_property_identifier":
			object.AddMember(dynamic.Binding(property.Text(), dynamic.Forward, nil, x.value(property)))
			continue
		case "spread_element":
			object.AddBase(x.value(property.First()))
			continue
		case "method_definition":
			name, value = property.Field("name"), property
		}
		key := x.key(name)
		var memberType *dynamic.Node
		if expected != nil && usesContext(value) {
			memberType = dynamic.Member(expected, key)
		}
		if inner := unwrap(value); isFunction(inner) {
			d := dynamic.Declaration{Name: key, Kind: graph.KindMethod, Parent: x.From, Whole: property, Head: property, NameAt: name}
			object.AddMember(x.namedFunction(d, definition{node: inner, expected: memberType, class: object}))
			x.noteMember(object, key)
			hasMethods = true
		} else if held := x.expression(value, dynamic.Reads, memberType); !isLiteral(value) {
			object.AddMember(dynamic.Binding(key, 0, nil, held))
		}
	}
	if hasMethods {
		if expected != nil {
			object.AddBase(expected)
		}
		x.Use(dynamic.Completes, object, n.Line())
	}
	return object
}

// key returns a property's name, and reads the expression of one that is computed.
func (x *extractor) key(n syntax.Node) string {
	if n.Kind() == "computed_property_name" {
		x.value(n.First())
	}
	return propertyName(n)
}

const maxNameBytes = 200

func propertyName(n syntax.Node) string {
	name := n.Text()
	if n.Kind() == "string" {
		name = stringText(n)
	} else if text := stringText(n.First()); n.Kind() == "computed_property_name" && text != "" {
		name = text
	}
	return name[:min(len(name), maxNameBytes)]
}

// stringText returns the text of a string with no escapes or substitutions, and "" for anything else.
func stringText(n syntax.Node) string {
	if first := n.First(); first.Kind() == "string_fragment" && !first.Next().OK() {
		return first.Text()
	}
	return ""
}
