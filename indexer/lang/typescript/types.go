package typescript

import (
	"strconv"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

// typeOf returns the values that a type admits; nil for any, or for no annotation. It takes unions,
// intersections and both arms of a conditional alike, as "one of these".
func (x *extractor) typeOf(n syntax.Node) *dynamic.Node {
	switch n.Kind() {
	case "":
		return nil
	case "type_annotation", "opting_type_annotation", "adding_type_annotation", "omitting_type_annotation",
		"parenthesized_type", "readonly_type", "optional_type", "flow_maybe_type", "type_predicate_annotation", "constraint", "default_type":
		return x.typeOf(n.First())
	case "predefined_type", "literal_type":
		return primitive(n.Text())
	case "type_identifier", "nested_type_identifier", "generic_type", "member_expression":
		return x.typeReference(n, dynamic.Mentions)
	case "this_type":
		return x.frame.this
	case "union_type", "intersection_type":
		return dynamic.Union(x.types(n)...)
	case "array_type":
		return array(x.typeOf(n.First()))
	case "tuple_type":
		return dynamic.Tuple(x.types(n)...)
	case "required_parameter", "optional_parameter": // a labelled element of a tuple
		return x.typeOf(n.Field("type"))
	case "rest_type":
		return dynamic.Item(x.typeOf(n.First()), -1)
	case "function_type", "constructor_type":
		return x.signature(n)
	case "object_type":
		return x.typeMembers(dynamic.Class(dynamic.Object|dynamic.Interface), n)
	case "type_query":
		return x.Use(dynamic.Mentions, x.dotted(n.First()), n.Line())
	case "lookup_type":
		return x.lookupType(n)
	case "conditional_type":
		x.Enter(dynamic.BlockScope)
		defer x.Leave()
		x.typeOf(n.Field("left"))
		x.typeOf(n.Field("right"))
		return dynamic.Union(x.typeOf(n.Field("consequence")), x.typeOf(n.Field("alternative")))
	case "type_predicate":
		proof := dynamic.Class(dynamic.Object)
		proof.AddMember(dynamic.Binding(guardMember, 0, x.typeOf(n.Field("type")), nil))
		return proof
	case "infer_type":
		x.local(n.First(), dynamic.Variable(n.First().Text(), x.typeOf(n.First().Next())))
		return nil
	}
	x.types(n)
	return dynamic.Opaque()
}

func primitive(name string) *dynamic.Node {
	switch name {
	case "any", "unknown", "object":
		return nil
	case "void", "never", "null", "undefined":
		return dynamic.Nothing()
	}
	return dynamic.Opaque()
}

func (x *extractor) types(list syntax.Node) []*dynamic.Node {
	var types []*dynamic.Node
	for n := range list.Children() {
		types = append(types, x.typeOf(n))
	}
	return types
}

func (x *extractor) typeReference(n syntax.Node, use dynamic.UseKind) *dynamic.Node {
	if n.Kind() != "generic_type" {
		return dynamic.Instance(x.Use(use, x.dotted(n), n.Line()))
	}
	name, arguments := n.Field("name"), x.types(n.Field("type_arguments"))
	if len(arguments) == 1 {
		switch name.Text() {
		case "ReturnType":
			return dynamic.Call(arguments[0], -1)
		case "InstanceType":
			return dynamic.Instance(arguments[0])
		case "Awaited":
			return dynamic.Await(arguments[0])
		case "Parameters":
			return dynamic.Tuple(dynamic.ParamOf(arguments[0], 0), dynamic.ParamOf(arguments[0], 1), dynamic.ParamOf(arguments[0], 2))
		}
	}
	return dynamic.Instance(x.Use(use, x.dotted(name), name.Line()), arguments...)
}

func (x *extractor) lookupType(n syntax.Node) *dynamic.Node {
	object, key := x.typeOf(n.First()), n.First().Next()
	if name := stringText(key.First()); name != "" {
		return dynamic.Member(object, name)
	}
	x.typeOf(key)
	position, err := strconv.Atoi(key.Text())
	if err != nil || position < 0 || position >= maxElements {
		position = -1
	}
	return dynamic.Index(object, position)
}

// signature reads a function type, in which this means what it does around it.
func (x *extractor) signature(n syntax.Node) *dynamic.Node {
	node := dynamic.Function(typeParameterNames(n)...)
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
		x.local(name, dynamic.Variable(name.Text(), constraint))
	}
}

