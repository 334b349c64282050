package golang

import (
	"go/ast"
	"go/types"

	"mars/indexer/graph"
)

// origin says where a value without a known type came from.
type origin int

const (
	fromRepo     origin = iota // or nowhere that can be told
	fromStandard               // a package that calls only the methods it is known to
	fromOutside                // any other package outside the repo
)

// origin traces a value or a type back to the start of its chain of selections and calls.
func (w *walker) origin(e ast.Expr) origin {
	// Chains are short in real code, and the bound keeps a generated one from taking quadratic time.
	for range 32 {
		if object := w.uses[lastName(e)]; w.ownerOf(object) != nil {
			return w.originOf(object)
		}
		switch next := e.(type) {
		case *ast.SelectorExpr:
			if imported := w.importOf(next.X); imported != nil {
				return imported.origin()
			}
		case *ast.Ident, nil:
			return fromRepo
		}
		e = operand(e)
	}
	return fromRepo
}

func (imported *fileImport) origin() origin {
	switch {
	case imported.dir != "" || imported.ours:
		return fromRepo
	case onlyInspects(imported.path):
		return fromStandard
	}
	return fromOutside
}

func (w *walker) originOf(object types.Object) origin {
	value := object.Type()
	signature, isCallable := value.(*types.Signature)
	if isCallable && signature.Results().Len() > 0 {
		value = signature.Results().At(0).Type()
	}
	if !isOpaque(value) {
		return fromRepo
	}
	if t := w.targetOf(object); t != nil && t.foreign || w.isLocal(object) && w.standard[object.Pos()] {
		return fromStandard
	}
	if _, isVariable := object.(*types.Var); !isVariable || isCallable {
		return fromRepo
	}
	return fromOutside
}

// operand returns the expression that another is built on, or nil.
func operand(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.SelectorExpr:
		return e.X
	case *ast.CallExpr:
		return e.Fun
	case *ast.CompositeLit:
		return e.Type
	case *ast.UnaryExpr:
		return e.X
	case *ast.TypeAssertExpr:
		return e.Type
	case *ast.ArrayType:
		return e.Elt
	case *ast.StarExpr:
		return e.X
	case *ast.ParenExpr:
		return e.X
	case *ast.IndexExpr:
		return e.X
	case *ast.IndexListExpr:
		return e.X
	}
	return nil
}

// declare notes the local variables whose type or value is the standard library's.
func (w *walker) declare(typeOrValue ast.Expr, names ...*ast.Ident) {
	if len(names) > 0 && w.origin(typeOrValue) == fromStandard {
		for _, name := range names {
			w.standard[name.Pos()] = true
		}
	}
}

// escape is a type whose values one symbol hands to outside code.
type escape struct {
	from int32
	of   *types.TypeName
}

// escapeInto links weakly to the exported methods of values that are given to a
// function, variable or type of an outside package, which may call any of them.
func (w *walker) escapeInto(sink ast.Expr, values ...ast.Expr) {
	if len(values) == 0 || w.origin(sink) != fromOutside {
		return
	}
	for _, value := range values {
		named := namedType(w.typeOf(value))
		if named == nil || w.ownerOf(named.Obj()) == nil || w.escaped[escape{w.from, named.Obj()}] {
			continue
		}
		w.escaped[escape{w.from, named.Obj()}] = true
		for _, method := range methodsOf(named) {
			if t := w.targetOf(method); t != nil && method.Exported() {
				link := w.link(&ast.Ident{NamePos: value.Pos()}, graph.References, graph.Weak)
				link.To = t.ref()
				w.Add(link)
			}
		}
	}
}

// typeOf returns the type of the commonest expressions, up to pointers, or nil.
// Having the checker record every type would slow it by a third.
func (w *walker) typeOf(e ast.Expr) types.Type {
	switch e := e.(type) {
	case *ast.Ident, *ast.SelectorExpr:
		if object := w.uses[lastName(e)]; object != nil {
			return object.Type()
		}
	case *ast.CallExpr:
		if _, isBuiltin := w.uses[lastName(e.Fun)].(*types.Builtin); isBuiltin && len(e.Args) > 0 {
			return w.typeOf(e.Args[0]) // right for new, make and append
		}
		callee := w.typeOf(e.Fun)
		if signature, ok := callee.(*types.Signature); ok && signature.Results().Len() > 0 {
			return signature.Results().At(0).Type()
		}
		return callee
	case *ast.IndexExpr:
		indexed := w.typeOf(e.X)
		if indexed != nil {
			if container, ok := indexed.Underlying().(interface{ Elem() types.Type }); ok {
				return container.Elem()
			}
		}
		return indexed
	case nil:
	default:
		return w.typeOf(operand(e))
	}
	return nil
}

// namedType returns the named type that t is or points to, or nil.
func namedType(t types.Type) *types.Named {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, _ := types.Unalias(t).(*types.Named)
	return named
}

// isOpaque reports whether a type is, points to or lists one that the checker cannot see.
func isOpaque(t types.Type) bool {
	for range 4 {
		t = types.Unalias(t)
		container, ok := t.(interface{ Elem() types.Type })
		if !ok {
			break
		}
		t = container.Elem()
	}
	return t == types.Typ[types.Invalid]
}

// embedsOpaque reports whether a type may have members that the checker cannot see.
func embedsOpaque(t types.Type, depth int) bool {
	if named := namedType(t); named != nil {
		t = named
	}
	if isOpaque(t.Underlying()) || depth > 4 {
		return depth <= 4
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		for field := range u.Fields() {
			if field.Embedded() && embedsOpaque(field.Type(), depth+1) {
				return true
			}
		}
	case *types.Interface:
		for embedded := range u.EmbeddedTypes() {
			if embedsOpaque(embedded, depth+1) {
				return true
			}
		}
	}
	return false
}

// methodsOf lists the methods of a type and its pointer, promoted ones included.
func methodsOf(named *types.Named) []*types.Func {
	var methods []*types.Func
	receiver := types.Type(named)
	if !types.IsInterface(named) {
		receiver = types.NewPointer(named)
	}
	for selection := range types.NewMethodSet(receiver).Methods() {
		if method, ok := selection.Obj().(*types.Func); ok {
			methods = append(methods, method)
		}
	}
	return methods
}
