package golang

import (
	"go/ast"
	"go/token"
	"strconv"
	"strings"

	"mars/indexer/graph"
	"mars/internal/lazy"
)

var (
	templateAction = lazy.Regexp(`(?s)\{\{.*?\}\}`)
	templateMember = lazy.Regexp(`\.([A-Z]\w*)`)
)

// templateNames links weakly to the methods and fields that a string names in template actions.
func (w *walker) templateNames(literal *ast.BasicLit) {
	if literal.Kind != token.STRING || !strings.Contains(literal.Value, "{{") {
		return
	}
	for _, action := range templateAction().FindAllString(literal.Value, -1) {
		for _, member := range templateMember().FindAllStringSubmatch(action, -1) {
			w.anyMember(&ast.Ident{NamePos: literal.Pos(), Name: member[1]}, graph.References, graph.Weak)
		}
	}
}

// reflectedName links weakly to the methods that a call of MethodByName spells out.
func (w *walker) reflectedName(call *ast.CallExpr) {
	if callee := lastName(call.Fun); callee == nil || callee.Name != "MethodByName" || len(call.Args) != 1 {
		return
	}
	if literal, ok := call.Args[0].(*ast.BasicLit); ok {
		name, _ := strconv.Unquote(literal.Value)
		w.anyMember(&ast.Ident{NamePos: literal.Pos(), Name: name}, graph.References, graph.Weak)
	}
}
