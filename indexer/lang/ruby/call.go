package ruby

import (
	"slices"
	"strings"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
	"mars/internal/lazy"
)

var loaders = []string{"require", "require_relative", "require_dependency", "load", "autoload"}

// call reads a call. All but whole may be absent: a.() has no name.
func (r *reader) call(whole, receiver, name, arguments syntax.Node) value {
	method, line := name.Text(), name.Line()
	if !name.OK() {
		method, line = "call", whole.Line()
	}
	if !receiver.OK() {
		if slices.Contains(loaders, method) && r.require(method, arguments.Last()) || r.spec(whole, method, arguments) ||
			r.inBody && r.macro(whole, method, arguments) {
			return value{}
		}
		if r.inBody && !slices.Contains(loaders, method) {
			r.runsOnLoad()
		}
	}
	on := r.selfValue()
	if receiver.OK() {
		on = r.expr(receiver)
	}
	var result value
	switch {
	case name.Kind() == "super":
		if r.method != "" && r.class != nil {
			r.send(value{nominal.Super(on.of), on.side}, r.method, line)
		}
	case method == "new" && on.side != instanceSide && on.of != nil:
		r.mention(method, line)
		result.of = r.Use(nominal.Calls, nominal.New(r.Unmention(on.of)).Uncounted(), line)
	case method == "class" && receiver.OK():
		result = value{nominal.Held(on.of), classSide}
	default:
		result = r.send(on, method, line)
	}
	r.matcher(method, arguments, line)
	r.computed(method, receiver, arguments.First(), line)
	r.children(arguments)
	r.expr(whole.Field("block"))
	return result
}

func (r *reader) send(to value, method string, line int) value {
	call := nominal.Call(nominal.Member(to.of, method, nominal.Functions))
	switch to.side {
	case classSide:
		call.AddArgument("", nil)
	case bothSides:
		call.Uncounted()
	case instanceSide:
	}
	return value{of: r.Use(nominal.Calls, call, line)}
}

// require links to a file whose path is written out.
func (r *reader) require(loader string, file syntax.Node) bool {
	specifier := literalName(file)
	if specifier == "" || file.Kind() != "string" {
		return false
	}
	if loader == "require_relative" {
		specifier = "./" + specifier
	}
	r.Use(nominal.Imports, nominal.Module(specifier), file.Line())
	return true
}

var (
	word         = lazy.Regexp(`[A-Za-z_]\w*[?!]?`)
	constantPath = lazy.Regexp(`^(?:::)?[A-Z]\w*(?:::[A-Z]\w*)*$`)
)

// computed notes a call that runs what its first argument names, or that finds classes by itself.
func (r *reader) computed(method string, receiver, first syntax.Node, line int) {
	text := literalText(first, framework.AnyName)
	isLiteral := !strings.Contains(text, framework.AnyName)
	switch method {
	case "send", "__send__", "public_send", "try", "try!", "method", "public_method", "instance_method", "alias_method":
		if isLiteral {
			r.mention(text, line)
		} else if first.OK() {
			framework.NoteMethods(r.Facts, r.From, line, text)
		}
	case "const_get":
		r.constantNamed(text, line)
	case "constantize", "safe_constantize":
		r.constantNamed(literalText(receiver, framework.AnyName), line)
	case "subclasses", "descendants", "each_object", "constants", "unsafe_load", "unsafe_load_file":
		framework.Note(r.Facts, framework.AnyClass, r.From, line)
	case "eval", "instance_eval", "class_eval", "module_eval":
		r.evaluated(first, line)
	case "system", "spawn", "exec", "popen", "sh":
		if !receiver.OK() || slices.Contains([]string{"Kernel", "Process", "IO"}, receiver.Text()) {
			framework.NoteProcess(r.Facts, r.From, line, literalText(first, "$"))
		}
	}
}

