package golang

import (
	"go/ast"
	"go/token"
	"strconv"

	"mars/indexer/graph"
)

// declaration is a symbol in a syntax tree. A file and its skeleton give the same list.
type declaration struct {
	name      *ast.Ident
	kind      graph.Kind
	qualified string
	key       string // as lang.Keys would give it
	owner     string // the package-level name that it belongs to: its own, or its type's
	parent    int32
	node      ast.Node     // a *ast.FuncDecl, *ast.TypeSpec, *ast.ValueSpec or *ast.Field
	group     *ast.GenDecl // around a spec
}

// declarations lists a file's symbols; the one at position i has index i+1.
func declarations(file *ast.File) []declaration {
	count := 0
	for _, decl := range file.Decls {
		if group, ok := decl.(*ast.GenDecl); ok {
			count += len(group.Specs)
		} else {
			count++
		}
	}
	list := &declarationList{prefix: file.Name.Name + ".", seen: make(map[string]int, count), all: make([]declaration, 0, count)}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				list.add(declaration{name: decl.Name, kind: graph.KindFunction, node: decl})
			} else if receiver := receiverName(decl); receiver != "" {
				list.add(declaration{name: decl.Name, kind: graph.KindMethod, node: decl, owner: receiver})
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				list.addSpec(decl, spec)
			}
		}
	}
	return list.all
}

type declarationList struct {
	prefix string
	seen   map[string]int
	all    []declaration
}

// add completes and appends a declaration, and returns its index, or 0 if it has no name.
func (l *declarationList) add(d declaration) int32 {
	if d.name.Name == "_" {
		return 0
	}
	if d.owner == "" {
		d.owner, d.qualified = d.name.Name, l.prefix+d.name.Name
	} else {
		d.qualified = l.prefix + d.owner + "." + d.name.Name
	}
	d.key = d.qualified
	l.seen[d.qualified]++
	if n := l.seen[d.qualified]; n > 1 {
		d.key += "#" + strconv.Itoa(n)
	}
	l.all = append(l.all, d)
	return int32(len(l.all))
}

func (l *declarationList) addSpec(group *ast.GenDecl, spec ast.Spec) {
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		kind := graph.KindVariable
		if group.Tok == token.CONST {
			kind = graph.KindConstant
		}
		for _, name := range spec.Names {
			l.add(declaration{name: name, kind: kind, node: spec, group: group})
		}
	case *ast.TypeSpec:
		kind, memberKind, members := graph.KindType, graph.KindField, []*ast.Field(nil)
		switch t := spec.Type.(type) {
		case *ast.StructType:
			members = t.Fields.List
		case *ast.InterfaceType:
			kind, memberKind, members = graph.KindInterface, graph.KindMethod, t.Methods.List
		}
		parent := l.add(declaration{name: spec.Name, kind: kind, node: spec, group: group})
		for _, member := range members {
			for _, name := range member.Names {
				if parent != 0 {
					l.add(declaration{name: name, kind: memberKind, node: member, parent: parent, owner: spec.Name.Name})
				}
			}
		}
	}
}

func receiverName(method *ast.FuncDecl) string {
	if len(method.Recv.List) > 0 {
		if name, ok := bareType(method.Recv.List[0].Type).(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}

// aliasedName returns the T of type A = T, or nil. The methods of such an alias are the type's.
func aliasedName(node ast.Node) *ast.Ident {
	if spec, ok := node.(*ast.TypeSpec); ok && spec.Assign.IsValid() {
		name, _ := bareType(spec.Type).(*ast.Ident)
		return name
	}
	return nil
}

// bareType strips pointers, parentheses and type arguments.
func bareType(t ast.Expr) ast.Expr {
	for {
		switch e := t.(type) {
		case *ast.StarExpr:
			t = e.X
		case *ast.ParenExpr:
			t = e.X
		case *ast.IndexExpr:
			t = e.X
		case *ast.IndexListExpr:
			t = e.X
		default:
			return t
		}
	}
}

// lastName returns the identifier that ends a name, qualified or not, or nil.
func lastName(e ast.Expr) *ast.Ident {
	if selector, ok := e.(*ast.SelectorExpr); ok {
		return selector.Sel
	}
	name, _ := e.(*ast.Ident)
	return name
}

// funcType returns the signature of a method, or nil.
func (d *declaration) funcType() *ast.FuncType {
	if d.kind != graph.KindMethod {
		return nil
	}
	if field, ok := d.node.(*ast.Field); ok {
		signature, _ := field.Type.(*ast.FuncType)
		return signature
	}
	method, _ := d.node.(*ast.FuncDecl)
	return method.Type
}