func (x *extractor) typeAlias(n syntax.Node) {
	d, value := x.placed(n, n.Field("name")), n.Field("value")
	if d.Kind = graph.KindType; value.Line() != value.EndLine() {
		d.Body = value
	}
	binding, from := dynamic.Binding(d.Name, 0, nil, nil), x.From
	x.From = x.AddSymbol(d, binding)
	x.Enter(dynamic.BlockScope)
	x.typeParameters(n.Field("type_parameters"))
	binding.SetValue(dynamic.Alias(x.typeOf(value), typeParameterNames(n)...))
	x.Leave()
	x.From = from
	x.declare(n, binding, dynamic.Span{})
}

func (x *extractor) interfaceDeclaration(n syntax.Node) {
	d := x.placed(n, n.Field("name"))
	d.Kind = graph.KindInterface
	class := dynamic.Class(dynamic.Interface, typeParameterNames(n)...)
	binding, outer, from := dynamic.Binding(d.Name, 0, nil, class), x.frame, x.From
	x.From = x.AddSymbol(d, binding, class)
	x.Enter(dynamic.BlockScope)
	x.frame = &frame{scope: x.Scope}
	x.enterMember(class, false)
	x.typeParameters(n.Field("type_parameters"))
	for base := range n.Child("extends_type_clause").Children() {
		class.AddBase(x.typeReference(base, dynamic.Extends))
	}
	x.typeMembers(class, d.Body)
	x.Use(dynamic.Completes, class, d.NameAt.Line())
	x.Leave()
	x.frame, x.From = outer, from
	x.declare(n, binding, dynamic.Span{})
}

// typeMembers reads the body of an interface or an object type. Members get symbols only if the
// type has a name.
func (x *extractor) typeMembers(class *dynamic.Node, body syntax.Node) *dynamic.Node {
	holder := body.Parent()
	for holder.Kind() == "intersection_type" {
		holder = holder.Parent()
	}
	named := holder.Kind() == "interface_declaration" || holder.Kind() == "type_alias_declaration"
	for m := range body.Children() {
		switch name := propertyName(m.Field("name")); {
		case m.Kind() == "call_signature", m.Kind() == "construct_signature":
			class.AddMember(dynamic.Binding(callMember, 0, nil, x.signature(m)))
		case m.Kind() == "index_signature":
			x.indexSignature(class, m)
		case m.Kind() == "method_signature" && named:
			class.AddMember(x.namedFunction(x.placedMember(m, graph.KindMethod), definition{node: m, class: x.frame.class}))
		case m.Kind() == "method_signature":
			class.AddMember(dynamic.Binding(name, 0, nil, x.signature(m)))
		case m.Kind() == "property_signature":
			binding := dynamic.Binding(name, 0, x.typeOf(m.Field("type")), nil)
			if named {
				x.AddSymbol(x.placedMember(m, graph.KindField), binding)
			}
			class.AddMember(binding)
		}
	}
	return class
}

func (x *extractor) indexSignature(class *dynamic.Node, n syntax.Node) {
	x.Enter(dynamic.BlockScope)
	if clause := n.Child("mapped_type_clause"); clause.OK() {
		x.typeOf(clause.Field("type"))
		x.local(clause.Field("name"), dynamic.Opaque())
	}
	typ := x.typeOf(n.Field("type"))
	x.Leave()
	class.AddMember(dynamic.Binding(dynamic.AnyMember, 0, typ, nil))
	class.AddMember(dynamic.Binding(dynamic.IndexMember, 0, typ, nil))
}
