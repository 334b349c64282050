package golang

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// shield keeps opaque values from spoiling what is built on them. The checker gives up on
// x.(T), on T(x) and on the value under a map's key x when it does not know x, though their types
// are in plain sight. It does not give up on a call, so for its run each becomes one.
type shield struct {
	typeNames map[string]bool // of the package
	imported  types.Importer
	specs     []importSpec // of the current file
	locals    []string     // the names declared so far in the current function that may hide a type or an import
	depth     int          // of functions
	originals []original
	names     int // the identifiers that it has met
}

// original is what a place in the syntax held.
type original struct {
	place *ast.Expr
	held  ast.Expr
}

func (s *shield) cover(file *ast.File) {
	s.specs = importSpecs(file)
	ast.Walk(s, file)
}

// lift puts the syntax back as it was.
func (s *shield) lift() {
	for _, o := range s.originals {
		*o.place = o.held
	}
}

// Visit notes the declarations in a node, and covers it once its parts are.
func (s *shield) Visit(node ast.Node) ast.Visitor {
	switch n := node.(type) {
	case *ast.Ident:
		s.names++
	case *ast.FuncDecl:
		s.function(n.Recv, n.Type, n.Body)
	case *ast.FuncLit:
		s.function(nil, n.Type, n.Body)
	case *ast.ArrayType: // its length must stay constant
	case *ast.GenDecl:
		if n.Tok == token.VAR {
			return s
		}
	case *ast.TypeAssertExpr:
		if ast.Walk(s, n.X); n.Type != nil {
			s.pass(&n.X, anyType(n.Pos()))
		}
	case *ast.CallExpr:
		s.call(n)
	case *ast.CompositeLit:
		s.literal(n)
	default:
		s.noteLocals(node)
		return s
	}
	return nil
}

func (s *shield) function(receiver *ast.FieldList, signature *ast.FuncType, body *ast.BlockStmt) {
	if body == nil {
		return
	}
	outer := len(s.locals)
	s.depth++
	if receiver != nil {
		ast.Walk(s, receiver)
	}
	ast.Walk(s, signature)
	ast.Walk(s, body)
	s.depth--
	s.locals = s.locals[:outer]
}

func (s *shield) noteLocals(node ast.Node) {
	switch n := node.(type) {
	case *ast.Field:
		noteLocal(s, n.Names...)
	case *ast.ValueSpec:
		noteLocal(s, n.Names...)
	case *ast.RangeStmt:
		noteLocal(s, n.Key, n.Value)
	case *ast.AssignStmt:
		noteLocal(s, n.Lhs...)
	}
}

func noteLocal[E ast.Expr](s *shield, declared ...E) {
	for _, e := range declared {
		name, ok := ast.Expr(e).(*ast.Ident)
		if ok && s.depth > 0 && (s.typeNames[name.Name] || s.importNamed(name.Name) != nil) && !slices.Contains(s.locals, name.Name) {
			s.locals = append(s.locals, name.Name)
		}
	}
}

func (s *shield) importNamed(name string) *importSpec {
	for i := range s.specs {
		if s.specs[i].name == name {
			return &s.specs[i]
		}
	}
	return nil
}

func (s *shield) call(call *ast.CallExpr) {
	ast.Walk(s, call.Fun)
	for _, arg := range call.Args {
		ast.Walk(s, arg)
	}
	if len(call.Args) == 1 && s.isRepoType(bareType(call.Fun)) {
		s.replace(&call.Fun, returning(call.Fun, call.Pos()))
	}
}

func (s *shield) isRepoType(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.Ident:
		return s.typeNames[e.Name] && !slices.Contains(s.locals, e.Name)
	case *ast.SelectorExpr:
		qualifier, ok := e.X.(*ast.Ident)
		if !ok || slices.Contains(s.locals, qualifier.Name) {
			return false
		}
		if spec := s.importNamed(qualifier.Name); spec != nil && spec.path != "unsafe" {
			pkg, _ := s.imported.Import(spec.path)
			_, isType := pkg.Scope().Lookup(e.Sel.Name).(*types.TypeName)
			return isType && (spec.alias != "" || pkg.Name() == spec.name)
		}
	}
	return false
}

func (s *shield) literal(literal *ast.CompositeLit) {
	table, isMap := literal.Type.(*ast.MapType)
	for _, element := range literal.Elts {
		ast.Walk(s, element)
		if pair, ok := element.(*ast.KeyValueExpr); ok && isMap && namesSomething(pair.Value) {
			if _, isElided := pair.Key.(*ast.CompositeLit); !isElided && namesSomething(pair.Key) {
				s.pass(&pair.Key, table.Key)
			}
		}
	}
}

// pass sends the value in a place through a function that returns a type.
func (s *shield) pass(place *ast.Expr, result ast.Expr) {
	at := (*place).Pos()
	s.replace(place, &ast.CallExpr{Fun: returning(result, at), Lparen: at, Args: []ast.Expr{*place}, Rparen: at})
}

func (s *shield) replace(place *ast.Expr, with ast.Expr) {
	s.originals = append(s.originals, original{place, *place})
	*place = with
}

// returning is []func(interface{}) result{}[0], which needs no name that code could hide.
func returning(result ast.Expr, at token.Pos) ast.Expr {
	list := func(t ast.Expr) *ast.FieldList {
		return &ast.FieldList{Opening: at, List: []*ast.Field{{Type: t}}, Closing: at}
	}
	functions := &ast.ArrayType{Lbrack: at, Elt: &ast.FuncType{Func: at, Params: list(anyType(at)), Results: list(result)}}
	return &ast.IndexExpr{
		X:      &ast.CompositeLit{Type: functions, Lbrace: at, Rbrace: at},
		Lbrack: at, Index: &ast.BasicLit{ValuePos: at, Kind: token.INT, Value: "0"}, Rbrack: at,
	}
}

func anyType(at token.Pos) ast.Expr {
	return &ast.InterfaceType{Interface: at, Methods: &ast.FieldList{Opening: at, Closing: at}}
}
