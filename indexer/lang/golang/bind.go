package golang

import (
	"go/ast"
	"go/types"
	"path"
	"slices"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

func isFunction(object types.Object) bool {
	_, ok := object.(*types.Func)
	return ok
}

// ownerOf returns the unit of the repo that declares an object, or nil.
func (w *walker) ownerOf(object types.Object) *checked {
	if object == nil || object.Pkg() == nil {
		return nil
	}
	if object.Pkg() == w.pkg.types {
		return w.pkg
	}
	stored, _ := w.owners.Load(object.Pkg())
	owner, _ := stored.(*checked)
	return owner
}

// targetOf returns the symbol of an object, or nil. An instance has the position of its generic origin.
func (w *walker) targetOf(object types.Object) *target {
	if owner := w.ownerOf(object); owner != nil {
		return owner.at(object.Pos())
	}
	return nil
}

func (w *walker) isLocal(object types.Object) bool {
	if object == nil || object.Pkg() != w.pkg.types {
		return false
	}
	if scope := object.Parent(); scope != nil {
		_, isImport := object.(*types.PkgName)
		return !isImport && scope != w.pkg.types.Scope()
	}
	return w.pkg.at(object.Pos()) == nil // a member of a type that has no symbol
}

func (w *walker) identifier(name *ast.Ident, edge graph.EdgeType) {
	object := w.uses[name]
	if name.Name == "_" || w.isLocal(object) {
		return
	}
	if field, ok := object.(*types.Var); !ok || !field.IsField() {
		w.dependOnName(name.Name)
	}
	if t := w.targetOf(object); t != nil {
		w.linkTo(t, name, object, edge, graph.Exact)
		w.noteDotImport(object, t)
	} else if object != nil || types.Universe.Lookup(name.Name) != nil {
		return
	} else if object = w.pkg.types.Scope().Lookup(name.Name); w.targetOf(object) != nil {
		// The checker gave up on the expression, so a local name might have hidden this one.
		w.linkTo(w.targetOf(object), name, object, edge, graph.Candidate)
	} else {
		w.unbound(name, edge)
	}
}

// dependOnName depends on every place where a name that is not local could be declared.
func (w *walker) dependOnName(name string) {
	w.mention(w.nameHash(w.pkg.dir, name))
	for _, imported := range w.imports {
		if imported.alias == "." {
			if w.mention(imported.read...); imported.dir != "" {
				w.mention(w.nameHash(imported.dir, name))
			}
		}
	}
}

func (w *walker) noteDotImport(object types.Object, t *target) {
	for _, imported := range w.imports {
		if imported.alias == "." && imported.dir == object.Pkg().Path() && object.Parent() != nil {
			imported.note(t)
		}
	}
}

func (imported *fileImport) note(t *target) {
	if !slices.Contains(imported.used, t.file.path) {
		imported.used = append(imported.used, t.file.path)
	}
}

// importOf returns the import that an expression names, or nil.
func (w *walker) importOf(e ast.Expr) *fileImport {
	name, _ := e.(*ast.Ident)
	if qualifier, ok := w.uses[name].(*types.PkgName); ok {
		for _, imported := range w.imports {
			if imported.node.Pos() == qualifier.Pos() {
				return imported
			}
		}
	}
	return nil
}

func (w *walker) selector(e *ast.SelectorExpr, edge graph.EdgeType) {
	object := w.uses[e.Sel]
	t := w.targetOf(object)
	if imported := w.importOf(e.X); imported != nil {
		w.mention(imported.read...)
		if imported.dir != "" {
			w.mention(w.nameHash(imported.dir, e.Sel.Name))
		}
		if t != nil {
			w.linkTo(t, e.Sel, object, edge, graph.Exact)
			imported.note(t)
		} else if imported.dir != "" && object == nil || imported.dir == "" && imported.ours {
			w.unbound(e.Sel, edge)
		}
		return
	}
	w.walk(e.X)
	if name, ok := e.X.(*ast.Ident); ok && w.uses[name] == nil {
		for _, imported := range w.imports { // one of them may yet turn out to have that name
			w.mention(imported.read...)
		}
	}
	switch {
	case t != nil:
		w.linkTo(t, e.Sel, object, edge, graph.Exact)
	case object == nil:
		w.unresolvedMember(e, edge)
	case isFunction(object) && w.ownerOf(object) != nil: // a method of an interface that has no name
		w.anyMember(e.Sel, edge, graph.Candidate)
	}
}

// unresolvedMember guesses at a selection that the checker could not make.
func (w *walker) unresolvedMember(e *ast.SelectorExpr, edge graph.EdgeType) {
	if named := namedType(w.typeOf(e.X)); named != nil {
		if owner := w.ownerOf(named.Obj()); owner != nil {
			// The type may be declared again, with this member, for another platform.
			if t := owner.members[owner.name+"."+named.Obj().Name()+"."+e.Sel.Name]; t != nil {
				w.linkTo(t, e.Sel, nil, edge, graph.Candidate)
				return
			}
		}
		if !embedsOpaque(named, 0) {
			w.unbound(e.Sel, edge)
			return
		}
	}
	if edge != graph.Calls && e.Sel.IsExported() || w.origin(e.X) == fromStandard {
		return
	}
	if e.Sel.IsExported() {
		w.anyMember(e.Sel, edge, graph.Weak)
		return
	}
	// Only this package can declare an unexported method.
	for _, method := range w.Lookup(privateKey(w.pkg.dir, e.Sel.Name)) {
		link := w.link(e.Sel, edge, graph.Candidate)
		link.To = lang.Ref{Path: method.Path, Key: string(method.Value)}
		w.Add(link)
	}
}

func (w *walker) link(at *ast.Ident, edge graph.EdgeType, confidence graph.Confidence) lang.Link {
	return lang.Link{From: w.from, Line: w.line(at.Pos()), Type: edge, Confidence: confidence}
}

func (w *walker) unbound(name *ast.Ident, edge graph.EdgeType) {
	link := w.link(name, edge, graph.Candidate)
	link.Name = name.Name
	w.Add(link)
}

func (w *walker) anyMember(name *ast.Ident, edge graph.EdgeType, confidence graph.Confidence) {
	link := w.link(name, edge, confidence)
	link.Name, link.Member = name.Name, true
	w.Add(link)
}

func (t *target) ref() lang.Ref { return lang.Ref{Path: t.file.path, Key: t.key} }

// linkTo links a use to a symbol or, if its name is declared several times, to each
// declaration that can be built with this file.
func (w *walker) linkTo(t *target, at *ast.Ident, object types.Object, edge graph.EdgeType, confidence graph.Confidence) {
	if _, isType := object.(*types.TypeName); isType && edge == graph.Calls {
		edge = graph.References // a conversion
	}
	if w.guesses && path.Dir(t.file.path) != w.pkg.dir {
		confidence = graph.Candidate
	}
	link := w.link(at, edge, confidence)
	if t.first.variant == nil {
		link.To = t.ref()
		w.Add(link)
		return
	}
	variants := w.variants(t.first)
	for _, v := range variants {
		link.To, link.Confidence = v.ref(), graph.Candidate
		if len(variants) == 1 || v == t.first && v.file.build.primary() {
			link.Confidence = confidence
		}
		w.Add(link)
	}
}

// variants picks among the declarations of one name: the one in this file, else
// those under the same build rule, else those with a platform in common, else all.
func (w *walker) variants(first *target) []*target {
	own := w.skeleton.build
	for _, fits := range [...]func(*skeleton) bool{
		func(s *skeleton) bool { return s == w.skeleton },
		func(s *skeleton) bool { return own.text != "" && s.build.text == own.text },
		func(s *skeleton) bool { return s.build.atAll&own.atAll != 0 && !s.build.ignored },
		func(*skeleton) bool { return true },
	} {
		var found []*target
		for v := first; v != nil; v = v.variant {
			if fits(v.file) {
				found = append(found, v)
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}
