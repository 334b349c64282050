package nominal

import (
	"slices"
	"sync"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

// maxDepth bounds the recursion for one use. Past it, what is left counts as unknown.
const maxDepth = 200

// linker holds what the files of one refresh share: records that are decoded and never change.
type linker struct {
	*family
	exports, declTables, importTables sync.Map // by lang.KeyHash
}

// A Resolver evaluates expressions for one file. It shares no results with other files, since a
// result that was cut short by a cycle or a bound depends on what was asked first.
type Resolver struct {
	// Path is the file that is being linked.
	Path string
	// State is for a dialect's hooks to keep what they have worked out for this file.
	State any

	*linker
	tree     *lang.Tree
	dialect  *Dialect
	results  map[*Expr]*result
	tables   map[[2]string][]*Decl
	imports  map[Space]map[string][]*Expr
	searches map[search]found
	lineages map[*Decl]*lineage
	depth    int
	err      error
}

func (l *linker) newResolver(file *lang.File, uses int) *Resolver {
	dialect, _ := l.dialectOf(file.Path)
	return &Resolver{
		Path: file.Path, linker: l, tree: file.Tree, dialect: dialect,
		results: make(map[*Expr]*result, uses), tables: map[[2]string][]*Decl{}, imports: map[Space]map[string][]*Expr{},
		searches: map[search]found{}, lineages: map[*Decl]*lineage{},
	}
}

// Published returns what files of the family gave to Builder.Publish under a key, by path.
func (r *Resolver) Published(key string) []graph.Export {
	return shared(r, &r.exports, key, func(exports []graph.Export) ([]graph.Export, error) { return exports, nil })
}

// shared decodes what is published under a key once for all files, and records that this one read it.
func shared[T any](r *Resolver, cache *sync.Map, key string, decode func([]graph.Export) (T, error)) T {
	hash := lang.HashKey(r.key(key))
	r.tree.Depend(hash)
	stored, ok := cache.Load(hash)
	if !ok {
		decoded, err := decode(r.tree.Peek(r.key(key)))
		if err != nil {
			r.err = err
			return *new(T)
		}
		stored, _ = cache.LoadOrStore(hash, decoded)
	}
	decoded, _ := stored.(T)
	return decoded
}

// Exists reports whether a path is an indexed file.
func (r *Resolver) Exists(path string) bool { return r.tree.Exists(path) }

// Imported returns the spaces that a space's imports of one name lead to.
func (r *Resolver) Imported(s Space, name string) []Space {
	var spaces []Space
	for _, target := range r.importsOf(s)[name] {
		if target.op == opModule {
			files, _ := r.dialect.Module(r, target.file, target.name)
			spaces = append(spaces, files...)
		} else if v := r.value(target); v.kind == spaceValue {
			spaces = append(spaces, v.space())
		}
	}
	return spaces
}

// Imports reports whether a space imports a declaration, under any name.
func (r *Resolver) Imports(s Space, d *Decl) bool {
	imports := r.importsOf(s)
	return slices.ContainsFunc(slices.Concat(imports[d.Name], imports[Renamed+d.Name]), func(target *Expr) bool {
		return target.op == opMember && r.value(target.kid(0)).space() == d.Space
	})
}

// decls returns the declarations of a name in every type of one simple name.
func (r *Resolver) decls(owner, name string) []*Decl {
	list, ok := r.tables[[2]string{owner, name}]
	if !ok {
		list = r.declsUnder(exportKey(owner, name))
		r.tables[[2]string{owner, name}] = list
	}
	return list
}

// declsUnder gives every file the same pointers, so that a pointer identifies a type.
func (r *Resolver) declsUnder(key string) []*Decl {
	return shared(r, &r.declTables, key, func(exports []graph.Export) (list []*Decl, _ error) {
		var namespaces []Space // every file that opens one declares it
		for _, e := range exports {
			d, err := unpackDecl(e.Value, e.Path)
			if err != nil {
				return nil, err
			}
			if d.isNamespace() {
				if slices.Contains(namespaces, d.Space) {
					continue
				}
				namespaces = append(namespaces, d.Space)
			}
			list = append(list, d)
		}
		return joinParts(list), nil
	})
}

func (d *Decl) isNamespace() bool { return d.Sort == Spaces && d.Type != nil && d.Type.op == opSpace }

func (r *Resolver) importsOf(s Space) map[string][]*Expr {
	table, ok := r.imports[s]
	if !ok {
		table = shared(r, &r.importTables, importsKey(s), unpackImports)
		r.imports[s] = table
	}
	return table
}

// declOf finds the declaration that an opDecl stands for.
func (r *Resolver) declOf(e *Expr) *Decl {
	list := r.declsUnder(e.name)
	first, _ := slices.BinarySearchFunc(list, e.file, comparePath)
	for _, d := range list[first:] {
		if d.Path == e.file && d.key == e.kid(0).Head() {
			return d
		}
	}
	return typeOfPart(list, e)
}

func (r *Resolver) descend() bool {
	if r.depth >= maxDepth {
		return false
	}
	r.depth++
	return true
}

func (r *Resolver) ascend() { r.depth-- }
