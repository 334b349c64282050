package framework

import (
	"go/ast"
	"go/token"
	"strconv"
)

// goReader fills a File from Go's own syntax tree.
type goReader struct {
	*File
	line func(token.Pos) int
}

func (g goReader) read(root *ast.File) { g.descend(root, place{}) }

// descend reads the expressions and assignments anywhere below a node.
func (g goReader) descend(root ast.Node, at place) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.ImportSpec:
		case *ast.AssignStmt:
			g.assign(n.Lhs, n.Rhs, n.Tok == token.ADD_ASSIGN, at)
		case *ast.ValueSpec:
			var names []ast.Expr
			for _, name := range n.Names {
				names = append(names, name)
			}
			g.assign(names, n.Values, false, at)
		case *ast.BasicLit:
			if n.Kind == token.STRING {
				g.expr(n, at)
			}
		case *ast.CallExpr, *ast.BinaryExpr:
			value, _ := n.(ast.Expr)
			g.expr(value, at)
		default:
			return true
		}
		return false
	})
}

func (g goReader) assign(targets, values []ast.Expr, appends bool, at place) {
	for i, value := range values {
		target := g.expr(targets[min(i, len(targets)-1)], at)
		if e := g.expr(value, place{at.within, target.name()}); target.kind == nameExpr {
			g.assigns = append(g.assigns, assignment{target, e, appends})
		}
	}
}

func (g goReader) expr(n ast.Expr, at place) *expr {
	e := g.newExpr(at, g.line(n.Pos()), g.line(n.End()))
	switch n := n.(type) {
	case *ast.Ident:
		e.kind, e.text = nameExpr, n.Name
	case *ast.SelectorExpr:
		e.kind, e.text, e.of = nameExpr, n.Sel.Name, g.expr(n.X, at)
	case *ast.BasicLit:
		if text, err := strconv.Unquote(n.Value); err == nil && n.Kind == token.STRING {
			e.kind, e.text = textExpr, text
			g.addString(e)
		}
	case *ast.BinaryExpr:
		if parts := []*expr{g.expr(n.X, at), g.expr(n.Y, at)}; n.Op == token.ADD {
			e.kind, e.args = sumExpr, parts
			g.addString(e)
		}
	case *ast.CallExpr:
		callee := g.expr(n.Fun, at)
		e.kind, e.text, e.of = callExpr, callee.name(), callee.of
		e.args = make([]*expr, len(n.Args))
		for i, arg := range n.Args {
			e.args[i] = g.expr(arg, at.inside(e))
		}
		g.calls = append(g.calls, e)
	case *ast.FuncLit:
		e.kind = funcExpr
		g.descend(n.Body, place{within: at.within})
	default:
		g.descend(n, at)
	}
	return e
}
