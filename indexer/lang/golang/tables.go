package golang

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"
)

// openArray returns the type of a literal of the form [...]T{…}, or nil.
func openArray(literal *ast.CompositeLit) *ast.ArrayType {
	if array, ok := literal.Type.(*ast.ArrayType); ok {
		if _, isOpen := array.Len.(*ast.Ellipsis); isOpen {
			return array
		}
	}
	return nil
}

// countedArray is openArray for the literals whose length is their number of elements.
func countedArray(literal *ast.CompositeLit) *ast.ArrayType {
	array := openArray(literal)
	if array == nil || slices.ContainsFunc(literal.Elts, func(e ast.Expr) bool { _, keyed := e.(*ast.KeyValueExpr); return keyed }) {
		return nil
	}
	return array
}

// dropPlainData spares the checker the tables that name nothing, and so link to nothing.
func dropPlainData(file *ast.File) {
	for _, decl := range file.Decls {
		if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.VAR {
			ast.Inspect(group, func(n ast.Node) bool {
				literal, ok := n.(*ast.CompositeLit)
				if !ok {
					return true
				}
				if array := countedArray(literal); array != nil {
					array.Len = &ast.BasicLit{ValuePos: array.Len.Pos(), Kind: token.INT, Value: strconv.Itoa(len(literal.Elts))}
				}
				if openArray(literal) == nil && !slices.ContainsFunc(literal.Elts, namesSomething) {
					literal.Elts = nil
				}
				return false
			})
		}
	}
}

func namesSomething(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.BasicLit:
		return false
	case *ast.UnaryExpr:
		return namesSomething(e.X)
	case *ast.KeyValueExpr:
		return namesSomething(e.Key) || namesSomething(e.Value)
	case *ast.CompositeLit:
		return e.Type != nil || slices.ContainsFunc(e.Elts, namesSomething)
	}
	return true
}
