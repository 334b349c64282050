package golang

import (
	"go/ast"
	"go/token"

	"mars/indexer/graph"
)

func (w *walker) walk(node ast.Node) {
	if node != nil {
		ast.Walk(w, node)
	}
}

func (w *walker) walkAll(exprs []ast.Expr) {
	for _, e := range exprs {
		w.walk(e)
	}
}

// Visit links the uses in a node. It steps round the names that the node declares,
// so any identifier that it meets is a use.
func (w *walker) Visit(node ast.Node) ast.Visitor {
	switch n := node.(type) {
	case *ast.Ident:
		w.identifier(n, graph.References)
	case *ast.SelectorExpr:
		w.selector(n, graph.References)
	case *ast.CallExpr:
		w.use(n.Fun, graph.Calls)
		w.walkAll(n.Args)
		w.escapeInto(n.Fun, n.Args...)
		w.reflectedName(n)
	case *ast.CompositeLit:
		w.literal(n)
	case *ast.FuncLit:
		w.functionBody(n.Type, n.Body)
	case *ast.Field:
		w.walk(n.Type)
		w.declare(n.Type, n.Names...)
	case *ast.ValueSpec:
		w.valueSpec(n, false)
	case *ast.TypeSpec:
		w.walk(n.Type)
	case *ast.LabeledStmt:
		w.walk(n.Stmt)
	case *ast.BasicLit:
		w.templateNames(n)
	case *ast.BranchStmt:
	default:
		if node == nil || w.statement(node) {
			return nil
		}
		return w
	}
	return nil
}

// statement walks the statements that declare variables or hand values on, and reports whether it did.
func (w *walker) statement(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.AssignStmt:
		if n.Tok != token.DEFINE {
			w.escapeInto(n.Lhs[0], n.Rhs...)
			return false
		}
		w.walkAll(n.Rhs)
		for i, left := range n.Lhs {
			if name, ok := left.(*ast.Ident); ok {
				w.declare(n.Rhs[min(i, len(n.Rhs)-1)], name)
			}
		}
		return true
	case *ast.RangeStmt:
		if n.Tok != token.DEFINE {
			return false
		}
		w.walk(n.X)
		if name, ok := n.Value.(*ast.Ident); ok {
			w.declare(n.X, name)
		}
		w.walk(n.Body)
		return true
	case *ast.ReturnStmt:
		if w.results != nil && len(w.results.List) == len(n.Results) {
			for i, result := range n.Results {
				w.escapeInto(w.results.List[i].Type, result)
			}
		}
	}
	return false
}

func (w *walker) functionBody(signature *ast.FuncType, body *ast.BlockStmt) {
	w.walk(signature)
	if body != nil {
		results, inBody := w.results, w.inBody
		w.results, w.inBody = signature.Results, true
		w.walk(body)
		w.results, w.inBody = results, inBody
	}
}

// valueSpec walks a declaration of variables or constants. At top level each value is credited to its name.
func (w *walker) valueSpec(spec *ast.ValueSpec, topLevel bool) {
	for i, name := range spec.Names {
		if topLevel {
			w.enter(name)
		}
		if spec.Type != nil {
			w.walk(spec.Type)
			w.declare(spec.Type, name)
		}
		if len(spec.Values) == 0 {
			continue
		}
		value := spec.Values[min(i, len(spec.Values)-1)]
		if topLevel || i < len(spec.Values) {
			w.walk(value)
		}
		if spec.Type != nil {
			w.escapeInto(spec.Type, value)
		} else if !topLevel {
			w.declare(value, name)
		}
	}
}

func (w *walker) literal(literal *ast.CompositeLit) {
	if literal.Type != nil {
		w.walk(literal.Type)
	}
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			// A key that nothing binds is the field of a type outside the repo.
			if name, ok := pair.Key.(*ast.Ident); !ok || w.uses[name] != nil {
				w.walk(pair.Key)
			} else {
				w.mention(w.nameHash(w.pkg.dir, name.Name))
			}
			element = pair.Value
		}
		w.walk(element)
		if _, isBasic := element.(*ast.BasicLit); !isBasic {
			w.escapeInto(literal.Type, element)
		}
	}
}

// use walks an expression that is called or embedded, and gives that type of edge to what it names.
func (w *walker) use(e ast.Expr, edge graph.EdgeType) {
	switch e := e.(type) {
	case *ast.Ident:
		w.identifier(e, edge)
	case *ast.SelectorExpr:
		w.selector(e, edge)
	case *ast.ParenExpr:
		w.use(e.X, edge)
	case *ast.IndexExpr:
		w.instance(e.X, edge)
		w.walk(e.Index)
	case *ast.IndexListExpr:
		w.instance(e.X, edge)
		w.walkAll(e.Indices)
	case *ast.StarExpr:
		w.instance(e.X, edge)
	default:
		w.walk(e)
	}
}

// instance walks what is indexed or dereferenced. That is called or embedded itself
// only if it is a generic function or a type, and not if it is a table of functions.
func (w *walker) instance(e ast.Expr, edge graph.EdgeType) {
	if edge == graph.Calls && !isFunction(w.uses[lastName(e)]) {
		edge = graph.References
	}
	w.use(e, edge)
}
