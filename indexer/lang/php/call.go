package php

import (
	"strings"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
	"mars/internal/lazy"
)

// PHP has no overloads, so no call here is given its arguments.

func (r *reader) functionCall(n syntax.Node) *nominal.Expr {
	function, arguments := n.Field("function"), n.Field("arguments")
	if !isName(function) {
		r.expr(function)
		r.children(arguments)
		return nil
	}
	if r.pestCase(n, function.Text(), arguments) {
		return nil
	}
	r.children(arguments)
	r.computed(strings.TrimPrefix(function.Text(), `\`), arguments, function.Line())
	call := r.Use(nominal.Calls, nominal.Call(r.global(function.Text(), nominal.Functions)), function.Line())
	return r.instanceNamed(function.Text(), arguments, call)
}

// pestCase makes a symbol of test('…', fn) or it('…', fn).
func (r *reader) pestCase(call syntax.Node, function string, arguments syntax.Node) bool {
	title := literalText(arguments.First().Last())
	if function != "test" && function != "it" && function != "arch" || r.Flags&graph.TestSupport == 0 || r.From != 0 || title == "" {
		return false
	}
	s := nominal.Place(graph.KindFunction, arguments.First(), call, arguments.Last().Last().Field("body"))
	s.Name, s.Flags = syntax.Signature(function+" "+title), graph.TestCase // a title alone may be the name of a class
	r.Push()
	if r.AddSymbol(s); function == "arch" { // it inspects whole namespaces
		framework.Note(r.Facts, framework.AnyCode, r.From, call.Line())
	}
	r.children(arguments)
	r.Pop()
	return true
}

func (r *reader) methodCall(n syntax.Node, receiver *nominal.Expr) *nominal.Expr {
	name, arguments := n.Field("name"), n.Field("arguments")
	r.children(arguments)
	if n.Kind() == "scoped_call_expression" && !isName(n.Field("scope")) && receiver == nil {
		framework.Note(r.Facts, framework.AnyClass, r.From, n.Line())
	}
	if name.Kind() != "name" {
		r.expr(name)
		framework.NoteMethods(r.Facts, r.From, name.Line(), spelt(name))
		return nil
	}
	method := name.Text()
	if strings.EqualFold(method, "__construct") {
		method = nominal.Constructor
	}
	r.computed("->"+method, arguments, name.Line())
	call := r.Use(nominal.Calls, nominal.Call(nominal.Member(receiver, method, nominal.Functions)), name.Line())
	return r.instanceNamed(method, arguments, call)
}

// instanceNamed returns an instance of the class that a container is asked for, or else the call's own result.
func (r *reader) instanceNamed(callee string, arguments syntax.Node, call *nominal.Expr) *nominal.Expr {
	first := arguments.First().Last()
	asks := callee == "app" || callee == "resolve" || callee == "make" || callee == "get"
	if asks && first.Kind() == "class_constant_access_expression" && first.Last().Text() == "class" && isName(first.First()) {
		return nominal.Held(declared(r.fullName(first.First().Text()), nominal.Types))
	}
	return call
}

func (r *reader) creation(n syntax.Node) *nominal.Expr {
	class := n.First()
	r.children(n.Child("arguments"))
	switch {
	case class.Kind() == "anonymous_class":
		r.children(class.Child("arguments"))
		r.Push()
		defer r.Pop()
		r.EnterBody()
		return r.classBody(class, r.DeclareName(&nominal.Decl{Sort: nominal.Types}))
	case !isName(class):
		r.expr(class)
		framework.Note(r.Facts, framework.AnyClass, r.From, n.Line())
		return nil
	}
	if strings.HasPrefix(strings.TrimPrefix(class.Text(), `\`), "ReflectionMethod") {
		framework.NoteMethods(r.Facts, r.From, n.Line(), spelt(n.Child("arguments").Last().Last()))
	}
	return r.Use(nominal.Calls, nominal.New(r.Unmention(r.classNamed(class.Text(), class.Line()))), class.Line())
}

// computed notes a call that runs what the source does not name. A method's name starts with an arrow.
func (r *reader) computed(callee string, arguments syntax.Node, line int) {
	switch callee {
	case "eval":
		framework.Note(r.Facts, framework.AnyCode, r.From, line)
	case "get_declared_classes", "unserialize", "->newInstance", "->newInstanceArgs", "->newInstanceWithoutConstructor":
		framework.Note(r.Facts, framework.AnyClass, r.From, line)
	case "get_class_methods", "->getMethods":
		framework.NoteMethods(r.Facts, r.From, line, framework.AnyName)
	case "->getMethod":
		if arguments.First().OK() { // with none, it is a request's
			framework.NoteMethods(r.Facts, r.From, line, spelt(arguments.First().Last()))
		}
	case "exec", "shell_exec", "system", "passthru", "proc_open", "popen":
		framework.NoteProcess(r.Facts, r.From, line, strings.ReplaceAll(spelt(arguments.First().Last()), framework.AnyName, "$"))
	}
}

// element reads an item of a list. A second one that is computed may be the method of a callable, as in [$this, $name].
func (r *reader) element(n syntax.Node) {
	r.children(n)
	list := n.Parent()
	object, holder := list.First().Text(), list.Parent().Parent().Parent().Field("function").Text()
	isCallable := object == "$this" || strings.HasSuffix(object, "::class") || strings.Contains(holder, "call")
	if name := n.First(); isCallable && list.First().Next() == n && !n.Next().OK() && literalText(name) == "" &&
		(name.Kind() == "variable_name" || name.Kind() == "binary_expression" || name.Kind() == "encapsed_string") {
		framework.NoteMethods(r.Facts, r.From, n.Line(), spelt(name))
	}
}

// include links to the file whose path ends as written. Composer's own loader names no file of the repo.
func (r *reader) include(file syntax.Node) {
	r.expr(file)
	written := spelt(file)
	if end := written[strings.LastIndex(written, framework.AnyName)+1:]; strings.HasSuffix(end, ".php") && (end == written || end[0] == '/') {
		r.Use(nominal.Imports, nominal.Module(strings.TrimPrefix(end, "/")), file.Line())
	} else {
		framework.Note(r.Facts, framework.AnyFile, r.From, file.Line())
	}
}

// spelt returns a string's text, with framework.AnyName in place of each part that is computed.
func spelt(n syntax.Node) string {
	switch n.Kind() {
	case "string_content", "escape_sequence":
		return strings.ReplaceAll(n.Text(), `\\`, `\`)
	case "string", "encapsed_string", "parenthesized_expression", "binary_expression":
		if n.Kind() == "binary_expression" && !n.Has(".") {
			break
		}
		var text strings.Builder
		for part := range n.Children() {
			text.WriteString(spelt(part))
		}
		return text.String()
	}
	return framework.AnyName
}

// literalText returns the text of a string with nothing computed in it, else "".
func literalText(n syntax.Node) string {
	if n.Kind() != "string" && n.Kind() != "encapsed_string" {
		return ""
	}
	if text := spelt(n); !strings.Contains(text, framework.AnyName) {
		return text
	}
	return ""
}

var (
	word = lazy.Regexp(`[A-Za-z_]\w*`)
	// callable matches "name", "Some\Class", "Class::method" and Laravel's "Class@method".
	callable = lazy.Regexp(`^\\?([A-Za-z_][\w\\]*\w)(?:(?:::|@)(\w+))?$`)
)

// text reads a string, which may name a function, a class or a method for other code to call.
func (r *reader) text(n syntax.Node) {
	for part := range n.Children() {
		r.expr(part)
	}
	m := callable().FindStringSubmatch(literalText(n))
	if m == nil {
		return
	}
	r.mention(m[2], n.Line())
	if nominal.Capitalized(m[1]) || strings.Contains(m[1], `\`) {
		r.Use(nominal.Exposes, declared(m[1], nominal.Types|nominal.Functions), n.Line())
	}
	r.mention(m[1], n.Line())
}

// mention says that the current symbol may cause any method or function of a name to run.
func (r *reader) mention(name string, line int) {
	if at := (mention{r.From, name}); name != "" && !r.mentioned[at] {
		r.mentioned[at] = true
		r.Use(nominal.Exposes, nominal.Member(nil, name, nominal.Functions), line)
	}
}
