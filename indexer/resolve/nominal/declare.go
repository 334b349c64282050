package nominal

import (
	"strconv"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
)

// Bounds that keep deeply nested code from growing quadratically.
const (
	maxScopeDepth    = 64
	maxQualifiedName = 400
)

// enter opens a scope inside the current one.
func (b *Builder) enter(o op, name string, receiver *Expr) *Expr {
	scope := &Expr{op: o, name: name, kids: []*Expr{b.Scope, receiver}}
	if b.Scope != nil {
		scope.n = b.Scope.n + 1
	}
	if scope.n <= maxScopeDepth {
		b.Scope = scope
	}
	return scope
}

// EnterPackage opens the shared namespace with a full name, and makes it the Home.
func (b *Builder) EnterPackage(name string) { b.Home = b.enter(opSpace, name, nil) }

// EnterNamespace declares a shared namespace inside the Home, and opens it.
func (b *Builder) EnterNamespace(name string) {
	full := name
	if b.Home != nil && b.Home.name != "" && len(b.Home.name) < maxQualifiedName {
		full = b.Home.name + "." + name
	}
	b.DeclareName(&Decl{Name: name, Sort: Spaces, Type: Package(full)})
	b.EnterPackage(full)
	b.Qualify(name)
}

// EnterLocal opens a scope of this file alone and returns it. The file's own has no name.
func (b *Builder) EnterLocal(name string) *Expr { return b.enter(opLocal, name, nil) }

// EnterBlock opens a Home for the declarations in a block.
func (b *Builder) EnterBlock() { b.Home = b.EnterLocal(b.uniqueKey(b.Prefix + "{")) }

// EnterModules opens the scope of the names that Dialect.Module resolves.
func (b *Builder) EnterModules() { b.enter(opModules, "", nil) }

// EnterReceiver makes a value's members nameable without a prefix.
func (b *Builder) EnterReceiver(value *Expr) { b.enter(opInside, "", value) }

// Receiver is the innermost of the values given to EnterReceiver that exists: a lambda's may not.
func (b *Builder) Receiver() *Expr { return wrap(opReceiver, b.Scope) }

// EnterType opens the body of a type. Its members need no prefix unless explicit is set.
func (b *Builder) EnterType(d *Decl, explicit bool) {
	variables := make([]*Expr, len(d.TypeParams))
	for i, name := range d.TypeParams {
		variables[i], _ = b.FindLocal(name, Types)
	}
	b.This = Held(Apply(d.Self(), variables...))
	b.Home, b.extension, b.InBody = &Expr{op: opLocal, name: d.key, decl: d}, nil, false
	if d.FullName != "" {
		b.Home.op, b.Home.name = opSpace, d.FullName
	}
	if !explicit {
		b.EnterReceiver(b.This)
	}
}

// EnterBody opens the body of a function or a block, where declarations are local.
func (b *Builder) EnterBody() { b.Home, b.extension, b.InBody = nil, nil, true }

// HomeType returns the type whose body is open, or nil.
func (b *Builder) HomeType() *Decl {
	if b.Home == nil {
		return nil
	}
	return b.Home.decl
}

// Qualify adds a name to the qualified names of the symbols that follow.
func (b *Builder) Qualify(name string) {
	if len(b.Prefix) < maxQualifiedName {
		b.Prefix += strings.ToValidUTF8(name, "\uFFFD") + b.dialect.Separator
	}
}

// Import adds an entry to a scope's imports. name may be Wildcard or Include.
func (b *Builder) Import(scope *Expr, name string, target *Expr) {
	if scope == nil { // in a block that is broken
		return
	}
	s := scope.space(b.Path)
	if b.imports[s] == nil {
		b.spaces = append(b.spaces, s)
	}
	b.imports[s] = append(b.imports[s], importEntry{name, target})
}

func (e *Expr) space(file string) Space {
	if e.op == opSpace {
		return Space{Name: e.name}
	}
	return Space{file, e.name}
}

// Place returns a symbol for a declaration whose signature ends at body, which may be absent.
func Place(kind graph.Kind, name, whole, body syntax.Node) graph.Symbol {
	s := graph.Symbol{
		Name: name.Text(), Kind: kind, StartLine: whole.Line(), EndLine: whole.EndLine(),
		NameLine: name.Line(), Signature: whole.Header(body),
	}
	s.DocStart, s.DocEnd = whole.CommentAbove()
	return s
}

// uniqueKey numbers repeated names as lang.Keys does.
func (b *Builder) uniqueKey(name string) string {
	b.keys[name]++
	if n := b.keys[name]; n > 1 || name == "" {
		return name + "#" + strconv.Itoa(n)
	}
	return name
}

