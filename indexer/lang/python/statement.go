package python

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

// extractor walks one file.
type extractor struct {
	*dynamic.Builder
	grammar *syntax.Grammar

	frame        *frame
	blockEnd     int                      // where the innermost block ends
	typesOnly    bool                     // inside `if TYPE_CHECKING:`
	reflected    bool                     // in an annotation that a framework may act on
	typeParams   []*dynamic.Node          // declared in brackets by the enclosing definitions
	parametrized map[string]*dynamic.Node // by the decorators of the current function
	callbacks    callbacks
	quoted       *syntax.Node // the string whose text is being read as an annotation
}

// frame is the module, class body or function that is being read.
type frame struct {
	scope    *dynamic.Scope
	class    *class    // the class whose body or method this is, or lies within
	function *function // nil in a module or a class body
	outer    map[string]bool
}

func (x *extractor) block(n syntax.Node) {
	outer := x.blockEnd
	x.blockEnd = n.End()
	for statement := range n.Children() {
		x.statement(statement)
	}
	x.blockEnd = outer
}

// after is the span in which what n assigns is certain.
func (x *extractor) after(n syntax.Node) dynamic.Span {
	return dynamic.Span{From: n.End(), To: x.blockEnd}
}

func within(n syntax.Node) dynamic.Span { return dynamic.Span{From: n.Start(), To: n.End()} }

func (x *extractor) statement(n syntax.Node) {
	switch n.Kind() {
	case "expression_statement":
		for e := range n.Children() {
			x.value(e)
		}
	case "block":
		x.block(n)
	case "function_definition":
		x.functionDefinition(n, n)
	case "class_definition":
		x.classDefinition(n, n)
	case "decorated_definition":
		if definition := n.Field("definition"); definition.Kind() == "class_definition" {
			x.classDefinition(n, definition)
		} else {
			x.functionDefinition(n, definition)
		}
	case "import_statement":
		x.importModules(n)
	case "import_from_statement":
		x.importNames(n)
	case "return_statement":
		if value := n.First(); value.OK() {
			x.frame.function.addReturn(x.expecting(value, x.frame.function.expectedResult()))
		}
	case "if_statement", "elif_clause":
		x.conditional(n)
	case "for_statement":
		x.assign(n.Field("left"), dynamic.Item(x.value(n.Field("right")), -1), within(n.Field("body")))
		x.Scope = x.Scope.InLoop(within(n))
		x.block(n.Field("body"))
		x.Leave()
		x.statement(n.Field("alternative"))
	case "while_statement":
		x.Scope = x.Scope.InLoop(within(n))
		x.children(n)
		x.Leave()
	case "with_item":
		x.withItem(n.Field("value"))
	case "except_clause":
		x.exceptClause(n)
	case "assert_statement":
		x.children(n)
		x.narrow(n.First(), true, x.after(n))
	case "global_statement", "nonlocal_statement":
		x.declareOuter(n)
	case "type_alias_statement":
		x.typeAlias(n)
	case "case_pattern":
		x.casePattern(n)
	case "else_clause", "try_statement", "finally_clause", "with_statement", "with_clause",
		"match_statement", "case_clause", "ERROR":
		x.children(n)
	case "", "future_import_statement":
	default:
		x.value(n)
	}
}

func (x *extractor) children(n syntax.Node) {
	for child := range n.Children() {
		x.statement(child)
	}
}

func (x *extractor) conditional(n syntax.Node) {
	condition, body := n.Field("condition"), n.Field("consequence")
	x.value(condition)
	x.narrow(condition, true, within(body))
	outer := x.typesOnly
	x.typesOnly = outer || finalName(condition) == "TYPE_CHECKING"
	x.block(body)
	x.typesOnly = outer
	for alternative := body.Next(); alternative.OK(); alternative = alternative.Next() {
		x.narrow(condition, false, within(alternative))
		x.statement(alternative)
	}
	switch body.Last().Kind() {
	case "return_statement", "raise_statement", "continue_statement", "break_statement":
		if n.Kind() == "if_statement" {
			x.narrow(condition, false, x.after(n))
		}
	}
}

