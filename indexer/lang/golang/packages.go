package golang

import (
	"cmp"
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"sync"

	"mars/indexer/graph"
)

// unit names the files of one folder that share a package clause.
type unit struct {
	dir, name string
	tests     bool // with its test files
}

// checked is a type-checked unit.
type checked struct {
	unit
	types   *types.Package
	targets map[token.Pos]*target // by the position of the name
	byName  map[string]*target    // the first to declare each qualified name
}

// target is a symbol that an object can stand for.
type target struct {
	file    *skeleton
	key     string
	variant *target // the next with this qualified name, under other build tags
	first   *target // the head of that list
	index   int32
	shape   shape // of a method
	foreign bool  // its type, or its first result, is one of the standard library
}

// once computes the value for a key on first use. Other callers wait for it.
func once[V any](cache *sync.Map, key any, compute func() V) V {
	stored, ok := cache.Load(key)
	if !ok {
		stored, _ = cache.LoadOrStore(key, sync.OnceValue(compute))
	}
	get, _ := stored.(func() V)
	return get()
}

// skeletons returns those of a unit: the primary platform's first, since the first declaration of a name wins.
func (l *linker) skeletons(u unit) []*skeleton {
	all := once(&l.folders, u.dir, func() (all []*skeleton) {
		for _, e := range l.peek(skeletonsKey(u.dir)) {
			all = append(all, decodeSkeleton(e.Path, e.Value))
		}
		rank := func(s *skeleton) int {
			return slices.Index([]bool{s.build.primary(), s.build.byDefault != 0, !s.build.ignored, true}, true)
		}
		slices.SortStableFunc(all, func(a, b *skeleton) int { return cmp.Compare(rank(a), rank(b)) })
		return all
	})
	return slices.DeleteFunc(slices.Clone(all), func(s *skeleton) bool {
		return u.name != "" && s.name != u.name || !u.tests && isTestFile(s.path)
	})
}

// load returns a unit checked from its skeletons alone.
func (l *linker) load(u unit) *checked {
	return once(&l.loaded, u, func() *checked {
		c := l.check(u, nil, nil)
		l.owners.Store(c.types, c)
		return c
	})
}

// check type-checks a unit. The files in full are parsed from their source and
// added to it; the skeleton stands in for each of the others.
func (l *linker) check(u unit, full map[string]*linkedFile, info *types.Info) *checked {
	c := &checked{unit: u, targets: map[token.Pos]*target{}, byName: map[string]*target{}}
	files := newFileSet()
	var trees []*ast.File
	for _, s := range l.skeletons(u) {
		text, file := s.text, full[s.path]
		if file != nil {
			text = file.text
		}
		src := parse(files, s.path, text, 0)
		decls := declarations(src.syntax)
		if file != nil {
			file.source, file.decls, file.skeleton = src, decls, s
		}
		c.addTargets(s, src.syntax, decls)
		trees = append(trees, src.syntax)
	}
	imported := importer(func(path string) (*types.Package, error) { return l.importInto(u, path, full == nil) })
	c.types = typeCheck(u.dir, files, trees, imported, info)
	return c
}

func typeCheck(path string, files *token.FileSet, trees []*ast.File, imported types.Importer, info *types.Info) *types.Package {
	config := types.Config{
		Importer: imported, IgnoreFuncBodies: info == nil, FakeImportC: true, DisableUnusedImportCheck: true,
		Error: func(error) {}, // broken code and opaque packages are ordinary
	}
	pkg, _ := config.Check(path, files, trees, info)
	return pkg
}