// AddSymbol adds a symbol that no name leads to, credits the uses that follow to it, and returns its key.
func (b *Builder) AddSymbol(s graph.Symbol) string {
	s.Name = strings.Clone(strings.ToValidUTF8(s.Name, "\uFFFD"))
	s.QualifiedName, s.Parent = b.Prefix+s.Name, b.From
	for _, line := range []*int{&s.StartLine, &s.EndLine, &s.NameLine, &s.DocStart, &s.DocEnd} {
		if *line > 0 {
			*line += b.LineOffset
		}
	}
	b.From = b.Add(s)
	b.Qualify(s.Name)
	return b.uniqueKey(s.QualifiedName)
}

// Open declares a symbol in the Home and starts its region, which the caller ends with Pop. Until
// the file is done, the caller may go on filling in d, but for its Name and Owner.
func (b *Builder) Open(s graph.Symbol, d *Decl) *Decl {
	if d.Name == "" {
		d.Name = s.Name
	}
	b.place(d)
	b.Push()
	d.key = b.AddSymbol(s)
	d.index = b.From
	if d.Sort&Types != 0 || d.Owner != nil || d.Has(Overriding|Prototype|Definition) {
		b.uses = append(b.uses, use{declares, d.index, b.Symbols[d.index].NameLine, d.Self()})
	}
	if b.extension != nil && d.Has(Overriding) {
		b.extension.runs = append(b.extension.runs, d.key)
	}
	if owner := b.HomeType(); owner != nil && s.Flags&graph.TestCase != 0 {
		owner.runs = append(owner.runs, d.key)
	} else if owner != nil && d.Has(Required) {
		owner.requires = append(owner.requires, d.Name)
	}
	return d
}

// DeclareName declares something that has no symbol: a namespace, a class with no name.
func (b *Builder) DeclareName(d *Decl) *Decl {
	if d.Flags |= anonymous; d.Name == "" {
		d.Name = "{}"
	}
	b.place(d)
	d.key = b.uniqueKey(b.Prefix + "{" + d.Name)
	return d
}

// DeclareFor declares something that is written nowhere, and whose uses are those of another declaration: a field's getter.
func (b *Builder) DeclareFor(source, d *Decl) {
	b.place(d)
	d.key = source.key
}

// DeclareAgain makes a finished declaration a name in another scope too.
func (b *Builder) DeclareAgain(d *Decl, home *Expr) {
	again := *d
	b.Push()
	b.Home = home
	b.place(&again)
	b.Pop()
}

// place decides where a declaration is published.
func (b *Builder) place(d *Decl) {
	if b.extension != nil && d.Owner == nil {
		d.Owner = b.extension.Owner
	} else if b.Home == nil {
		b.EnterBlock()
	}
	owner := ""
	if b.extension == nil && (d.Owner == nil || d.Has(Extension)) {
		d.Space = b.Home.space(b.Path)
		if typ := b.Home.decl; typ != nil {
			if owner = typ.Name; d.Has(Overriding|Prototype) || b.dialect.OpenExtensions {
				d.home = typ.Self()
			}
		}
	}
	if d.Owner != nil {
		owner = ownerName(d.Owner)
	}
	d.under = exportKey(owner, d.Name)
	b.decls = append(b.decls, d)
}

func ownerName(owner *Expr) string {
	if name := owner.Head(); name != "" {
		return name
	}
	return unnamedOwner
}

// Extend opens a block that adds supertypes and members to a type that is declared elsewhere.
func (b *Builder) Extend(typ *Expr, line int, bases ...*Expr) *Decl {
	if typ == nil {
		typ = Variable("")
	}
	b.extension = b.DeclareName(&Decl{Name: extensionsName, Flags: extends, Owner: typ, Bases: bases})
	line = b.SourceLine(line)
	b.uses = append(b.uses, use{declares, b.From, max(line, -line), b.extension.Self()})
	b.This = Held(typ)
	return b.extension
}

// AnchorExtension says that what a block adds to a library's type may run wherever another type is used.
func (b *Builder) AnchorExtension(typ *Expr, block *Decl) {
	if len(block.runs) > 0 {
		b.DeclareName(&Decl{Name: extensionsName, Flags: extends | anchored, Owner: typ, Type: block.Owner, runs: block.runs})
	}
}

// Anchor says that some declarations may run, with no call in sight, wherever a type is used. With
// none, it is the file's top level that may.
func (b *Builder) Anchor(typ *Expr, decls ...*Decl) {
	if typ.Head() == "" {
		return
	}
	anchor := b.DeclareName(&Decl{Name: extensionsName, Flags: extends | anchored, Owner: typ})
	for _, d := range decls {
		anchor.runs = append(anchor.runs, d.key)
	}
	if len(decls) == 0 {
		anchor.runs = []string{""}
	}
}