// narrow records what isinstance proves wherever a condition is known to have an outcome.
func (x *extractor) narrow(condition syntax.Node, outcome bool, span dynamic.Span) {
	switch condition.Kind() {
	case "parenthesized_expression":
		x.narrow(condition.First(), outcome, span)
	case "not_operator":
		x.narrow(condition.First(), !outcome, span)
	case "boolean_operator":
		if condition.Has("and") == outcome {
			x.narrow(condition.Field("left"), outcome, span)
			x.narrow(condition.Field("right"), outcome, span)
		}
	case "call":
		subject := condition.Field("arguments").First()
		if outcome && subject.Kind() == "identifier" && condition.Field("function").Text() == "isinstance" {
			x.Scope.Narrow(subject.Text(), x.instances(subject.Next()), span)
		}
	}
}

// instances is an instance of the class, or one of the tuple of classes, that n names.
func (x *extractor) instances(n syntax.Node) *dynamic.Node {
	if n.Kind() != "tuple" && n.Kind() != "binary_operator" {
		return dynamic.Instance(x.dotted(n))
	}
	var alternatives []*dynamic.Node
	for class := range n.Children() {
		alternatives = append(alternatives, x.instances(class))
	}
	return dynamic.Union(alternatives...)
}

// dotted is the value of a.b.c, with no use recorded.
func (x *extractor) dotted(n syntax.Node) *dynamic.Node {
	switch n.Kind() {
	case "identifier":
		return x.name(n)
	case "attribute":
		return dynamic.Member(x.dotted(n.Field("object")), n.Field("attribute").Text())
	}
	return nil
}

func (x *extractor) withItem(n syntax.Node) {
	if n.Kind() != "as_pattern" {
		x.value(n)
		return
	}
	manager, enter := x.value(n.First()), "__enter__"
	if n.Parent().Parent().Parent().Has("async") {
		enter = "__aenter__"
	}
	entered := dynamic.Prefer(dynamic.Call(dynamic.Member(manager, enter), 0), manager)
	x.assign(n.Field("alias").First(), entered, x.after(n))
}

func (x *extractor) exceptClause(n syntax.Node) {
	for child := range n.Children() {
		switch child.Kind() {
		case "block":
			x.block(child)
		case "as_pattern":
			x.tested(child.First())
			x.assign(child.Field("alias").First(), x.instances(child.First()), within(n.Last()))
		default:
			x.tested(child)
		}
	}
}

// casePattern reads the classes and constants that a pattern names, and binds what it captures.
func (x *extractor) casePattern(n syntax.Node) {
	for child := range n.Children() {
		switch first := child.First(); {
		case child.Kind() == "identifier" && n.Kind() != "keyword_pattern":
			x.assign(child, nil, x.after(child))
		case child.Kind() != "dotted_name":
			x.casePattern(child)
		case !first.Next().OK() && n.Kind() != "class_pattern":
			x.assign(first, nil, x.after(child))
		default:
			value := x.Use(dynamic.Selects, x.name(first), first.Line())
			for part := first.Next(); part.OK(); part = part.Next() {
				value = x.Use(dynamic.Selects, dynamic.Member(value, part.Text()), part.Line())
			}
		}
	}
}

func (x *extractor) declareOuter(n syntax.Node) {
	if x.frame.function == nil {
		return
	}
	if x.frame.outer == nil {
		x.frame.outer = map[string]bool{}
	}
	for name := range n.Children() {
		x.frame.outer[name.Text()] = true
		if n.Kind() == "global_statement" {
			x.Top.Declare(dynamic.Binding(name.Text(), 0, nil, dynamic.Nothing()), dynamic.Span{})
		}
	}
}

// declare binds a name in the current module, class or function.
func (x *extractor) declare(binding *dynamic.Node, span dynamic.Span) {
	if x.frame.outer[binding.Name] {
		x.Assign(binding, span)
		return
	}
	x.frame.scope.Declare(binding, span)
	if x.inClassBody() {
		x.frame.class.node.AddMember(binding)
	}
}

func (x *extractor) inClassBody() bool { return x.frame.function == nil && x.frame.class != nil }

// document takes a body's docstring as the documentation of a symbol.
func (x *extractor) document(symbol int32, body syntax.Node) {
	if text := body.First().First(); body.First().Kind() == "expression_statement" && text.Kind() == "string" {
		x.Symbols[symbol].DocStart, x.Symbols[symbol].DocEnd = text.Line(), text.EndLine()
	}
}

// visibility is the Exported flag of a name declared in the current frame.
func (x *extractor) visibility(name string) graph.SymbolFlags {
	if x.frame.function != nil || strings.HasPrefix(name, "_") && !isDunder(name) {
		return 0
	}
	return graph.Exported
}

func isDunder(name string) bool {
	return strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__")
}
