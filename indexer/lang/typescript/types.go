package typescript

import (
	"strconv"

	"mars/indexer/graph"
	"mars/indexer/lang/bind"
	"mars/indexer/lang/syntax"
)

// typeOf returns the values that a type admits; nil for any, or for no annotation. It takes unions,
// intersections and both arms of a conditional alike, as "one of these".
func (x *extractor) typeOf(n syntax.Node) *bind.Node {
	switch n.Kind() {
	case "":
		return nil
	case "type_annotation", "opting_type_annotation", "adding_type_annotation", "omitting_type_annotation",
		"parenthesized_type", "readonly_type", "optional_type", "flow_maybe_type", "type_predicate_annotation", "constraint", "default_type":
		return x.typeOf(n.First())
	case "predefined_type", "literal_type":
		return primitive(n.Text())
	case "type_identifier", "nested_type_identifier", "generic_type", "member_expression":
		return x.typeReference(n, bind.Mentions)
	case "this_type":
		return x.frame.this
	case "union_type", "intersection_type":
		return bind.Union(x.types(n)...)
	case "array_type":
		return array(x.typeOf(n.First()))
	case "tuple_type":
		return bind.Tuple(x.types(n)...)
	case "required_parameter", "optional_parameter": // a labelled element of a tuple
		return x.typeOf(n.Field("type"))
	case "rest_type":
		return bind.Item(x.typeOf(n.First()), -1)
	case "function_type", "constructor_type":
		return x.signature(n)
	case "object_type":
		return x.typeMembers(bind.Class(bind.Object|bind.Interface), n)
	case "type_query":
		return x.Use(bind.Mentions, x.dotted(n.First()), n.Line())
	case "lookup_type":
		return x.lookupType(n)
	case "conditional_type":
		x.Enter(bind.BlockScope)
		defer x.Leave()
		x.typeOf(n.Field("left"))
		x.typeOf(n.Field("right"))
		return bind.Union(x.typeOf(n.Field("consequence")), x.typeOf(n.Field("alternative")))
	case "type_predicate":
		proof := bind.Class(bind.Object)
		proof.AddMember(bind.Binding(guardMember, 0, x.typeOf(n.Field("type")), nil))
		return proof
	case "infer_type":
		x.local(n.First(), bind.Variable(n.First().Text(), x.typeOf(n.First().Next())))
		return nil
	}
	x.types(n)
	return bind.Opaque()
}

func primitive(name string) *bind.Node {
	switch name {
	case "any", "unknown", "object":
		return nil
	case "void", "never", "null", "undefined":
		return bind.Nothing()
	}
	return bind.Opaque()
}

func (x *extractor) types(list syntax.Node) []*bind.Node {
	var types []*bind.Node
	for n := range list.Children() {
		types = append(types, x.typeOf(n))
	}
	return types
}

func (x *extractor) typeReference(n syntax.Node, use bind.UseKind) *bind.Node {
	if n.Kind() != "generic_type" {
		return bind.Instance(x.Use(use, x.dotted(n), n.Line()))
	}
	name, arguments := n.Field("name"), x.types(n.Field("type_arguments"))
	if len(arguments) == 1 {
		switch name.Text() {
		case "ReturnType":
			return bind.Call(arguments[0], -1)
		case "InstanceType":
			return bind.Instance(arguments[0])
		case "Awaited":
			return bind.Await(arguments[0])
		case "Parameters":
			return bind.Tuple(bind.ParamOf(arguments[0], 0), bind.ParamOf(arguments[0], 1), bind.ParamOf(arguments[0], 2))
		}
	}
	return bind.Instance(x.Use(use, x.dotted(name), name.Line()), arguments...)
}

func (x *extractor) lookupType(n syntax.Node) *bind.Node {
	object, key := x.typeOf(n.First()), n.First().Next()
	if name := stringText(key.First()); name != "" {
		return bind.Member(object, name)
	}
	x.typeOf(key)
	position, err := strconv.Atoi(key.Text())
	if err != nil || position < 0 || position >= maxElements {
		position = -1
	}
	return bind.Index(object, position)
}

