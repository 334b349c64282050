package cpp

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/nominal"
	"mars/indexer/lang/syntax"
)

// maxConditions bounds the macros of enclosing conditionals that each symbol depends on.
const maxConditions = 16

// directive reads n if it belongs to the preprocessor.
func (r *reader) directive(n syntax.Node) bool {
	switch n.Kind() {
	case "preproc_include":
		if name := n.Field("path"); strings.HasSuffix(name.Kind(), "_string") || name.Kind() == "string_literal" {
			target := nominal.Module(name.Text()[:1] + strings.Trim(name.Text(), "\"<>\r"))
			r.Import(r.own, nominal.Include, r.Use(nominal.Imports, target, n.Line()))
		}
	case "preproc_def", "preproc_function_def":
		r.define(n)
	case "preproc_if", "preproc_ifdef", "preproc_elif", "preproc_elifdef":
		r.conditional(n)
	case "preproc_call":
	default:
		return false
	}
	return true
}

func (r *reader) define(n syntax.Node) {
	name, value := n.Field("name"), n.Field("value")
	if guard := n.Parent(); !value.OK() && guard.Has("#ifndef") && guard.Field("name").Text() == name.Text() {
		return
	}
	kind := graph.KindConstant
	var params []string
	for param := range n.Field("parameters").Children() {
		params = append(params, param.Text())
	}
	if n.Field("parameters").OK() {
		kind = graph.KindFunction
	}
	r.Push()
	defer r.Pop()
	r.EnterBody()
	r.Prefix, r.Home = "", nominal.Package("") // macros know no scopes
	r.open(nominal.Place(kind, name, n, value), &nominal.Decl{Sort: nominal.Macros}, !r.header)
	r.names(value.Text(), value.Line(), params)
	r.Pop()
}

// conditional reads every branch. What is declared in one depends on the macros that choose it.
func (r *reader) conditional(n syntax.Node) {
	outer, condition := r.conditions, n.First()
	for _, t := range tokenize(condition.Text(), true) {
		if t.isWord && !isKeyword(t.text) && len(r.conditions) < maxConditions && condition.Next().Field("name").Text() != t.text {
			r.conditions = append(r.conditions, r.Use(nominal.Reads, r.Name(t.text, nominal.Macros), condition.Line()+t.line-1))
		}
	}
	for child := condition.Next(); child.OK(); child = child.Next() {
		child = r.sibling(child)
	}
	r.conditions = outer
}

// open declares a symbol, which is private if only its own translation unit can name it.
func (r *reader) open(s graph.Symbol, d *nominal.Decl, private bool) *nominal.Decl {
	if private && r.HomeType() == nil && d.Owner == nil {
		d.Flags |= nominal.Private
	} else {
		s.Flags |= graph.Exported
	}
	r.Open(s, d)
	for _, macro := range r.conditions {
		r.Use(nominal.Exposes, macro, s.NameLine)
	}
	return d
}

// macroFunction reads a function whose header is a macro, as the cases of most test frameworks are.
func (r *reader) macroFunction(macro, arguments, whole, body syntax.Node) {
	var parts []string
	for argument := range arguments.Children() {
		parts = append(parts, strings.Trim(argument.Text(), `"`))
	}
	s := nominal.Place(graph.KindFunction, macro, whole, body)
	if s.EndLine = body.EndLine(); len(parts) > 0 {
		s.Name = parts[0]
	}
	isTest := strings.Contains(strings.ToUpper(macro.Text()), "TEST") || macro.Text() == "SCENARIO"
	inSuite := isTest && len(parts) == 2 && !strings.HasPrefix(arguments.First().Text(), `"`)
	if isTest {
		s.Flags = graph.TestCase
	}
	if inSuite {
		s.Name += "." + strings.Trim(parts[1], `"`)
	}
	r.open(s, &nominal.Decl{Sort: nominal.Functions, Flags: nominal.Variadic}, isTest)
	defer r.Pop()
	r.EnterBody()
	r.Use(nominal.Calls, nominal.Call(r.Name(macro.Text(), nominal.Macros)), macro.Line())
	if inSuite && macro.Text() != "TEST" { // the body is a method of the fixture
		r.This = nominal.Held(r.Use(nominal.Reads, r.Name(parts[0], nominal.AnyType), macro.Line()))
		r.EnterReceiver(r.This)
	}
	r.expr(body)
}

// sibling reads n, with the block after it if the two are a macro and its body, and returns the last node read.
func (r *reader) sibling(n syntax.Node) syntax.Node {
	if call, body := n.First(), n.Next(); !r.InBody && body.Kind() == "compound_statement" && call.Kind() == "call_expression" {
		r.macroFunction(call.Field("function"), call.Field("arguments"), n, body)
		return body
	}
	r.expr(n)
	return n
}
