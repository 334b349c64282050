package rust

import (
	"cmp"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// maxMacroDepth bounds how often the same text is parsed again, as the items of a macro inside another.
const maxMacroDepth = 4

func (r *reader) macroRules(it item) {
	if r.isExpanding() {
		return
	}
	r.define(it.Node)
	r.Push()
	defer r.Pop()
	r.EnterBody()
	r.Home = r.macros
	d := &nominal.Decl{Sort: nominal.Macros}
	if !it.attribute("macro_export").OK() {
		d.Flags = nominal.Private
	}
	r.open(it, graph.KindFunction, 0, d)
	defer r.Pop()
	for rule := range it.Children() {
		r.tokens(rule.Field("right"))
		r.anchorImplemented(rule.Field("right"), d)
	}
}

// anchorImplemented ties a macro to the types for which its body has impl blocks.
func (r *reader) anchorImplemented(tree syntax.Node, macro *nominal.Decl) {
	previous := ""
	for token := range tree.All() {
		if (previous == "for" || previous == "impl") && nominal.Capitalized(token.Text()) {
			r.Anchor(r.Name(token.Text(), nominal.Types), macro)
		} else if token.Kind() == "token_repetition" {
			r.anchorImplemented(token, macro)
		}
		previous = token.Kind()
	}
}

func (r *reader) callMacro(name syntax.Node) {
	r.Use(nominal.Calls, nominal.Call(r.NameIn(r.macros, nameOf(name), nominal.Macros)), name.Line())
}

func (r *reader) invocation(n syntax.Node) *nominal.Expr {
	name, arguments := n.Field("macro"), n.Child("token_tree")
	if name.Kind() == "scoped_identifier" {
		name = name.Field("name")
	}
	isItem := !r.InBody && r.From == 0
	if isItem && r.itemsIn(arguments) {
		r.callMacro(name)
		return nil
	}
	if r.callMacro(name); isItem {
		r.generated(arguments)
	}
	if value, ok := r.expansion(name, arguments, isItem); ok {
		return value
	}
	first, ok := r.expressionsIn(arguments)
	if !ok {
		first = r.tokens(arguments)
	}
	switch name.Text() {
	case "format":
		return nominal.Library("String")
	case "concat", "env", "include_str", "stringify":
		return nominal.Library("str")
	case "dbg", "pin":
		return nominal.Held(first)
	case "ready":
		return nominal.Item(first)
	case "vec":
		return nominal.Library("Vec", first)
	}
	return nil
}

// generated allows for what a macro at the top level may write: tests, or methods of the types that it is given.
func (r *reader) generated(arguments syntax.Node) {
	if r.inTestFolder() {
		r.Flags |= graph.InlineTests
	}
	for token := range arguments.Children() {
		if token.Kind() == "identifier" && nominal.Capitalized(token.Text()) && len(r.inline) == 0 && !r.inTestFolder() {
			r.Anchor(r.Name(token.Text(), nominal.Types))
		}
	}
}

// itemsIn reads a macro's arguments as items, if that is what they are.
func (r *reader) itemsIn(arguments syntax.Node) bool {
	text := arguments.Text()
	if r.macroDepth >= maxMacroDepth || len(text) < 2 || text[0] != '{' {
		return false
	}
	// lazy_static's `static ref` is the only part of its input that is not Rust.
	tree, err := r.parser.Parse([]byte(strings.ReplaceAll(text[1:len(text)-1], "static ref ", "static ")))
	if err != nil || tree.HasError {
		return false
	}
	for n := range tree.Root().Children() {
		if kind := n.Kind(); !strings.HasSuffix(kind, "_item") && !strings.HasPrefix(kind, "macro_") && kind != "use_declaration" {
			return false
		}
	}
	r.Push()
	r.macroDepth++
	r.LineOffset += arguments.Line() - 1
	r.itemsOf(tree.Root(), r.inBlock)
	r.macroDepth--
	r.Pop()
	return true
}

// expressionsIn reads a macro's arguments as expressions, if that is what they are, and returns the value of the first.
// Parsing them again takes time, so it is done only for closures, blocks, tuples and type arguments, which tokens cannot follow.
func (r *reader) expressionsIn(arguments syntax.Node) (first *nominal.Expr, ok bool) {
	text := arguments.Text()
	if r.macroDepth >= maxMacroDepth || len(text) < 2 || text[0] == '{' || !needsSyntax(arguments) {
		return nil, false
	}
	tree, err := r.parser.Parse([]byte("[" + text[1:len(text)-1] + "];"))
	if err != nil || tree.HasError {
		return nil, false
	}
	r.Push()
	r.macroDepth++
	r.LineOffset += arguments.Line() - 1
	for n := range tree.Root().First().First().Children() {
		if n.Kind() == "assignment_expression" { // a named argument
			n = n.Field("right")
		}
		first = cmp.Or(first, r.expr(n))
	}
	r.macroDepth--
	r.Pop()
	return first, true
}

func needsSyntax(tree syntax.Node) bool {
	previous, isOperand := "", false // the latter for brackets that hold no call's arguments
	for token := range tree.All() {
		switch kind := token.Kind(); {
		case kind == "|", kind == "||", kind == "<", kind == "." && isOperand:
			return true
		case kind == "token_tree" && (token.Text()[0] == '{' || needsSyntax(token)):
			return true
		}
		follows := token.CommasBefore() == 0 && slices.Contains([]string{"identifier", "token_tree", "!", "?"}, previous)
		isOperand = token.Kind() == "token_tree" && !follows
		previous = token.Kind()
	}
	return false
}

// attribute reads one that may name the repo's code: a macro, a derive, or a path in a string.
func (r *reader) attribute(n syntax.Node) {
	name := n.First()
	if name.Kind() == "scoped_identifier" {
		name = name.Field("name")
	}
	if slices.Contains([]string{"cfg", "allow", "deny", "warn", "inline", "doc", "test", "must_use", "repr", "deprecated"}, name.Text()) {
		return
	}
	if name.Text() != "derive" {
		r.Use(nominal.Exposes, r.NameIn(r.macros, name.Text(), nominal.Macros), name.Line())
	}
	for token := range n.Field("arguments").Children() {
		switch text := strings.Trim(token.Text(), `"`); {
		case name.Text() == "derive":
			r.Use(nominal.Reads, r.NameIn(r.macros, text, nominal.Macros), token.Line())
		case token.Kind() == "identifier" || token.Kind() == "string_literal" && !strings.ContainsAny(text, " -."):
			r.Use(nominal.Exposes, r.Name(text[strings.LastIndexByte(text, ':')+1:], nominal.Functions), token.Line())
		}
	}
}

// tokens reads the paths, calls and member accesses in a macro's arguments, and returns the value of the first.
func (r *reader) tokens(tree syntax.Node) (first *nominal.Expr) {
	r.Push()
	defer r.Pop()
	s := tokenScan{reader: r, list: slices.Collect(tree.All()), absent: tree.Absent()}
	for s.at < len(s.list) {
		start := s.at
		if value := s.next(); start == 0 && (s.at >= len(s.list) || s.peek(0).CommasBefore() > 0) {
			first = value
		}
	}
	return first
}

type tokenScan struct {
	*reader
	list    []syntax.Node
	absent  syntax.Node
	at      int
	inPipes bool // among a closure's parameters
}

func (s *tokenScan) peek(offset int) syntax.Node {
	if i := s.at + offset; i >= 0 && i < len(s.list) {
		return s.list[i]
	}
	return s.absent
}

// opens reports whether the next token is a bracket that touches the one before it.
func (s *tokenScan) opens(bracket byte) bool {
	n := s.peek(0)
	return n.Kind() == "token_tree" && n.Text()[0] == bracket && n.Start() == s.peek(-1).End()
}

// next reads one token, or the whole chain that it starts.
func (s *tokenScan) next() *nominal.Expr {
	token, before := s.peek(0), s.peek(-1)
	s.at++
	switch token.Kind() {
	case "|":
		s.inPipes = !s.inPipes && (!before.Named() || token.CommasBefore() > 0)
	case "token_tree", "token_repetition":
		s.tokens(token)
		return s.chain(nil)
	case "string_literal", "raw_string_literal":
		return s.chain(nominal.Library("str"))
	case "identifier", "self", "crate", "super", "metavariable":
		binds := s.inPipes || before.Kind() == "let" || before.Kind() == "for" || before.Kind() == "mut" && s.peek(-2).Kind() == "let"
		switch next := s.peek(0); {
		case binds && !nominal.Capitalized(token.Text()) && next.Kind() != "::":
			s.bind(token)
		case before.Kind() == "fn", next.Kind() == ":", next.Kind() == "=" && !nominal.Capitalized(token.Text()):
		default:
			return s.chain(s.segment(func(want nominal.Sort) *nominal.Expr { return s.root(token, want) }, named))
		}
	}
	return nil
}

func (s *tokenScan) bind(name syntax.Node) {
	var typ *nominal.Expr
	if s.peek(0).Kind() == ":" && s.peek(1).Kind() == "identifier" && s.peek(2).Kind() != "::" && s.peek(2).Kind() != "<" {
		typ = s.Name(s.peek(1).Text(), nominal.AnyType)
	}
	s.Local(s.variableName(name), typ)
}

// segment records the use of the name just read, as what follows it shows that use to be.
func (s *tokenScan) segment(name func(nominal.Sort) *nominal.Expr, want nominal.Sort) *nominal.Expr {
	token, callable := s.peek(-1), want
	if want == nominal.Values { // after a dot
		callable = nominal.Functions
	}
	switch next := s.peek(0).Kind(); {
	case next == "!" && s.peek(1).Kind() == "token_tree" && s.peek(0).Start() == token.End():
		s.callMacro(token)
		return nil
	case next == "::" && s.peek(1).Kind() != "<":
		return s.Use(nominal.Reads, name(nominal.Prefixes), token.Line())
	case next == "::" && !nominal.Capitalized(token.Text()):
		s.Use(nominal.Calls, nominal.Call(name(callable)).Uncounted(), token.Line())
		return nil
	case s.opens('('):
		s.tokens(s.peek(0))
		s.at++
		return s.Use(nominal.Calls, nominal.Call(name(callable)).Uncounted(), token.Line())
	}
	return s.Use(nominal.Reads, name(want), token.Line())
}

func (s *tokenScan) chain(value *nominal.Expr) *nominal.Expr {
	for {
		joint, name := s.peek(0), s.peek(1)
		switch {
		case joint.Kind() == "?":
			s.at++
			value = nominal.Item(value)
		case s.opens('['):
			s.tokens(joint)
			s.at++
			value = nominal.Index(value)
		case joint.Kind() == "." && (name.Kind() == "await" || name.Kind() == "integer_literal"):
			if s.at += 2; name.Kind() == "await" {
				value = nominal.Awaited(value)
			} else {
				value = nominal.Member(value, name.Text(), nominal.Values)
			}
		case (joint.Kind() == "." || joint.Kind() == "::") && (name.Kind() == "identifier" || name.Kind() == "default" || name.Kind() == "super"):
			object, want := value, named
			if s.at += 2; joint.Kind() == "." {
				want = nominal.Values
			}
			value = s.segment(func(want nominal.Sort) *nominal.Expr { return step(object, name, want) }, want)
		case joint.Kind() == ">" && name.Kind() == "::": // the end of a type's arguments
			s.at++
			value = nil
		default:
			return value
		}
	}
}
