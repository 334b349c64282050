package dynamic

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/lang/syntax"
)

// Version changes whenever this package would encode or link a file differently. A language adds
// its own count of changes to it.
const Version = 8000

// UseKind says what a piece of code does with an expression.
type UseKind uint8

// The kinds of use.
const (
	Calls       UseKind = iota // calls or constructs it
	Applies                    // calls it if it is a function, as f.call() does
	Reads                      // takes its value, to pass on or to keep
	Writes                     // assigns to it
	Selects                    // takes its value only to reach a member
	Mentions                   // names it and runs nothing: an annotation, an import list
	Extends                    // inherits from it
	Implements                 // declares that it satisfies it
	Imports                    // loads it, if it is a module
	ImportsType                // takes only types from that module
	Loads                      // causes that module to load, with no import in sight
	LoadsAll                   // may load any module of that Group
	UsesAll                    // and may use whatever they offer
	Exposes                    // may cause it to run, with no call in sight
	Reflects                   // takes from it a member whose name is computed
	Completes                  // ends a Class, whose overrides and exposed methods can now be linked

	decorates
	lends
)

type use struct {
	kind UseKind
	from int32
	line int
	node *Node
}

// A Builder collects what one file says.
type Builder struct {
	*lang.Facts
	Top   *Scope // the file's scope
	Scope *Scope // the current one
	From  int32  // the symbol to which uses are credited

	qualifier   string
	uses        []use
	assignments []lateAssignment
	nodes       int // roughly, for the packer's budget
}

type lateAssignment struct {
	scope *Scope
	assignment
}

// NewBuilder starts a file.
func NewBuilder(d *Dialect, path string, tree *syntax.Tree) *Builder {
	top := newTopScope()
	b := &Builder{Facts: lang.NewFacts(path), Top: top, Scope: top, qualifier: d.Qualifier(path), nodes: tree.Root().End()}
	if tree.HasError {
		b.Flags |= graph.Broken
	}
	return b
}

// Enter opens a scope inside the current one.
func (b *Builder) Enter(kind ScopeKind) { b.Scope = b.Scope.Inner(kind) }

// Leave closes the current scope.
func (b *Builder) Leave() { b.Scope = b.Scope.Parent }

// Name is the value of an identifier in the current scope.
func (b *Builder) Name(identifier syntax.Node) *Node {
	return b.NameAt(identifier.Text(), identifier.Start())
}

// NameAt is Name for a name that is not a node of the tree.
func (b *Builder) NameAt(name string, position int) *Node {
	return &Node{op: opName, Name: name, index: int32(position), scope: b.Scope}
}

// Assign gives another value to a name that the current scope or an outer one declares, perhaps
// further down the file.
func (b *Builder) Assign(binding *Node, span Span) {
	b.assignments = append(b.assignments, lateAssignment{b.Scope, assignment{span, binding}})
}

// Use records a use of an expression on a line, and returns the expression.
func (b *Builder) Use(kind UseKind, n *Node, line int) *Node {
	if n != nil {
		b.uses = append(b.uses, use{kind, b.From, line, n})
	}
	return n
}

// Expose notes that the current symbol may cause a declaration's symbol to run, with no call in sight.
func (b *Builder) Expose(declaration *Node) {
	if declaration.symbol != nil {
		b.Use(Exposes, &Node{op: opBinding, symbol: declaration.symbol}, b.Symbols[declaration.symbol.index].NameLine)
	}
}

// RunsOnLoad notes that making the current symbol's value, if it is a top-level variable, runs code
// that no call names.
func (b *Builder) RunsOnLoad() {
	if s := &b.Symbols[b.From]; s.Parent == 0 && (s.Kind == graph.KindVariable || s.Kind == graph.KindConstant) {
		s.Flags |= graph.Initializer
	}
}

// Decorated is Expose, unless each of the decorators turns out to be a Wrapper.
func (b *Builder) Decorated(declaration *Node, decorators []*Node) {
	if declaration.symbol != nil {
		parts := append([]*Node{{op: opBinding, symbol: declaration.symbol}}, decorators...)
		b.Use(decorates, node(opList, parts...), b.Symbols[declaration.symbol.index].NameLine)
	}
}

// Lend notes that a value is an argument of a callee that may be outside code.
func (b *Builder) Lend(callee, argument *Node, line int) {
	root := callee
	for root != nil && root.op == opMember {
		root = root.kid(0)
	}
	if root == nil || root.op != opName || argument == nil || argument.op != opName && argument.op != opMember && argument.op != opCall {
		return
	}
	if holder := b.Scope.Holder(root.Name); holder != nil && holder.Own(root.Name).Flags&Forward != 0 {
		b.Use(lends, node(opList, callee, argument), line)
	}
}

