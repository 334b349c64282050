package typescript

import (
	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

// extractor walks one file.
type extractor struct {
	*dynamic.Builder
	tree       *syntax.Tree
	script     bool
	docGrammar *syntax.Grammar // reads the types in comments; nil in TypeScript

	frame    *frame
	blockEnd int
	overload *dynamic.Node // the binding of a signature that has had no body yet

	members       map[member]bool // the members that have symbols, or will
	exported      []string        // local names that an export list makes public
	prototypes    []*dynamic.Node // functions that were given methods
	jsx           *jsxRuntime
	declaresTests bool
}

// frame is the module, namespace or function that is being read.
type frame struct {
	scope     *dynamic.Scope // where var declares
	function  *function      // nil in a module or a namespace
	namespace *dynamic.Node
	this      *dynamic.Node
	class     *dynamic.Node // whose members `this.x = ...` adds to
}

func (x *extractor) after(n syntax.Node) dynamic.Span {
	return dynamic.Span{From: n.End(), To: x.blockEnd}
}

func within(n syntax.Node) dynamic.Span { return dynamic.Span{From: n.Start(), To: n.End()} }

func (x *extractor) children(n syntax.Node) {
	for child := range n.Children() {
		x.statement(child)
	}
}

// block reads a node's children in a scope of their own.
func (x *extractor) block(n syntax.Node) {
	x.Enter(dynamic.BlockScope)
	x.branch(n, x.children)
	x.Leave()
}

// branch reads code that may not run, so that what it assigns is certain only inside it.
func (x *extractor) branch(n syntax.Node, read func(syntax.Node)) {
	outer := x.blockEnd
	x.blockEnd = n.End()
	read(n)
	x.blockEnd = outer
}

func (x *extractor) statement(n syntax.Node) {
	switch n.Kind() {
	case "expression_statement", "ambient_declaration", "labeled_statement", "try_statement", "finally_clause", "switch_statement", "ERROR":
		x.children(n)
	case "lexical_declaration", "variable_declaration":
		for declarator := range n.Children() {
			x.variable(n, declarator)
		}
	case "statement_block", "switch_body":
		x.block(n)
	case "for_statement", "while_statement", "do_statement":
		x.Scope = x.Scope.InLoop(dynamic.Span{From: max(n.Start(), n.Field("initializer").End()+1), To: n.End()})
		x.branch(n, x.children)
		x.Leave()
	case "switch_case", "switch_default", "else_clause":
		x.branch(n, x.children)
	case "return_statement":
		if value := n.First(); value.OK() {
			x.returned(value)
		}
	case "if_statement":
		x.conditional(n)
	case "for_in_statement":
		x.loop(n)
	case "catch_clause":
		x.Enter(dynamic.BlockScope)
		x.pattern(n.Field("parameter"), nil, x.local)
		x.statement(n.Field("body"))
		x.Leave()
	case "import_statement":
		x.importStatement(n)
	case "import_alias":
		x.declare(n, dynamic.Binding(n.First().Text(), dynamic.Forward, nil, x.dotted(n.Last())), dynamic.Span{})
	case "export_statement":
		x.exportStatement(n)
	case "function_declaration", "generator_function_declaration", "function_signature":
		x.functionDeclaration(n)
	case "class_declaration", "abstract_class_declaration":
		x.declare(n, x.namedClass(x.placed(n, n.Field("name")), n), dynamic.Span{})
	case "interface_declaration":
		x.interfaceDeclaration(n)
	case "type_alias_declaration":
		x.typeAlias(n)
	case "enum_declaration":
		x.enum(n)
	case "internal_module", "module":
		x.namespace(n)
	case "", "break_statement", "continue_statement":
	default:
		x.value(n)
	}
}

func (x *extractor) conditional(n syntax.Node) {
	condition, body, alternative := n.Field("condition"), n.Field("consequence"), n.Field("alternative")
	x.value(condition)
	x.narrow(condition, true, within(body))
	x.branch(body, x.statement)
	if alternative.OK() {
		x.narrow(condition, false, within(alternative))
		x.statement(alternative)
	}
	if body.Kind() == "statement_block" {
		body = body.Last()
	}
	switch body.Kind() {
	case "return_statement", "throw_statement", "continue_statement", "break_statement":
		x.narrow(condition, false, x.after(n))
	}
}

// narrow records what instanceof or a type guard proves wherever a condition is known to have an outcome.
func (x *extractor) narrow(condition syntax.Node, outcome bool, span dynamic.Span) {
	left, right := condition.Field("left"), condition.Field("right")
	switch operator := condition.Field("operator").Kind(); {
	case condition.Kind() == "parenthesized_expression":
		x.narrow(condition.First(), outcome, span)
	case operator == "!":
		x.narrow(condition.First(), !outcome, span)
	case operator == "&&" && outcome, operator == "||" && !outcome:
		x.narrow(left, outcome, span)
		x.narrow(right, outcome, span)
	case operator == "instanceof" && outcome && left.Kind() == "identifier":
		x.Scope.Narrow(left.Text(), dynamic.Instance(x.dotted(right)), span)
	case condition.Kind() == "call_expression" && outcome && isFunctionName(condition.First()):
		if subject := condition.Field("arguments").First(); subject.Kind() == "identifier" {
			guarded := dynamic.Member(dynamic.Call(x.dotted(condition.First()), -1), guardMember)
			x.Scope.Narrow(subject.Text(), dynamic.Prefer(guarded, x.Name(subject)), span)
		}
	}
}

func (x *extractor) loop(n syntax.Node) {
	item, body := dynamic.Await(dynamic.Item(x.value(n.Field("right")), -1)), n.Field("body")
	if n.Has("in") {
		item = dynamic.Opaque()
	}
	x.Scope = x.Scope.InLoop(within(n))
	if n.Field("kind").OK() {
		x.pattern(n.Field("left"), item, x.local)
	} else {
		x.assign(n.Field("left"), item, within(body))
	}
	x.branch(body, x.statement)
	x.Leave()
}

func (x *extractor) local(name syntax.Node, value *dynamic.Node) {
	x.Scope.Declare(dynamic.Binding(name.Text(), 0, nil, value), dynamic.Span{})
}

// atTop reports whether the current scope is a module's or a namespace's own.
func (x *extractor) atTop() bool { return x.frame.function == nil && x.Scope == x.frame.scope }

// exportOf returns the export statement around a declaration, or the absent node.
func exportOf(declaration syntax.Node) syntax.Node {
	parent := declaration.Parent()
	if parent.Kind() == "ambient_declaration" {
		parent = parent.Parent()
	}
	if parent.Kind() != "export_statement" {
		return parent.Absent()
	}
	return parent
}

// placed describes the symbol of a declaration in the current scope; its Kind is left to the caller.
func (x *extractor) placed(declaration, name syntax.Node) dynamic.Declaration {
	d := dynamic.Declaration{
		Name: name.Text(), Parent: x.From, Whole: declaration, Head: declaration, Body: name.Parent().Field("body"), NameAt: name,
	}
	if export := exportOf(declaration); export.OK() {
		d.Whole, d.Flags = export, graph.Exported
	}
	return d
}

// declare binds a name that a declaration introduces, and exports it if that says so.
func (x *extractor) declare(declaration syntax.Node, binding *dynamic.Node, span dynamic.Span) {
	scope, export := x.Scope, exportOf(declaration)
	if declaration.Kind() == "variable_declaration" {
		scope = x.frame.scope
	}
	switch {
	case scope != x.Top:
		if x.frame.namespace != nil && scope == x.frame.scope {
			x.frame.namespace.AddMember(binding)
		}
	case x.script:
		if symbol := x.Symbols[binding.Symbol()]; symbol.Kind != graph.KindVariable && symbol.Kind != graph.KindConstant {
			x.Export(globalKey+binding.Name, nil)
		}
	case export.Has("default"):
		binding.Flags |= dynamic.Private
		x.export(defaultExport, x.NameAt(binding.Name, 0))
	case !export.OK():
		binding.Flags |= dynamic.Private
	}
	scope.Declare(binding, span)
}

func (x *extractor) enum(n syntax.Node) {
	d := x.placed(n, n.Field("name"))
	d.Kind = graph.KindType
	object := dynamic.Class(dynamic.Object)
	binding, from := dynamic.Binding(d.Name, 0, nil, object), x.From
	x.From = x.AddSymbol(d, binding)
	for member := range n.Field("body").Children() {
		name := member
		if member.Kind() == "enum_assignment" {
			name = member.Field("name")
			x.value(member.Field("value"))
		}
		constant := dynamic.Binding(propertyName(name), 0, nil, dynamic.Opaque())
		x.AddSymbol(dynamic.Declaration{
			Name: constant.Name, Kind: graph.KindConstant, Flags: d.Flags, Parent: x.From,
			Whole: member, Head: member, Body: member.Absent(), NameAt: name,
		}, constant)
		object.AddMember(constant)
	}
	x.From = from
	x.declare(n, binding, dynamic.Span{})
}

func (x *extractor) namespace(n syntax.Node) {
	name, object := n.Field("name"), dynamic.Class(dynamic.Object)
	d := x.placed(n, name)
	d.Name, d.Kind = propertyName(name), graph.KindVariable // its body runs when the file loads
	binding := dynamic.Binding(d.Name, 0, nil, object)
	outer, from := x.frame, x.From
	x.From = x.AddSymbol(d, binding)
	x.Enter(dynamic.BlockScope)
	x.frame = &frame{scope: x.Scope, namespace: object}
	x.children(n.Field("body"))
	x.Leave()
	x.frame, x.From = outer, from

	for ; name.Kind() == "nested_identifier" || name.Kind() == "member_expression"; name = name.First() { // namespace A.B
		binding.Name = name.Last().Text()
		holder := dynamic.Class(dynamic.Object)
		holder.AddMember(binding)
		binding = dynamic.Binding(name.First().Text(), 0, nil, holder)
	}
	if name.Kind() == "identifier" {
		x.declare(n, binding, dynamic.Span{})
	}
}
