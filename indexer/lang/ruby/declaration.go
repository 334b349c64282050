package ruby

import (
	"path"
	"slices"
	"strings"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// maxFullName keeps the names in deeply nested code from growing quadratically.
const maxFullName = 400

// typeDecl starts the declaration of a part of a class or a module, in the class that is open.
func (r *reader) typeDecl(name string) *nominal.Decl {
	d := &nominal.Decl{Name: name, FullName: name, Sort: nominal.Types}
	if outer := r.HomeType(); outer != nil && len(outer.FullName) < maxFullName {
		d.FullName = outer.FullName + "::" + name
	}
	return d
}

// enterHome makes the open class the place for declarations, and says that they belong to no symbol: a constant is in use
// only where it is named, whatever module holds it.
func (r *reader) enterHome() {
	r.Push()
	if r.Home, r.From, r.Prefix = r.home, 0, ""; r.class == nil {
		r.Home = nominal.Package("")
	} else {
		r.Qualify(r.class.FullName)
	}
}

// enterPath opens the modules that stand before the last name in `class A::B::C`.
func (r *reader) enterPath(name syntax.Node) {
	if name.Kind() != "scope_resolution" {
		return
	}
	written := strings.Split(name.Text(), "::")
	if written[0] == "" || r.class != nil && strings.HasPrefix(r.class.FullName+"::", written[0]+"::") {
		r.Home, r.Prefix = nominal.Package(""), ""
	}
	for _, module := range written[:len(written)-1] {
		if module != "" {
			r.EnterType(r.DeclareName(r.typeDecl(module)), true)
			r.Qualify(module)
		}
	}
}

// classOrModule reads either, or a constant that is given a new class. base and body may be absent.
func (r *reader) classOrModule(whole, written, base, body syntax.Node) {
	name := written
	if written.Kind() == "scope_resolution" {
		name = written.Field("name")
	}
	outer := r.frame
	r.enterHome()
	defer func() {
		r.Pop()
		r.frame = outer
	}()
	r.enterPath(written)
	d := r.typeDecl(name.Text())
	if whole.Kind() == "module" && isNamespace(body) {
		r.DeclareName(d)
		r.Qualify(d.Name)
	} else {
		s := nominal.Place(graph.KindClass, name, whole, body)
		s.Signature, _, _ = strings.Cut(whole.Text(), "\n")
		if s.Signature, s.Flags = syntax.Signature(s.Signature), graph.Exported; r.mayReopen(whole, name.Text(), base, body) {
			s.Flags |= graph.Initializer
		}
		r.Open(s, d)
		defer r.Pop()
	}
	r.superclass(d, base)
	r.EnterType(d, false)
	r.frame = frame{class: d, home: r.Home, self: classSide, inBody: true, locals: map[string]value{}}
	r.children(body)
}

// plainTestBases run tests, and start nothing else.
var plainTestBases = []string{"Minitest::Test", "MiniTest::Test", "Minitest::Spec", "MiniTest::Unit::TestCase", "Test::Unit::TestCase"}

func (r *reader) superclass(d *nominal.Decl, base syntax.Node) {
	if !base.OK() {
		return
	}
	if parent := r.expr(base); isConstant(base) {
		d.Bases = []*nominal.Expr{r.Inherit(parent.of)}
	} else {
		d.Bases = []*nominal.Expr{nominal.Library(base.Field("receiver").Text())} // as in `< Struct.new(:a)`
	}
	isTest := r.Flags&(graph.TestFile|graph.TestSupport) != 0 && (strings.Contains(base.Text(), "Test") || strings.HasSuffix(d.Name, "Test"))
	if isTest && !slices.Contains(plainTestBases, strings.TrimPrefix(base.Text(), "::")) {
		framework.Note(r.Facts, framework.TestBase, d.Index(), base.Line())
	}
}

func isConstant(n syntax.Node) bool { return n.Kind() == "constant" || n.Kind() == "scope_resolution" }

// isNamespace reports whether a module is opened only to hold other classes and modules. Such an opening is no symbol.
func isNamespace(body syntax.Node) bool {
	holds := false
	for n := range body.Children() {
		switch n.Kind() {
		case "class", "module":
			holds = true
		case "assignment":
		case "call":
			if !n.Field("receiver").OK() && !slices.Contains(loaders, n.Field("method").Text()) {
				return false
			}
		default:
			return false
		}
	}
	return holds
}

// mayReopen reports whether a class may be another's, whose instances exist though no code of the repo makes one.
func (r *reader) mayReopen(whole syntax.Node, name string, base, body syntax.Node) bool {
	if slices.Contains(strings.Fields(coreNames), name) && r.HomeType() == nil {
		return true
	}
	hasMethods := false
	for n := range body.Children() {
		if n.Kind() == "method" && n.Field("name").Text() == "initialize" {
			return false
		}
		hasMethods = hasMethods || n.Kind() == "method"
	}
	stem := strings.ReplaceAll(strings.TrimSuffix(path.Base(r.Path), ".rb"), "_", "")
	return hasMethods && !base.OK() && (whole.Kind() == "class" || !strings.EqualFold(stem, name))
}

// runsOnLoad says that loading the open class may hand it to code that will use it.
func (r *reader) runsOnLoad() {
	if r.class != nil && r.class.Index() > 0 {
		r.Symbols[r.class.Index()].Flags |= graph.Initializer
	}
}

// singleton reads `class << self`.
func (r *reader) singleton(n syntax.Node) {
	outer := r.frame
	r.expr(n.Field("value"))
	if r.defines, r.private = classSide, false; n.Field("value").Kind() != "self" {
		r.runsOnLoad()
	}
	r.children(n.Field("body"))
	r.frame = outer
}

// openMethod declares a method of the open class and starts its region.
func (r *reader) openMethod(name string, at, whole, body syntax.Node, on side) *nominal.Decl {
	s := nominal.Place(graph.KindMethod, at, whole, body)
	if s.Name = name; !body.OK() {
		s.Signature, _, _ = strings.Cut(s.Signature, " end")
	}
	d := &nominal.Decl{Sort: nominal.Functions, Flags: nominal.Overriding | nominal.Virtual}
	if on != instanceSide {
		d.Params = []nominal.Param{{Optional: on == bothSides}}
	}
	if !r.private {
		s.Flags |= graph.Exported
	}
	switch first := name[0] | ' '; {
	case name == "initialize":
		d.Name, d.Flags, s.Flags = nominal.Constructor, 0, s.Flags|graph.Constructor
	case r.Flags&(graph.TestFile|graph.TestSupport) != 0 && strings.HasPrefix(name, "test_"):
		s.Flags |= graph.TestCase
	// An operator leaves no edge, and libraries call a setter for each key of a hash.
	case (first < 'a' || first > 'z') && name[0] != '_', strings.HasSuffix(name, "="), slices.Contains(protocolNames, name):
		s.Flags |= graph.Implicit
	}
	if r.Home = r.home; r.class == nil {
		r.Home = nominal.Package("")
	}
	return r.Open(s, d)
}

var protocolNames = strings.Fields(protocols)

func (r *reader) def(n syntax.Node) {
	name, object, body, on := n.Field("name"), n.Field("object"), n.Field("body"), r.defines
	if name.Text() == "" {
		r.children(n)
		return
	}
	if object.OK() {
		if on = classSide; object.Kind() != "self" { // it is another object's
			r.expr(object)
			r.runsOnLoad()
		}
	}
	outer := r.frame
	d := r.openMethod(name.Text(), name, n, body, on)
	r.self, r.method, r.inBody, r.locals = on, d.Name, false, map[string]value{}
	if name.Text() == "inherited" && on == classSide { // it is handed each subclass as that loads
		framework.Note(r.Facts, framework.AnyClass, 0, name.Line())
	}
	r.parameters(n.Field("parameters"))
	if last := r.expr(body); last.side == instanceSide && !strings.Contains(body.Text(), "return ") {
		d.Type = last.of
	}
	r.Pop()
	r.frame = outer
}

func (r *reader) parameters(list syntax.Node) {
	for p := range list.Children() {
		switch p.Kind() {
		case "identifier":
			r.locals[p.Text()] = value{}
		case "destructured_parameter":
			r.parameters(p)
		default:
			r.expr(p.Field("value"))
			r.locals[p.Field("name").Text()] = value{}
		}
	}
}

// alias declares a second name for a method. What it runs is found by name.
func (r *reader) alias(whole, name, old syntax.Node) {
	if literal := literalName(name); literal != "" {
		r.openMethod(literal, name, whole, whole.Absent(), r.defines)
		r.mention(literalName(old), old.Line())
		r.Pop()
	}
}

// literalName returns the text of a name, a symbol or a string with nothing computed in it, else "".
func literalName(n syntax.Node) string {
	switch n.Kind() {
	case "simple_symbol":
		return n.Text()[1:]
	case "string", "delimited_symbol", "bare_symbol", "bare_string":
		if part := n.First(); part.Kind() == "string_content" && !part.Next().OK() {
			return part.Text()
		}
	case "identifier", "operator", "setter":
		if n.Parent().Kind() == "alias" {
			return n.Text()
		}
	}
	return ""
}

// macro reads a call in a class's body that declares something. It is false for any other call.
func (r *reader) macro(n syntax.Node, name string, arguments syntax.Node) bool {
	switch name {
	case "include", "prepend", "extend":
		r.mixIn(arguments)
	case "attr_reader", "attr_writer", "attr_accessor", "attr":
		for arg := range arguments.Children() {
			r.attribute(n, arg, name)
		}
	case "alias_method":
		if r.alias(n, arguments.First(), arguments.Last()); literalName(arguments.First()) == "" || literalName(arguments.Last()) == "" {
			return false
		}
	case "private", "protected", "public", "module_function", "private_class_method", "private_constant":
		outer := r.frame
		if r.private = name != "public" && name != "module_function"; name == "module_function" {
			r.defines = bothSides
		}
		for arg := range arguments.Children() {
			if literalName(arg) == "" {
				r.expr(arg)
			}
			r.frame = outer
		}
	default:
		return false
	}
	return true
}

func (r *reader) mixIn(arguments syntax.Node) {
	for arg := range arguments.Children() {
		if arg.Kind() == "self" { // extend self
			r.defines = bothSides
			continue
		}
		module := r.expr(arg).of
		if r.class.Bases = slices.Insert(r.class.Bases, 0, r.Inherit(module)); !isConstant(arg) {
			r.runsOnLoad()
		}
	}
}

// attribute declares the methods that attr_accessor and its kin write.
func (r *reader) attribute(whole, arg syntax.Node, macro string) {
	name := literalName(arg)
	if name == "" {
		r.expr(arg)
		return
	}
	if macro != "attr_writer" {
		r.openMethod(name, arg, whole, whole.Absent(), r.defines).Type = r.variable("@"+name, r.defines)
		r.Pop()
	}
	if macro == "attr_writer" || macro == "attr_accessor" {
		r.openMethod(name+"=", arg, whole, whole.Absent(), r.defines)
		r.Pop()
	}
}

// variable is the value of an instance variable. Those of a class itself are named apart from its instances'.
func (r *reader) variable(name string, on side) *nominal.Expr {
	if r.class == nil {
		return nil
	}
	return nominal.Held(nominal.Member(r.This, variableName(name, on), nominal.Values))
}

func variableName(name string, on side) string {
	if on == classSide {
		return "self." + name
	}
	return name
}

func (r *reader) constant(whole, name, right syntax.Node) {
	maker, arguments := right.Field("receiver").Text()+"."+right.Field("method").Text(), right.Field("arguments")
	switch maker {
	case "Class.new":
		r.classOrModule(whole, name, arguments.First(), right.Field("block").Field("body"))
	case "Struct.new", "Data.define", "Module.new":
		r.classOrModule(whole, name, right.Field("receiver"), right.Field("block").Field("body"))
	default:
		r.enterHome()
		s := nominal.Place(graph.KindConstant, name, whole, whole.Absent())
		if r.class != nil {
			r.From = r.class.Index()
		}
		s.Flags = graph.Exported
		d := r.Open(s, &nominal.Decl{Sort: nominal.Values})
		d.Type = r.expr(right).of
		r.Pop()
		r.Pop()
	}
}
