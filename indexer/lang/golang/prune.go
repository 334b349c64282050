package golang

import (
	"go/ast"
	"go/token"
	"slices"
)

// pruner finds the declarations of a unit's skeletons that a check can need. Sparing the checker
// the others, and the packages that only they import, must change no link.
type pruner struct {
	waiting    map[string][]outline // by the names that would reach them
	queue      []outline
	kept       map[ast.Decl]bool
	qualifiers map[*ast.File][]string // of the kept declarations
	file       *ast.File              // the one being walked
}

// outline is one declaration of a file.
type outline struct {
	file *ast.File
	decl ast.Decl
}

// prune cuts skeletons down to what the full files can reach or, if there are none, an importer.
func prune(skeletons, full []*ast.File) {
	if len(skeletons) == 0 {
		return
	}
	if len(full) == 0 {
		dropPrivateFields(skeletons)
	}
	p := &pruner{waiting: map[string][]outline{}, kept: map[ast.Decl]bool{}, qualifiers: map[*ast.File][]string{}}
	for _, file := range skeletons {
		for _, decl := range file.Decls {
			p.add(outline{file, decl}, len(full) == 0)
		}
	}
	for _, file := range full {
		ast.Walk(p, file)
	}
	for i := 0; i < len(p.queue); i++ {
		if next := p.queue[i]; !p.kept[next.decl] {
			p.kept[next.decl], p.file = true, next.file
			ast.Walk(p, next.decl)
		}
	}
	for _, file := range skeletons {
		p.sweep(file)
	}
}

func (p *pruner) add(o outline, keepExported bool) {
	names := ownersOf(o.decl)
	if isFoundUnnamed(o.decl) || keepExported && slices.ContainsFunc(names, token.IsExported) {
		p.queue = append(p.queue, o)
		return
	}
	for _, name := range names {
		p.waiting[name] = append(p.waiting[name], o)
	}
}

// ownersOf returns the package-level names that a declaration gives or, for a method, adds to.
func ownersOf(decl ast.Decl) (names []string) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Recv != nil {
			return []string{receiverName(decl)}
		}
		return []string{decl.Name.Name}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			for _, name := range namesOf(spec) {
				names = append(names, name.Name)
			}
		}
	}
	return names
}

func namesOf(spec ast.Spec) []*ast.Ident {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		return []*ast.Ident{spec.Name}
	case *ast.ValueSpec:
		return spec.Names
	}
	return nil
}

// isFoundUnnamed reports whether a declaration matters though nothing names it: any type
// may satisfy an interface, and the methods of an alias are those of another type.
func isFoundUnnamed(decl ast.Decl) bool {
	spec := soleSpec[*ast.TypeSpec](decl)
	if spec == nil {
		return false
	}
	_, isInterface := spec.Type.(*ast.InterfaceType)
	return isInterface || aliasedName(spec) != nil
}

// soleSpec returns the spec of a skeleton's declaration, which groups only constants, or nil.
func soleSpec[S ast.Spec](decl ast.Decl) (spec S) {
	if group, ok := decl.(*ast.GenDecl); ok && len(group.Specs) == 1 {
		spec, _ = group.Specs[0].(S)
	}
	return spec
}

// Visit queues the declarations that a node may name.
func (p *pruner) Visit(node ast.Node) ast.Visitor {
	switch n := node.(type) {
	case *ast.Ident:
		if reached, ok := p.waiting[n.Name]; ok && n.Name != "_" {
			p.queue = append(p.queue, reached...)
			delete(p.waiting, n.Name)
		}
	case *ast.SelectorExpr:
		if name, ok := n.X.(*ast.Ident); ok && p.file != nil && !slices.Contains(p.qualifiers[p.file], name.Name) {
			p.qualifiers[p.file] = append(p.qualifiers[p.file], name.Name)
		}
		ast.Walk(p, n.X)
	case *ast.Field:
		ast.Walk(p, n.Type)
	default:
		return p
	}
	return nil
}

func (p *pruner) sweep(file *ast.File) {
	specs := importSpecs(file)
	file.Decls = slices.DeleteFunc(file.Decls, func(decl ast.Decl) bool {
		node := soleSpec[*ast.ImportSpec](decl)
		if i := slices.IndexFunc(specs, func(s importSpec) bool { return s.node == node }); i >= 0 {
			return !specs[i].mayGive(p.qualifiers[file], specs)
		}
		return !p.kept[decl]
	})
}

// dropPrivateFields removes the unexported fields, which no importer can select, unless a declaration's
// type may come from them. Unexported methods stay: through them, a type that embeds theirs
// satisfies interfaces, and its file must hear of each new one.
func dropPrivateFields(skeletons []*ast.File) {
	selected := map[string]bool{}
	var structs []*ast.StructType
	for _, file := range skeletons {
		ast.Inspect(file, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.SelectorExpr:
				if !n.Sel.IsExported() {
					selected[n.Sel.Name] = true
				}
			case *ast.TypeSpec:
				if body, ok := n.Type.(*ast.StructType); ok && !n.Assign.IsValid() {
					structs = append(structs, body)
				}
			}
			return true
		})
	}
	isSeen := func(name *ast.Ident) bool { return name.IsExported() || selected[name.Name] }
	for _, body := range structs {
		body.Fields.List = slices.DeleteFunc(body.Fields.List, func(field *ast.Field) bool {
			return len(field.Names) > 0 && !slices.ContainsFunc(field.Names, isSeen)
		})
	}
}
