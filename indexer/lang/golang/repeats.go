package golang

import (
	"go/ast"
	"go/token"
	"slices"
)

// withoutRepeats returns a file less the declarations that an earlier platform's have overruled,
// for each of which the checker would only word an error. Of a full file it drops just the
// constants that name nothing, and so link to nothing.
func (c *checked) withoutRepeats(file *ast.File, full bool) *ast.File {
	isFirst := func(name *ast.Ident) bool {
		t := c.at(name.Pos())
		return t == nil || t.first == t
	}
	isSpare := func(spec ast.Spec) bool {
		if value, ok := spec.(*ast.ValueSpec); full && (!ok || value.Type != nil || slices.ContainsFunc(value.Values, namesSomething)) {
			return false
		}
		names := namesOf(spec)
		return len(names) > 0 && !slices.ContainsFunc(names, isFirst)
	}
	less := *file
	less.Decls = make([]ast.Decl, 0, len(file.Decls))
	for _, decl := range file.Decls {
		switch d := decl.(type) {
		case *ast.FuncDecl:
			if !full && d.Recv == nil && !isFirst(d.Name) {
				continue
			}
		case *ast.GenDecl:
			if slices.ContainsFunc(d.Specs, isSpare) && !goesByPosition(d) {
				group := *d
				if group.Specs = slices.DeleteFunc(slices.Clone(d.Specs), isSpare); len(group.Specs) == 0 {
					continue
				}
				decl = &group
			}
		}
		less.Decls = append(less.Decls, decl)
	}
	return &less
}

// goesByPosition reports whether a group's constants depend on their places in it.
func goesByPosition(group *ast.GenDecl) (does bool) {
	if group.Tok != token.CONST {
		return false
	}
	ast.Inspect(group, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.ValueSpec:
			does = does || len(n.Values) == 0
		case *ast.Ident:
			does = does || n.Name == "iota"
		}
		return !does
	})
	return does
}
