package truth

import (
	"context"
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

func init() {
	makers["go"] = maker{programs: []string{"go"}, extensions: []string{".go"}, find: findInGo}
}

// findInGo asks go/types, with the packages that the go command finds. A call of an interface's method is not judged.
func findInGo(ctx context.Context, c checkout, f *facts) error {
	const mode = packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
	loaded, err := packages.Load(&packages.Config{Context: ctx, Dir: c.root, Mode: mode, Tests: true}, "./...")
	if err != nil {
		return err
	}
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return pkg.Errors[0]
		}
		for _, file := range pkg.Syntax {
			if path, ok := c.relative(pkg.Fset.Position(file.Pos()).Filename); ok {
				readGoFile(pkg, file, path, f)
			}
		}
	}
	return nil
}

func readGoFile(pkg *packages.Package, file *ast.File, path string, f *facts) {
	f.checked = append(f.checked, path)
	line := func(pos token.Pos) int { return pkg.Fset.Position(pos).Line }
	for node := range ast.Preorder(file) {
		switch n := node.(type) {
		case *ast.FuncDecl:
			if function, ok := pkg.TypesInfo.Defs[n.Name].(*types.Func); ok {
				f.functions[function.FullName()] = declaration{path, line(n.Name.Pos()), function.Name()}
			}
		case *ast.CallExpr:
			site := at(path, line(n.Lparen))
			if function := typeutil.StaticCallee(pkg.TypesInfo, n); function != nil {
				id := function.Origin().FullName()
				f.calls[id] = append(f.calls[id], site)
			} else if callee := typeutil.Callee(pkg.TypesInfo, n); callee != nil {
				f.unjudged[callee.Name()] = append(f.unjudged[callee.Name()], site)
			}
		}
	}
}