// constantNamed covers the constant that a string names.
func (r *reader) constantNamed(text string, line int) {
	if !constantPath().MatchString(text) {
		framework.Note(r.Facts, framework.AnyClass, r.From, line)
		return
	}
	var constant *nominal.Expr
	for name := range strings.SplitSeq(strings.TrimPrefix(text, "::"), "::") {
		if constant == nil {
			constant = r.Name(name, constants)
		} else {
			constant = nominal.Member(constant, name, constants)
		}
	}
	r.Use(nominal.Exposes, constant, line)
}

// evaluated covers source that is given as a string: each of its words may name a method or a constant.
func (r *reader) evaluated(source syntax.Node, line int) {
	if !source.OK() || source.Kind() == "block_argument" {
		return
	}
	if source.Kind() == "heredoc_beginning" { // its body follows the statement
		for source.OK() && source.Next().Kind() != "heredoc_body" {
			source = source.Parent()
		}
		source = source.Next()
	}
	if source.Kind() != "string" && source.Kind() != "heredoc_body" {
		framework.Note(r.Facts, framework.AnyCode, r.From, line)
		return
	}
	if source.Has("interpolation") {
		framework.NoteMethods(r.Facts, r.From, line, framework.AnyName)
	}
	for _, name := range word().FindAllString(source.Text(), -1) {
		if r.mention(name, line); nominal.Capitalized(name) {
			r.Use(nominal.Exposes, r.Name(name, constants), line)
		}
	}
}

// spec reads the calls by which RSpec, Minitest and Rails declare tests and their helpers. It is false for any other.
func (r *reader) spec(n syntax.Node, method string, arguments syntax.Node) bool {
	block := n.Field("block")
	if r.Flags&(graph.TestFile|graph.TestSupport) == 0 || !block.OK() {
		return false
	}
	switch title := literalText(arguments.First(), "…"); method {
	case "it", "test", "specify", "scenario", "should":
		if r.Flags&graph.TestFile == 0 || arguments.First().Kind() != "string" || title == "" {
			return false
		}
		s := nominal.Place(graph.KindFunction, arguments.First(), n, block)
		s.Name, s.Flags = syntax.Signature(method+" "+title), graph.TestCase // a title alone may be the name of a class
		outer := r.frame
		r.Push()
		r.AddSymbol(s)
		r.self, r.inBody = instanceSide, false
		r.children(arguments)
		r.block(block)
		r.Pop()
		r.frame = outer
	case "let", "let!", "subject", "subject!":
		v := r.block(block)
		for _, name := range []string{strings.TrimSuffix(method, "!"), title} {
			r.locals[name] = value{nominal.Held(v.of), v.side}
		}
	default:
		return false
	}
	return true
}

// matcher covers the methods that RSpec's matchers call: be_empty asks empty?, and have_key asks has_key?.
func (r *reader) matcher(name string, arguments syntax.Node, line int) {
	if r.Flags&(graph.TestFile|graph.TestSupport) == 0 {
		return
	}
	for _, form := range [][2]string{{"be_", ""}, {"be_a_", ""}, {"be_an_", ""}, {"have_", "has_"}} {
		if rest, ok := strings.CutPrefix(name, form[0]); ok {
			r.mention(form[1]+rest+"?", line)
		}
	}
	if name == "have_attributes" || name == "its" {
		for _, attribute := range word().FindAllString(arguments.Text(), -1) {
			r.mention(attribute, line)
		}
	}
}

// declareHelpers makes locals of what a group of examples declares anywhere in its body, and of what it describes.
func (r *reader) declareHelpers(body syntax.Node) {
	if r.Flags&(graph.TestFile|graph.TestSupport) == 0 {
		return
	}
	group := body.Parent().Parent()
	if described := group.Field("arguments").First(); group.Field("method").Text() == "describe" && isConstant(described) {
		class := r.expr(described).of
		r.locals["described_class"] = value{nominal.Held(class), classSide}
		r.locals["subject"] = value{of: nominal.Held(class)}
	}
	for n := range body.Children() {
		if method := n.Field("method").Text(); method == "let" || method == "let!" || method == "subject" {
			r.locals[literalName(n.Field("arguments").First())] = value{}
		}
	}
}