// UseCount returns a mark for ForgetUses.
func (b *Builder) UseCount() int { return len(b.uses) }

// ForgetUses drops the uses recorded since a mark, for syntax that has to be read twice.
func (b *Builder) ForgetUses(mark int) { b.uses = b.uses[:mark] }

// A Declaration places a symbol in the source.
type Declaration struct {
	Name   string
	Kind   graph.Kind
	Flags  graph.SymbolFlags
	Parent int32

	Whole  syntax.Node // with its decorators and modifiers; its comment is the one above this
	Head   syntax.Node // where the signature starts
	Body   syntax.Node // where the signature ends; absent if it is all of Head
	NameAt syntax.Node
}

// maxQualifiedName keeps the names in deeply nested code from growing quadratically.
const maxQualifiedName = 400

// AddSymbol adds a symbol, ties the given declarations to it, and returns its index.
func (b *Builder) AddSymbol(d Declaration, nodes ...*Node) int32 {
	name := strings.Clone(strings.ToValidUTF8(d.Name, "\uFFFD"))
	prefix := b.Symbols[d.Parent].QualifiedName + "."
	if d.Parent == 0 || len(prefix) > maxQualifiedName {
		prefix = b.qualifier
	}
	s := graph.Symbol{
		Name: name, QualifiedName: prefix + name, Kind: d.Kind, Flags: d.Flags, Parent: d.Parent,
		StartLine: d.Whole.Line(), EndLine: d.Whole.EndLine(), NameLine: d.NameAt.Line(),
		Signature: d.Head.Header(d.Body),
	}
	s.DocStart, s.DocEnd = d.Whole.CommentAbove()
	tie := &symbol{index: b.Add(s), kind: d.Kind}
	for _, n := range nodes {
		n.symbol = tie
	}
	return tie.index
}

// Symbol returns the index of the symbol that a declaration is tied to, or 0.
func (n *Node) Symbol() int32 {
	if n == nil || n.symbol == nil {
		return 0
	}
	return n.symbol.index
}

// Tie ties a declaration to a symbol that was already added.
func (b *Builder) Tie(n *Node, index int32) {
	n.symbol = &symbol{index: index, kind: b.Symbols[index].Kind}
}

// ShareSymbol ties n to the symbol of another declaration.
func (n *Node) ShareSymbol(other *Node) { n.symbol = other.symbol }

// Finish binds the file's local names and returns its facts.
func (b *Builder) Finish() *lang.Facts {
	for _, a := range b.assignments {
		if v, _ := a.scope.find(a.binding.Name, nil); v != nil {
			if v.scope.function != a.scope.function {
				a.Span = Span{}
			}
			v.add(a.binding, a.Span)
		}
	}
	p := newPacker(b)
	path := b.Symbols[0].QualifiedName
	var public []string
	for _, v := range b.Top.sorted() {
		bindings := v.bindings()
		if !hasAny(bindings, Private, false) && isForward(bindings) {
			continue // its uses hold a copy
		}
		b.Export(declarationKey(path, v.name), p.packDeclaration(v, bindings))
		if hasAny(bindings, Private, false) {
			public = append(public, v.name)
		}
	}
	if len(public) > 0 {
		b.Export(listKey(path), []byte(strings.Join(public, "\x00")))
	}
	b.ExportImports(b.absoluteImports())
	b.Data = p.packUses(b.uses)
	return b.Facts
}

func (b *Builder) absoluteImports() (modules []string) {
	for _, u := range b.uses {
		if u.node.op == opModule && (u.kind == Imports || u.kind == ImportsType) && !strings.HasPrefix(u.node.Name, ".") {
			modules = append(modules, u.node.Name)
		}
	}
	return modules
}

// hasAny reports whether some node has (or, for false, lacks) a flag.
func hasAny(nodes []*Node, flag Flags, set bool) bool {
	for _, n := range nodes {
		if (n.Flags&flag != 0) == set {
			return true
		}
	}
	return false
}

func isForward(bindings []*Node) bool {
	return len(bindings) <= maxValues && !hasAny(bindings, Forward, false)
}

func declarationKey(path, name string) string { return "decl:" + path + ":" + name }

func listKey(path string) string { return "decls:" + path }
