package nominal

import (
	"slices"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/lang/syntax"
)

// UseKind says what a piece of code does with an expression.
type UseKind uint8

// The kinds of use.
const (
	Calls UseKind = iota // of a Call
	// Reads takes its value, assigns to it or names it as a type. The last is never "type only": a
	// declared type is enough to run a constructor, a conversion or a deserializer.
	Reads
	Inherits // names it as a supertype
	Imports  // depends on the file that holds it
	Exposes  // may cause it to run, with no call in sight
	declares // of a declaration's Self: links what it overrides, defines or exposes
)

type use struct {
	kind UseKind
	from int32
	line int
	expr *Expr
}

// Context is where in a file the extractor is. Push saves it and Pop restores it.
type Context struct {
	Scope  *Expr  // where names are looked up
	Home   *Expr  // the scope that receives declarations; nil in a function's body, until it needs one
	From   int32  // the symbol to which uses are credited, and the parent of new ones
	Prefix string // of the qualified names of new symbols
	This   *Expr  // the receiver
	InBody bool   // of a function or a block, where a variable is a local
	// LineOffset is added to every line, for source that was cut out of the file and parsed alone.
	LineOffset int
	// Lines is set for source that a macro wrote, and gives the file's line for each of its own. Where the text comes from the
	// macro's body, that is the invocation's line with a minus sign, and no use is recorded.
	Lines []int

	extension *Decl
	locals    int
}

// A Builder collects what one file says.
type Builder struct {
	*lang.Facts
	Context
	Path string

	root    syntax.Node // if Parse was called
	family  *family
	dialect *Dialect
	saved   []Context
	locals  []local
	visible map[string]int // the position, from 1, of the innermost local of each name
	names   map[nameKey]*Expr
	keys    map[string]int // how often each key has been given out
	decls   []*Decl
	spaces  []Space // that have imports, in order
	imports map[Space][]importEntry
	uses    []use
}

type local struct {
	name   string
	value  *Expr
	isType bool
	hides  int
}

type nameKey struct {
	scope *Expr
	name  string
	want  Sort
}

func newBuilder(f *family, d *Dialect, path string) *Builder {
	return &Builder{
		Facts: lang.NewFacts(path), Path: path, family: f, dialect: d,
		visible: map[string]int{}, names: map[nameKey]*Expr{}, keys: map[string]int{}, imports: map[Space][]importEntry{},
	}
}

// Parse returns the root of a file's syntax, and notes any errors in it.
func (b *Builder) Parse(grammar *syntax.Grammar, src []byte) (syntax.Node, error) {
	tree, err := grammar.Parse(src)
	if err != nil {
		return syntax.Node{}, err
	}
	if tree.HasError {
		b.Flags |= graph.Broken
	}
	b.root = tree.Root()
	return b.root, nil
}

// Publish exports a value for the family's hooks to read with Resolver.Published.
func (b *Builder) Publish(key, value string) { b.Export(b.family.key(key), []byte(value)) }

// MayDefineUnseen says, if the file calls a macro at its top level or is broken, that it may hold the
// definition of any prototype that seems to have none.
func (b *Builder) MayDefineUnseen() {
	if b.Flags&graph.Broken != 0 || callsAtTopLevel(b.uses) {
		b.Publish(generatorsKey, "")
	}
}

func callsAtTopLevel(uses []use) bool {
	return slices.ContainsFunc(uses, func(u use) bool { return u.from == 0 && u.kind == Calls })
}

// Push starts a region whose locals and changes to the Context end at the matching Pop.
func (b *Builder) Push() {
	b.Context.locals = len(b.locals)
	b.saved = append(b.saved, b.Context)
}

// Pop ends the innermost region.
func (b *Builder) Pop() {
	b.Context, b.saved = b.saved[len(b.saved)-1], b.saved[:len(b.saved)-1]
	for len(b.locals) > b.Context.locals {
		last := b.locals[len(b.locals)-1]
		b.visible[last.name], b.locals = last.hides, b.locals[:len(b.locals)-1]
	}
}

// Local declares a local variable, or a parameter, that holds a value.
func (b *Builder) Local(name string, value *Expr) { b.addLocal(local{name: name, value: Held(value)}) }

// Refine gives the innermost local of a name another value from here on, when more has been learnt of its type.
func (b *Builder) Refine(name string, value *Expr) {
	if at := b.visible[name]; at > 0 {
		b.locals[at-1].value = Held(value)
	}
}

// LocalType makes a name stand for a type: a type parameter, or Self.
func (b *Builder) LocalType(name string, typ *Expr) {
	b.addLocal(local{name: name, value: Held(typ), isType: true})
}

