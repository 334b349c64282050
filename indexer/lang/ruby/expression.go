package ruby

import (
	"maps"
	"slices"
	"strings"

	"mars/indexer/framework"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// What a constant may mean.
const constants = nominal.Types | nominal.Values

// children reads each child, and returns the value of the last.
func (r *reader) children(n syntax.Node) (last value) {
	for child := range n.Children() {
		if v := r.expr(child); child.Kind() != "ensure" {
			last = v
		}
	}
	return last
}

// expr reads any syntax, and returns its value if that is known.
func (r *reader) expr(n syntax.Node) value {
	switch n.Kind() {
	case "":
	case "identifier":
		if v, isLocal := r.locals[n.Text()]; isLocal {
			return v
		}
		return r.call(n, n.Absent(), n, n.Absent())
	case "call":
		return r.call(n, n.Field("receiver"), n.Field("method"), n.Field("arguments"))
	case "super":
		return r.call(n, n.Absent(), n, n.Absent())
	case "constant":
		return constantValue(r.Read(n, constants), n.Text())
	case "scope_resolution":
		scope, name := nominal.Package(""), n.Field("name")
		if n.Field("scope").OK() {
			if scope = r.expr(n.Field("scope")).of; !isConstant(n.Field("scope")) { // as in self.class::Parser
				framework.Note(r.Facts, framework.AnyClass, r.From, n.Line())
			}
		}
		return constantValue(r.Use(nominal.Reads, nominal.Member(scope, name.Text(), constants), name.Line()), name.Text())
	case "self":
		if r.inBody && n.FieldName() != "receiver" && n.FieldName() != "value" {
			r.runsOnLoad()
		}
		return r.selfValue()
	case "instance_variable":
		if r.class == nil { // in a block, such as a spec's
			return r.locals[n.Text()]
		}
		return value{of: r.variable(n.Text(), r.self)}
	case "assignment", "operator_assignment":
		return r.assignment(n)
	case "parenthesized_statements", "body_statement", "block_body", "begin":
		return r.children(n)
	case "simple_symbol", "delimited_symbol", "bare_symbol":
		r.symbol(n)
	case "pair":
		if key := n.Field("key"); !n.Field("value").OK() { // {name:} stands for {name: name}
			r.mention(key.Text(), key.Line())
		}
		r.children(n)
	case "block", "do_block", "lambda":
		return r.block(n)
	case "subshell":
		framework.NoteProcess(r.Facts, r.From, n.Line(), literalText(n, "$"))
		r.children(n)
	default:
		r.statement(n)
		if name := literalClasses[n.Kind()]; name != "" {
			return value{of: nominal.Library(name)}
		}
	}
	return value{}
}

var literalClasses = map[string]string{
	"string": "String", "heredoc_beginning": "String", "integer": "Integer", "float": "Float", "array": "Array", "string_array": "Array",
	"symbol_array": "Array", "hash": "Hash", "regex": "Regexp", "range": "Range",
}

func (r *reader) statement(n syntax.Node) {
	switch n.Kind() {
	case "class", "module":
		r.classOrModule(n, n.Field("name"), n.Field("superclass").First(), n.Field("body"))
	case "singleton_class":
		r.singleton(n)
	case "method", "singleton_method":
		r.def(n)
	case "alias":
		r.alias(n, n.Field("name"), n.Field("alias"))
	case "exception_variable":
		r.assign(n.First(), value{})
	case "for":
		r.assign(n.Field("pattern"), value{})
		r.expr(n.Field("value"))
		r.expr(n.Field("body"))
	case "array_pattern", "find_pattern", "as_pattern", "keyword_pattern", "splat_parameter", "hash_splat_parameter":
		for part := range n.Children() {
			if part.Kind() == "identifier" || part.Kind() == "hash_key_symbol" {
				r.locals[part.Text()] = value{}
			}
		}
		r.children(n)
	default:
		r.children(n)
	}
}

// constantValue goes by the convention that only the name of a class or a module has small letters.
func constantValue(constant *nominal.Expr, name string) value {
	if name == strings.ToUpper(name) {
		return value{constant, bothSides}
	}
	return value{constant, classSide}
}

func (r *reader) selfValue() value {
	if r.class == nil {
		return value{}
	}
	return value{r.This, r.self}
}

// symbol covers :name, by which callbacks, delegation and &:name all refer to a method.
func (r *reader) symbol(n syntax.Node) {
	if n.FieldName() != "key" && n.Parent().Kind() != "element_reference" {
		r.mention(literalName(n), n.Line())
	}
	r.children(n)
}

// mention says that the current symbol may cause any method of a name to run.
func (r *reader) mention(name string, line int) {
	if at := (mention{r.From, name}); name != "" && !r.symbolsSeen[at] {
		r.symbolsSeen[at] = true
		r.Use(nominal.Exposes, nominal.Member(nil, name, nominal.Functions), line)
	}
}

// block reads a block or a lambda, and returns what it yields. Its own locals end with it.
func (r *reader) block(n syntax.Node) value {
	outer := r.frame
	const mostLocals = 200 // past it they are shared, so that many blocks do not copy quadratically
	copies := len(r.locals) < mostLocals
	if copies {
		r.locals = maps.Clone(r.locals)
	}
	if r.inBody { // it may be run later, on an instance
		r.self = bothSides
	}
	r.parameters(n.Field("parameters"))
	r.declareHelpers(n.Field("body"))
	last := r.expr(n.Field("body"))
	if copies {
		keepAssignments(outer.locals, r.locals, n.Field("parameters"))
	}
	r.frame = outer
	return last
}

// keepAssignments keeps what a block gave to instance variables, and to the locals around it that its parameters do not hide.
func keepAssignments(outer, inner map[string]value, parameters syntax.Node) {
	hidden := word().FindAllString(parameters.Text(), -1)
	for name, v := range inner {
		if _, isOuter := outer[name]; strings.HasPrefix(name, "@") || isOuter && !slices.Contains(hidden, name) {
			outer[name] = v
		}
	}
}

func (r *reader) assignment(n syntax.Node) value {
	left, right := n.Field("left"), n.Field("right")
	if left.Kind() == "scope_resolution" {
		r.expr(left.Field("scope"))
		left = left.Field("name")
	}
	if left.Kind() == "constant" {
		r.constant(n, left, right)
		return value{}
	}
	if n.Kind() == "operator_assignment" {
		if r.expr(left); !n.Has("||=") {
			r.expr(right)
			return r.assignCall(left)
		}
	}
	v := r.expr(right)
	if right.Kind() != "nil" || left.Kind() != "instance_variable" {
		r.assign(left, v)
	}
	return value{nominal.Held(v.of), v.side}
}

func (r *reader) assign(target syntax.Node, v value) {
	v.of = nominal.Held(v.of)
	switch kind := target.Kind(); {
	case kind == "instance_variable" && r.class != nil:
		r.Push()
		r.Home = r.home
		r.DeclareName(&nominal.Decl{Name: variableName(target.Text(), r.self), Sort: nominal.Values, Type: v.of})
		r.Pop()
	case kind == "identifier", kind == "instance_variable":
		if _, again := r.locals[target.Text()]; again && isConditional(target.Parent()) {
			v = value{}
		}
		r.locals[target.Text()] = v
	case kind == "left_assignment_list", kind == "destructured_left_assignment", kind == "rest_assignment":
		for part := range target.Children() {
			r.assign(part, value{})
		}
	case kind == "call":
		r.assignCall(target)
	default:
		r.expr(target)
	}
}

// isConditional reports whether the statement after an assignment may run without it.
func isConditional(assignment syntax.Node) bool {
	return assignment.Kind() != "assignment" || assignment.Parent().Kind() != "body_statement"
}

// assignCall reads a.b = c, which calls b=.
func (r *reader) assignCall(target syntax.Node) value {
	if name := target.Field("method"); target.Kind() == "call" {
		r.send(r.expr(target.Field("receiver")), name.Text()+"=", name.Line())
	}
	return value{}
}

// literalText returns a string's text, with a mark in place of each part that is computed. Anything else is all computed.
func literalText(n syntax.Node, mark string) string {
	if name := literalName(n); name != "" {
		return name
	}
	if kind := n.Kind(); kind != "string" && kind != "delimited_symbol" && kind != "subshell" && kind != "heredoc_body" {
		return mark
	}
	var text strings.Builder
	for part := range n.Children() {
		if part.Kind() == "interpolation" {
			text.WriteString(mark)
		} else {
			text.WriteString(part.Text())
		}
	}
	return text.String()
}
