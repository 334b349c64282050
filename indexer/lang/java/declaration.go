package java

import (
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

type reader struct {
	*nominal.Builder
	declaring *class // the innermost class, which is empty outside any
	body      *body  // of the innermost method or lambda
}

// class is what has been read of a class so far.
type class struct {
	syntax.Node
	components []nominal.Param // of a record
	fields     []field
}

type field struct {
	*nominal.Decl
	declaration syntax.Node
}

// body is what is known of the values that a method or a lambda returns.
type body struct {
	declared *nominal.Expr
	returned []*nominal.Expr
}

// enterBody opens the body of a method or a lambda, and returns the function that closes it.
func (r *reader) enterBody() (leave func()) {
	outer := r.body
	r.body = &body{}
	r.EnterBody()
	return func() { r.body = outer }
}

func (r *reader) file(root syntax.Node) {
	scopes := EnterFile(r.Builder, strings.Join(Dotted(root.Child("package_declaration").Last()), "."))
	for n := range root.Children() {
		switch n.Kind() {
		case "package_declaration":
		case "import_declaration":
			dotted := Dotted(n.First())
			if n.Has("asterisk") {
				scopes.Import(r.Builder, dotted, nominal.Wildcard, n.Line())
			} else if len(dotted) > 0 {
				scopes.Import(r.Builder, dotted, dotted[len(dotted)-1], n.Line())
			}
		default:
			r.expr(n)
		}
	}
	MarkTests(r.Builder)
}

// declaration reads n if it declares a type or a member.
func (r *reader) declaration(n syntax.Node) bool {
	switch n.Kind() {
	case "class_declaration", "enum_declaration", "record_declaration":
		r.class(n, graph.KindClass, 0)
	case "interface_declaration", "annotation_type_declaration":
		r.class(n, graph.KindInterface, nominal.Interface)
	case "method_declaration", "annotation_type_element_declaration", "constructor_declaration", "compact_constructor_declaration":
		r.method(n)
	case "field_declaration", "constant_declaration":
		r.fields(n)
	case "enum_constant":
		r.enumConstant(n)
	default:
		return false
	}
	return true
}

func (r *reader) place(kind graph.Kind, name, whole, body syntax.Node) graph.Symbol {
	s := nominal.Place(kind, name, whole, body)
	if !whole.Child("modifiers").Has("private") {
		s.Flags |= graph.Exported
	}
	return s
}

func (r *reader) class(n syntax.Node, kind graph.Kind, flags nominal.Flags) {
	body := n.Field("body")
	d := r.Open(r.place(kind, n.Field("name"), n, body), &nominal.Decl{Sort: nominal.Types, Flags: flags})
	defer r.Pop()
	r.expr(n.Child("modifiers"))
	d.TypeParams = r.typeParams(n.Field("type_parameters"))
	for clause := range n.Children() {
		switch clause.Kind() {
		case "superclass":
			d.Bases = append(d.Bases, r.Inherit(r.typ(clause.First())))
		case "super_interfaces", "extends_interfaces":
			for base := range clause.First().Children() {
				d.Bases = append(d.Bases, r.Inherit(r.typ(base)))
			}
		}
	}
	if n.Kind() == "enum_declaration" {
		d.Bases = append(d.Bases, nominal.Library("Enum"))
	}
	r.EnterType(d, false)
	outer := r.declaring
	r.declaring = &class{Node: n}
	if n.Kind() == "record_declaration" {
		r.components(n.Field("parameters"), body)
	}
	r.children(body)
	r.lombokMembers()
	r.declaring = outer
}

// components reads those of a record. Each is a field, its accessor and a parameter of the canonical constructor.
func (r *reader) components(list, body syntax.Node) {
	for component := range list.Children() {
		field := r.Open(r.place(graph.KindField, parameterName(component), component, list.Absent()),
			&nominal.Decl{Sort: nominal.Values | nominal.Functions})
		field.Type = r.parameterType(component)
		r.declaring.components = append(r.declaring.components, nominal.Param{Type: field.Type})
		r.Pop()
	}
	types := func(params syntax.Node) (texts []string) {
		for param := range params.Children() {
			texts = append(texts, param.Field("type").Text())
		}
		return texts
	}
	for member := range body.Children() {
		if kind := member.Kind(); kind == "compact_constructor_declaration" ||
			kind == "constructor_declaration" && slices.Equal(types(member.Field("parameters")), types(list)) {
			return
		}
	}
	r.DeclareName(&nominal.Decl{Name: nominal.Constructor, Sort: nominal.Functions, Params: r.declaring.components})
}

// anonymous reads the body of a class with no name, and returns its instance.
func (r *reader) anonymous(base *nominal.Expr, body syntax.Node) *nominal.Expr {
	r.Push()
	defer r.Pop()
	r.EnterBody()
	r.EnterType(r.DeclareName(&nominal.Decl{Sort: nominal.Types, Bases: []*nominal.Expr{base}}), false)
	outer := r.declaring
	r.declaring = &class{Node: body}
	r.children(body)
	r.declaring = outer
	return r.This
}

func (r *reader) typeParams(list syntax.Node) (names []string) {
	for param := range list.Children() {
		name := param.Child("type_identifier").Text()
		names = append(names, name)
		r.LocalType(name, nominal.Variable(name))
	}
	for param := range list.Children() {
		if bound := param.Child("type_bound"); bound.OK() {
			name := param.Child("type_identifier").Text()
			r.LocalType(name, nominal.Variable(name, r.types(bound)...))
		}
	}
	return names
}

func (r *reader) method(n syntax.Node) {
	modifiers, body := n.Child("modifiers"), n.Field("body")
	s, d := r.place(graph.KindMethod, n.Field("name"), n, body), &nominal.Decl{Sort: nominal.Functions}
	switch {
	case !n.Field("type").OK():
		d.Name, s.Flags = nominal.Constructor, s.Flags|graph.Constructor
		if n.Kind() == "compact_constructor_declaration" {
			d.Params = r.declaring.components
		}
	case !modifiers.Has("static") && !modifiers.Has("private"):
		if d.Flags = nominal.Overriding | nominal.Virtual; !body.OK() {
			d.Flags, s.Flags = d.Flags|nominal.Required, s.Flags|graph.Abstract
		}
	}
	if modifiers.Has("private") {
		d.Flags |= nominal.Private
	}
	s.Flags |= r.calledUnasked(s, n)
	r.Open(s, d)
	defer r.Pop()
	defer r.enterBody()()
	r.expr(modifiers)
	d.TypeParams = r.typeParams(n.Field("type_parameters"))
	d.Type = r.typ(n.Field("type"))
	r.body.declared = d.Type
	for param := range n.Field("parameters").Children() {
		if param.Kind() == "receiver_parameter" {
			continue
		}
		spread := param.Kind() == "spread_parameter"
		if spread {
			d.Flags |= nominal.Variadic
		}
		d.Params = append(d.Params, nominal.Param{Type: r.parameter(param), Optional: spread})
	}
	r.expr(n.Child("throws"))
	r.expr(body)
}

// calledUnasked says what makes a test runner, the JDK or a framework call a method.
func (r *reader) calledUnasked(s graph.Symbol, method syntax.Node) (flags graph.SymbolFlags) {
	for modifier := range method.Child("modifiers").Children() {
		if name := Dotted(modifier.Field("name")); len(name) > 0 {
			flags |= AnnotationFlags(name[len(name)-1])
		}
	}
	plain := !method.Field("parameters").First().OK()
	switch s.Name {
	case "toString", "equals", "hashCode", "clone", "finalize", "readObject", "writeObject", "readResolve", "writeReplace":
		flags |= graph.Implicit
	default:
		if plain && strings.HasPrefix(s.Name, "test") && method.Child("modifiers").Has("public") && InTestFolder(r.Path) {
			flags |= graph.TestCase // JUnit 3
		} else if isAccessor(s.Name, method) && s.Flags&graph.Exported != 0 {
			flags |= graph.Implicit // serializers and templates reach a bean's properties by reflection
		}
	}
	if flags&graph.TestCase != 0 {
		return graph.TestCase
	}
	return flags
}

// isAccessor reports whether a method has the shape of a bean's getter or setter.
func isAccessor(name string, method syntax.Node) bool {
	first := method.Field("parameters").First()
	if !method.Field("body").OK() || method.Child("modifiers").Has("static") || first.Next().OK() {
		return false
	}
	for _, prefix := range []string{"get", "is", "set"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok && nominal.Capitalized(rest) {
			return first.OK() == (prefix == "set")
		}
	}
	return false
}

func parameterName(param syntax.Node) syntax.Node {
	if param.Kind() == "spread_parameter" {
		param = param.Child("variable_declarator")
	}
	return param.Field("name")
}

func (r *reader) parameterType(param syntax.Node) *nominal.Expr {
	r.expr(param.Child("modifiers"))
	if param.Kind() != "spread_parameter" {
		return dimensioned(r.typ(param.Field("type")), param)
	}
	element := param.First()
	if element.Kind() == "modifiers" {
		element = element.Next()
	}
	return nominal.Array(r.typ(element))
}

func (r *reader) parameter(param syntax.Node) *nominal.Expr {
	typ := r.parameterType(param)
	r.Local(parameterName(param).Text(), typ)
	return typ
}

// dimensioned allows for brackets after a name, as in `int a[]`.
func dimensioned(typ *nominal.Expr, declarator syntax.Node) *nominal.Expr {
	return arrayOf(typ, declarator.Child("dimensions"))
}

func (r *reader) fields(n syntax.Node) {
	kind, modifiers := graph.KindField, n.Child("modifiers")
	if n.Kind() == "constant_declaration" || modifiers.Has("static") && modifiers.Has("final") {
		kind = graph.KindConstant
	}
	for declarator := range n.Children() {
		if declarator.Kind() != "variable_declarator" {
			continue
		}
		d := r.Open(r.place(kind, declarator.Field("name"), n, declarator.Field("value")), &nominal.Decl{Sort: nominal.Values})
		r.expr(modifiers)
		d.Type = dimensioned(r.typ(n.Field("type")), declarator)
		r.assigned(declarator.Field("value"), d.Type)
		r.declaring.fields = append(r.declaring.fields, field{d, n})
		r.Pop()
	}
}

func (r *reader) enumConstant(n syntax.Node) {
	enum := r.This
	r.Open(r.place(graph.KindConstant, n.Field("name"), n, n.Field("body")), &nominal.Decl{Sort: nominal.Values, Type: enum})
	defer r.Pop()
	r.call(nominal.New(enum), n.Field("arguments"), n.Line())
	if body := n.Field("body"); body.OK() {
		r.anonymous(enum, body)
	}
}