func (c *checked) addTargets(s *skeleton, file *ast.File, decls []declaration) {
	targets, specs := make([]target, len(decls)), importSpecs(file)
	for i := range decls {
		d, t := &decls[i], &targets[i]
		*t = target{file: s, key: d.key, index: int32(i + 1), first: t}
		switch node := d.node.(type) {
		case *ast.Field:
			t.foreign = isStandardType(node.Type, specs)
		case *ast.ValueSpec:
			t.foreign = isStandardType(node.Type, specs)
		case *ast.FuncDecl:
			t.foreign = isStandardType(node.Type, specs)
		}
		if signature := d.funcType(); signature != nil {
			t.shape = shapeOf(signature)
		}
		c.targets[d.name.Pos()] = t
		if first := c.byName[d.qualified]; first == nil {
			c.byName[d.qualified] = t
		} else if d.kind != graph.KindFunction || d.owner != "init" {
			t.first, t.variant, first.variant = first, first.variant, t
		}
	}
}

// isStandardType reports whether a type is one of the standard library's, or points to, lists or returns one.
func isStandardType(t ast.Expr, specs []importSpec) bool {
	switch t := t.(type) {
	case *ast.StarExpr:
		return isStandardType(t.X, specs)
	case *ast.FuncType:
		return t.Results.NumFields() > 0 && isStandardType(t.Results.List[0].Type, specs)
	case *ast.ArrayType:
		return isStandardType(t.Elt, specs)
	case *ast.SelectorExpr:
		qualifier, ok := t.X.(*ast.Ident)
		return ok && slices.ContainsFunc(specs, func(s importSpec) bool { return s.name == qualifier.Name && isStandard(s.path) })
	}
	return false
}

type importer func(path string) (*types.Package, error)

func (f importer) Import(path string) (*types.Package, error) { return f(path) }

var errOpaque = errors.New("outside the repo")

// importInto resolves an import. A skeleton sees nothing of a package that imports
// it in turn, so that what a cycle means does not depend on where it is entered.
func (l *linker) importInto(u unit, path string, intoSkeleton bool) (*types.Package, error) {
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	at := l.locate(u.dir, path)
	imported := unit{dir: at.dir, name: at.name}
	switch {
	case at.dir == "" && stubs[path] != "":
		return once(&l.loaded, path, func() *types.Package {
			files := newFileSet()
			stub := parse(files, path, []byte("package "+suggestedName(path)+";"+stubs[path]), 0)
			return typeCheck("stub:"+path, files, []*ast.File{stub.syntax}, nil, nil)
		}), nil
	case at.dir == u.dir && at.name+"_test" == u.name:
		imported.tests = true
	case at.dir == "" || intoSkeleton && !u.tests && l.cycles.of(l, imported) == l.cycles.of(l, u):
		// With an error, go/types takes every use of the package for granted.
		return types.NewPackage("opaque:"+path, cmp.Or(at.name, suggestedName(path))), errOpaque
	}
	return l.load(imported).types, nil
}

// cycles finds the strongly connected components of the skeletons' imports, by Tarjan's method.
type cycles struct {
	mu    sync.Mutex
	nodes map[unit]*cycleNode
	stack []*cycleNode
}

type cycleNode struct {
	order, low int
	component  *cycleNode
	cyclic     bool // set on a component of several
}

// of returns the component of a unit without its tests.
func (c *cycles) of(l *linker, u unit) *cycleNode {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nodes == nil {
		c.nodes = map[unit]*cycleNode{}
	}
	return c.visit(l, unit{dir: u.dir, name: u.name}).component
}

func (c *cycles) visit(l *linker, u unit) *cycleNode {
	if node := c.nodes[u]; node != nil {
		return node
	}
	node := &cycleNode{order: len(c.nodes), low: len(c.nodes)}
	c.nodes[u] = node
	depth := len(c.stack)
	c.stack = append(c.stack, node)
	for _, s := range l.skeletons(u) {
		for _, path := range s.imports {
			if at := l.locate(u.dir, path); at.dir != "" {
				if next := c.visit(l, unit{dir: at.dir, name: at.name}); next.component == nil {
					node.low = min(node.low, next.low)
				}
			}
		}
	}
	if node.low == node.order {
		for _, member := range c.stack[depth:] {
			member.component = node
		}
		node.cyclic, c.stack = len(c.stack) > depth+1, c.stack[:depth]
	}
	return node
}
