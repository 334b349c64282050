package php

import (
	"slices"
	"strings"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
	"mars/internal/lazy"
)

// declaration reads n if it declares something.
func (r *reader) declaration(n syntax.Node) bool {
	switch n.Kind() {
	case "namespace_definition":
		r.namespaceDefinition(n)
	case "namespace_use_declaration":
		r.use(n)
	case "class_declaration", "trait_declaration", "enum_declaration":
		r.namedClass(n, graph.KindClass, 0)
	case "interface_declaration":
		r.namedClass(n, graph.KindInterface, nominal.Interface)
	case "use_declaration":
		r.traits(n)
	case "method_declaration", "function_definition":
		r.function(n)
	case "property_declaration":
		r.properties(n)
	case "const_declaration":
		for element := range n.Children() {
			if element.Kind() == "const_element" {
				r.constant(element.First(), n, element.First().Next(), nil)
			}
		}
	case "enum_case":
		r.constant(n.Field("name"), n, n.Field("value"), r.This)
	default:
		return false
	}
	return true
}

// open declares a symbol, and returns what ends its region. A member is named Class::member. Anything else belongs to
// the namespace, wherever it stands.
func (r *reader) open(s graph.Symbol, whole syntax.Node, d *nominal.Decl, isMember bool) (done func()) {
	if whole.Child("visibility_modifier").Text() != "private" {
		s.Flags |= graph.Exported
	}
	r.Push()
	if r.Home = nominal.Package(r.namespace); isMember && r.class != nil {
		r.Home, r.Prefix = r.members, strings.TrimSuffix(r.Prefix, `\`)+"::"
	}
	r.Open(s, d)
	return func() {
		r.Pop()
		r.Pop()
	}
}

func (r *reader) namedClass(n syntax.Node, kind graph.Kind, flags nominal.Flags) {
	d := &nominal.Decl{Sort: nominal.Types, Flags: flags}
	defer r.open(nominal.Place(kind, n.Field("name"), n, n.Field("body")), n, d, false)()
	r.classBody(n, d)
	base := n.Child("base_clause").First()
	if base.OK() && isTestClass(n) && r.Flags&graph.TestSupport != 0 && !slices.Contains(plainTestBases, r.fullName(base.Text())) {
		framework.Note(r.Facts, framework.TestBase, d.Index(), base.Line())
	}
}

// isTestClass goes by the name of a class or of its base.
func isTestClass(class syntax.Node) bool {
	return slices.ContainsFunc([]syntax.Node{class.Field("name"), class.Child("base_clause")}, func(n syntax.Node) bool {
		return strings.HasSuffix(n.Text(), "Test") || strings.HasSuffix(n.Text(), "TestCase") || strings.HasSuffix(n.Text(), "TestBase")
	})
}

// plainTestBases run tests, and start nothing else.
var plainTestBases = []string{`PHPUnit\Framework\TestCase`, "PHPUnit_Framework_TestCase", `Mockery\Adapter\Phpunit\MockeryTestCase`}

// classBody reads what follows a class's name, and returns its instance.
func (r *reader) classBody(n syntax.Node, d *nominal.Decl) *nominal.Expr {
	class, members := r.class, r.members
	r.expr(n.Field("attributes"))
	r.annotations(n)
	for _, clause := range []string{"base_clause", "class_interface_clause"} {
		for base := range n.Child(clause).Children() {
			d.Bases = append(d.Bases, r.Inherit(r.classNamed(base.Text(), base.Line())))
		}
	}
	r.EnterType(d, true)
	r.class, r.members = d, r.Home
	r.children(n.Field("body"))
	r.class, r.members = class, members
	return r.This
}

// traits reads a class's `use`. A trait's methods come before those that the class inherits.
func (r *reader) traits(n syntax.Node) {
	for part := range n.Children() {
		if part.Kind() == "use_list" { // as and insteadof give methods other names
			for _, name := range word().FindAllString(part.Text(), -1) {
				r.mention(name, part.Line())
			}
		} else if r.class != nil {
			r.class.Bases = slices.Insert(r.class.Bases, 0, r.Inherit(r.classNamed(part.Text(), part.Line())))
		}
	}
}

var annotation = lazy.Regexp(`@([A-Z][\w\\]*)|@(?:dataProvider|depends)\s+(?:([\w\\]+)::)?(\w+)`)

// annotations reads what Doctrine and PHPUnit take from a doc comment: classes, and the methods that give a test its data.
func (r *reader) annotations(n syntax.Node) (annotated bool) {
	comment := n.CommentBefore()
	if !strings.Contains(comment, "@") {
		return false
	}
	for _, m := range annotation().FindAllStringSubmatch(comment, -1) {
		if class := m[1] + m[2]; class != "" {
			r.Use(nominal.Exposes, declared(r.fullName(class), nominal.Types), n.Line())
		}
		r.mention(m[3], n.Line())
		annotated = annotated || m[1] != ""
	}
	return annotated
}

// protocols are the methods of PHP's own interfaces, which its syntax and its functions call.
var protocols = strings.Fields(`count getIterator current key next rewind valid offsetGet offsetSet offsetExists offsetUnset jsonSerialize
	serialize unserialize`)

var testTag = lazy.Regexp(`@test\b|\bTest[],]`)

func (r *reader) function(n syntax.Node) {
	isMethod, body := n.Kind() == "method_declaration", n.Field("body")
	s, d := nominal.Place(graph.KindFunction, n.Field("name"), n, body), &nominal.Decl{Sort: nominal.Functions}
	if isMethod {
		r.describeMethod(n, &s, d)
	}
	done, locals := r.open(s, n, d, isMethod), r.locals
	r.locals = map[string]*nominal.Expr{}
	r.expr(n.Field("attributes"))
	if r.annotations(n) && s.Flags&graph.TestCase == 0 {
		r.Symbols[d.Index()].Flags |= graph.Implicit
	}
	r.parameters(n)
	result := n.Field("return_type")
	if d.Type = r.declaredType(result, n, "return", ""); d.Type == r.This && r.This != nil && result.Text() != "self" {
		d.Type = nominal.Variable(nominal.SelfName, r.This)
	}
	r.expr(body)
	r.locals = locals
	done()
	for p := range n.Field("parameters").Children() {
		if p.Kind() == "property_promotion_parameter" {
			r.property(p, p.Field("name"), n, "param")
		}
	}
}

func (r *reader) describeMethod(n syntax.Node, s *graph.Symbol, d *nominal.Decl) {
	s.Kind, d.Flags = graph.KindMethod, nominal.Overriding
	if n.Child("visibility_modifier").Text() != "private" {
		d.Flags |= nominal.Virtual
	}
	if !n.Field("body").OK() {
		d.Flags, s.Flags = d.Flags|nominal.Required, s.Flags|graph.Abstract
	}
	inTest := isTestClass(n.Parent().Parent())
	switch attributes := n.Field("attributes"); {
	case strings.EqualFold(s.Name, "__construct"):
		d.Name, d.Flags, s.Flags = nominal.Constructor, 0, s.Flags|graph.Constructor
	case inTest && (strings.HasPrefix(s.Name, "test") || testTag().MatchString(n.CommentBefore()+attributes.Text())):
		s.Flags |= graph.TestCase
	case strings.HasPrefix(s.Name, "__"), slices.Contains(protocols, s.Name), attributes.OK(),
		r.Flags&graph.TestSupport != 0: // a runner finds set-up, data and a trait's tests by name or by tag
		s.Flags |= graph.Implicit
	}
}

func (r *reader) parameters(function syntax.Node) {
	for p := range function.Field("parameters").Children() {
		name := variableName(p.Field("name"))
		r.expr(p.Field("attributes"))
		r.expr(p.Field("default_value"))
		if r.locals[name] = r.declaredType(p.Field("type"), function, "param", name); p.Kind() == "variadic_parameter" {
			r.locals[name] = nominal.Array(r.locals[name])
		}
	}
}

// variableName keeps the $, which also tells a property from a constant.
func variableName(n syntax.Node) string { return strings.TrimLeft(n.Text(), "& ") }

func (r *reader) properties(n syntax.Node) {
	for element := range n.Children() {
		if element.Kind() == "property_element" {
			r.property(n, element.Field("name"), n, "var")
		}
	}
}

// property declares one. documented is the node whose comment may give its type.
func (r *reader) property(whole, name, documented syntax.Node, tag string) {
	s, d := nominal.Place(graph.KindField, name, whole, whole.Child("property_hook_list")), &nominal.Decl{Sort: nominal.Values}
	s.Name, d.Name = strings.TrimPrefix(variableName(name), "$"), variableName(name)
	defer r.open(s, whole, d, true)()
	if d.Type = r.declaredType(whole.Field("type"), documented, tag, d.Name); d.Type == nil {
		r.untyped[property{r.class, d.Name}] = d
	}
	r.annotations(whole)
	r.expr(whole.Field("attributes"))
	r.expr(name.Parent().Field("default_value"))
	for hook := range whole.Child("property_hook_list").Children() {
		r.expr(hook.Field("body"))
	}
}

func (r *reader) constant(name, whole, value syntax.Node, typ *nominal.Expr) {
	defer r.open(nominal.Place(graph.KindConstant, name, whole, whole.Absent()), whole, &nominal.Decl{Sort: nominal.Values, Type: typ}, true)()
	r.expr(whole.Field("attributes"))
	r.expr(value)
}