func (b *Builder) addLocal(l local) {
	l.hides = b.visible[l.name]
	b.locals = append(b.locals, l)
	b.visible[l.name] = len(b.locals)
}

// FindLocal returns the value of the local that a name means, if it means one.
func (b *Builder) FindLocal(name string, want Sort) (*Expr, bool) {
	const maxHidden = 8
	for at, i := b.visible[name], 0; at > 0 && i < maxHidden; at, i = b.locals[at-1].hides, i+1 {
		if l := &b.locals[at-1]; l.isType && want&Types != 0 || !l.isType && want&Values != 0 {
			return l.value, true
		}
	}
	return nil, false
}

// Name is what an identifier means here.
func (b *Builder) Name(name string, want Sort) *Expr {
	if value, ok := b.FindLocal(name, want); ok {
		return value
	}
	return b.NameIn(b.Scope, name, want)
}

// NameIn is what an identifier means in a scope, whatever locals there are.
func (b *Builder) NameIn(scope *Expr, name string, want Sort) *Expr {
	key := nameKey{scope, name, want}
	e := b.names[key]
	if e == nil {
		e = &Expr{op: opName, name: name, want: want, kids: []*Expr{scope}}
		b.names[key] = e
	}
	return e
}

// Use records a use of an expression on a line, and returns the expression.
func (b *Builder) Use(kind UseKind, e *Expr, line int) *Expr {
	if line = b.SourceLine(line); e != nil && line >= 0 && canLink(kind, e) {
		b.uses = append(b.uses, use{kind, b.From, line, e})
	}
	return e
}

// SourceLine turns a line of the source that is being read into one of the file, by LineOffset and Lines.
func (b *Builder) SourceLine(line int) int {
	if line += b.LineOffset; len(b.Lines) > 0 {
		return b.Lines[min(max(line, 1), len(b.Lines))-1]
	}
	return line
}

// canLink is false for a use that can name no symbol, such as reading a local variable.
func canLink(kind UseKind, e *Expr) bool {
	switch e.op {
	case opName, opMember, opApply, opDecl:
		return true
	case opModule:
		return kind == Imports
	case opCall:
		return kind == Calls && e.kid(0) != nil
	}
	return false
}

// Read records a use of what an identifier means.
func (b *Builder) Read(identifier syntax.Node, want Sort) *Expr {
	return b.Use(Reads, b.Name(identifier.Text(), want), identifier.Line())
}

// Inherit turns the latest mention of a type into a use as a supertype, and returns the type.
func (b *Builder) Inherit(typ *Expr) *Expr {
	if i := b.latestUse(typ); i >= 0 {
		b.uses[i].kind = Inherits
	}
	return typ
}

// Unmention drops the latest mention of a type, which a call is about to replace, and returns the type.
func (b *Builder) Unmention(typ *Expr) *Expr {
	if i := b.latestUse(typ); i >= 0 {
		b.uses = slices.Delete(b.uses, i, i+1)
	}
	return typ
}

// Mark returns a position among the uses, for TakeUses.
func (b *Builder) Mark() int { return len(b.uses) }

// UsesSince returns the expressions that were used since a Mark.
func (b *Builder) UsesSince(mark int) (used []*Expr) {
	for _, u := range b.uses[mark:] {
		used = append(used, u.expr)
	}
	return used
}

// TakeUses is UsesSince, and forgets those uses.
func (b *Builder) TakeUses(mark int) []*Expr {
	taken := b.UsesSince(mark)
	b.uses = b.uses[:mark]
	return taken
}

func (b *Builder) latestUse(typ *Expr) int {
	if typ != nil && typ.op == opApply {
		typ = typ.kid(0)
	}
	const maxArguments = 64 // the mentions that may follow it
	for i := len(b.uses) - 1; i >= max(0, len(b.uses)-maxArguments); i-- {
		if b.uses[i].expr == typ {
			return i
		}
	}
	return -1
}

func (b *Builder) finish() *lang.Facts {
	var p packer
	for _, d := range b.decls {
		value := p.packDecl(d)
		b.Export(b.family.key(d.under), value)
		if d.Has(Extension) {
			b.Export(b.family.key(exportKey(anyOwner, d.Name)), value)
			if d.Owner != nil && d.Space != (Space{}) { // an import can name it too
				b.Export(b.family.key(exportKey("", d.Name)), value)
			}
		}
	}
	for _, s := range b.spaces {
		b.Export(b.family.key(importsKey(s)), p.packImports(b.imports[s]))
	}
	if len(b.uses) > 0 {
		b.Data = p.packUses(b.uses)
	}
	return b.Facts
}
