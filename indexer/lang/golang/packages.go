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
	types     *types.Package
	positions []int32            // of the names of targets
	targets   []target           // in the order of their names' positions
	members   map[string]*target // by qualified name, those of the types that are declared more than once
}

// at returns the symbol whose name is at a position, or nil.
func (c *checked) at(pos token.Pos) *target {
	i, ok := slices.BinarySearch(c.positions, int32(pos))
	if !ok {
		return nil
	}
	return &c.targets[i]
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

// A world is a set of packages that have been checked from their skeletons, and that import one another.
type world struct {
	*linker
	loaded sync.Map // by unit

	// These are nil unless a narrower made it, for one goroutine.
	wanted map[unitName]bool
	kept   map[unitFile]map[span]bool
	next   *world // where to look for a name that was not wanted
}

// load returns a unit checked from its skeletons alone.
func (w *world) load(u unit) *checked {
	return once(&w.loaded, u, func() *checked {
		c := w.check(u, parseUnit(w.narrowed(u), nil), nil)
		w.owners.Store(c.types, c)
		return c
	})
}

// parsedUnit is a unit that is ready to be checked.
type parsedUnit struct {
	positions *token.FileSet
	files     []*linkedFile
}

// parseUnit parses the files in full from their source. The pruned skeleton stands in for each of the others.
func parseUnit(skeletons []*skeleton, full map[string]*linkedFile) parsedUnit {
	parsed := parsedUnit{positions: newFileSet()}
	var outlines, whole []*ast.File
	for _, s := range skeletons {
		file := full[s.path]
		if file == nil {
			file = &linkedFile{text: s.text}
		}
		file.source, file.skeleton = parse(parsed.positions, s.path, file.text, 0), s
		dropPlainData(file.syntax)
		if parsed.files = append(parsed.files, file); file.File == nil {
			outlines = append(outlines, file.syntax)
		} else {
			whole = append(whole, file.syntax)
		}
	}
	prune(outlines, whole)
	return parsed
}

// check type-checks a unit. Given info, it checks the bodies too, and fills in what their names stand for.
func (w *world) check(u unit, parsed parsedUnit, info *types.Info) *checked {
	c := &checked{unit: u}
	imported := importer(func(path string) (*types.Package, error) { return w.importInto(u, path, info == nil) })
	guard := &shield{typeNames: c.addTargets(parsed.files), imported: imported}
	defer guard.lift()
	trees := make([]*ast.File, len(parsed.files))
	for i, file := range parsed.files {
		trees[i] = c.withoutRepeats(file.syntax, file.File != nil)
		guard.cover(trees[i])
	}
	if info != nil {
		info.Uses = make(map[*ast.Ident]types.Object, guard.names)
	}
	c.types = typeCheck(u.dir, parsed.positions, trees, imported, info)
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

// addTargets returns the names that, by their first declaration, are types.
func (c *checked) addTargets(files []*linkedFile) (typeNames map[string]bool) {
	typeNames = map[string]bool{}
	lists, count := make([][]declaration, len(files)), 0
	for i, file := range files {
		lists[i] = declarations(file.syntax)
		count += len(lists[i])
	}
	c.targets, c.positions = make([]target, 0, count), make([]int32, 0, count)
	byName := make(map[string]*target, count)
	for i, file := range files {
		specs := importSpecs(file.syntax)
		for j := range lists[i] {
			d := &lists[i][j]
			c.targets, c.positions = append(c.targets, newTarget(file.skeleton, d, specs)), append(c.positions, int32(d.name.Pos()))
			t := &c.targets[len(c.targets)-1]
			t.index, t.first = int32(j+1), t
			if first := byName[d.qualified]; first == nil {
				byName[d.qualified] = t
				if d.kind == graph.KindType || d.kind == graph.KindInterface {
					typeNames[d.owner] = true
				}
			} else if d.kind != graph.KindFunction || d.owner != "init" {
				t.first, t.variant, first.variant = first, first.variant, t
			}
		}
	}
	c.members = map[string]*target{}
	for _, list := range lists {
		for j := range list {
			if d := &list[j]; d.parent != 0 && byName[list[d.parent-1].qualified].variant != nil {
				c.members[d.qualified] = byName[d.qualified]
			}
		}
	}
	return typeNames
}

func newTarget(file *skeleton, d *declaration, specs []importSpec) target {
	t := target{file: file, key: d.key}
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
	return t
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
		return ok && slices.ContainsFunc(specs, func(s importSpec) bool { return s.name == qualifier.Name && onlyInspects(s.path) })
	}
	return false
}

type importer func(path string) (*types.Package, error)

func (f importer) Import(path string) (*types.Package, error) { return f(path) }

var errOpaque = errors.New("outside the repo")

// importInto resolves an import. A skeleton sees nothing of a package that imports
// it in turn, so that what a cycle means does not depend on where it is entered.
func (w *world) importInto(u unit, path string, intoSkeleton bool) (*types.Package, error) {
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	switch imported := importedUnit(u, w.locate(u, path)); {
	case imported.dir == "" && stubs[path] != "":
		return once(&w.stubbed, path, func() *types.Package {
			files := newFileSet()
			stub := parse(files, path, []byte("package "+suggestedName(path)+";"+stubs[path]), 0)
			return typeCheck("stub:"+path, files, []*ast.File{stub.syntax}, nil, nil)
		}), nil
	case imported.dir == "" || intoSkeleton && !u.tests && !imported.tests && w.cycles.of(w.linker, imported) == w.cycles.of(w.linker, u):
		// With an error, go/types takes every use of the package for granted.
		return types.NewPackage("opaque:"+path, cmp.Or(imported.name, suggestedName(path))), errOpaque
	default:
		return w.load(imported).types, nil
	}
}

// importedUnit returns what a unit sees at a location. A package's external tests see its other tests too.
func importedUnit(by unit, at *location) unit {
	return unit{dir: at.dir, name: at.name, tests: at.dir == by.dir && at.name+"_test" == by.name}
}