// signature reads a function type, in which this means what it does around it.
func (x *extractor) signature(n syntax.Node) *bind.Node {
	node := bind.Function(typeParameterNames(n)...)
	x.functionBody(node, "", definition{node: n, class: x.frame.class})
	return node
}

func typeParameterNames(declaration syntax.Node) []string {
	var names []string
	for param := range declaration.Field("type_parameters").Children() {
		names = append(names, param.Field("name").Text())
	}
	return names
}

func (x *extractor) typeParameters(list syntax.Node) {
	for param := range list.Children() {
		name := param.Field("name")
		constraint := x.typeOf(param.Field("constraint"))
		if fallback := x.typeOf(param.Field("value")); constraint == nil {
			constraint = fallback
		}
		x.local(name, bind.Variable(name.Text(), constraint))
	}
}

func (x *extractor) typeAlias(n syntax.Node) {
	d, value := x.placed(n, n.Field("name")), n.Field("value")
	if d.Kind = graph.KindType; value.Line() != value.EndLine() {
		d.Body = value
	}
	binding, from := bind.Binding(d.Name, 0, nil, nil), x.From
	x.From = x.AddSymbol(d, binding)
	x.Enter(bind.BlockScope)
	x.typeParameters(n.Field("type_parameters"))
	binding.SetValue(bind.Alias(x.typeOf(value), typeParameterNames(n)...))
	x.Leave()
	x.From = from
	x.declare(n, binding, bind.Span{})
}

func (x *extractor) interfaceDeclaration(n syntax.Node) {
	d := x.placed(n, n.Field("name"))
	d.Kind = graph.KindInterface
	class := bind.Class(bind.Interface, typeParameterNames(n)...)
	binding, outer, from := bind.Binding(d.Name, 0, nil, class), x.frame, x.From
	x.From = x.AddSymbol(d, binding, class)
	x.Enter(bind.BlockScope)
	x.frame = &frame{scope: x.Scope}
	x.enterMember(class, false)
	x.typeParameters(n.Field("type_parameters"))
	for base := range n.Child("extends_type_clause").Children() {
		class.AddBase(x.typeReference(base, bind.Extends))
	}
	x.typeMembers(class, d.Body)
	x.Use(bind.Completes, class, d.NameAt.Line())
	x.Leave()
	x.frame, x.From = outer, from
	x.declare(n, binding, bind.Span{})
}

// typeMembers reads the body of an interface or an object type. Members get symbols only if the
// type has a name.
func (x *extractor) typeMembers(class *bind.Node, body syntax.Node) *bind.Node {
	holder := body.Parent()
	for holder.Kind() == "intersection_type" {
		holder = holder.Parent()
	}
	named := holder.Kind() == "interface_declaration" || holder.Kind() == "type_alias_declaration"
	for m := range body.Children() {
		switch name := propertyName(m.Field("name")); {
		case m.Kind() == "call_signature", m.Kind() == "construct_signature":
			class.AddMember(bind.Binding(callMember, 0, nil, x.signature(m)))
		case m.Kind() == "index_signature":
			x.indexSignature(class, m)
		case m.Kind() == "method_signature" && named:
			class.AddMember(x.namedFunction(x.placedMember(m, graph.KindMethod), definition{node: m, class: x.frame.class}))
		case m.Kind() == "method_signature":
			class.AddMember(bind.Binding(name, 0, nil, x.signature(m)))
		case m.Kind() == "property_signature":
			binding := bind.Binding(name, 0, x.typeOf(m.Field("type")), nil)
			if named {
				x.AddSymbol(x.placedMember(m, graph.KindField), binding)
			}
			class.AddMember(binding)
		}
	}
	return class
}

func (x *extractor) indexSignature(class *bind.Node, n syntax.Node) {
	x.Enter(bind.BlockScope)
	if clause := n.Child("mapped_type_clause"); clause.OK() {
		x.typeOf(clause.Field("type"))
		x.local(clause.Field("name"), bind.Opaque())
	}
	typ := x.typeOf(n.Field("type"))
	x.Leave()
	class.AddMember(bind.Binding(bind.AnyMember, 0, typ, nil))
	class.AddMember(bind.Binding(bind.IndexMember, 0, typ, nil))
}
