package python

import (
	"path"
	"slices"
	"strings"
	"sync"

	"mars/indexer/lang"
	"mars/indexer/resolve/dynamic"
)

// Keys that every file publishes, so that a module can be found by its last name.
const (
	moduleKey = "py:module:"
	folderKey = "py:folder:" // for packages that have no __init__.py
)

var isStandard = sync.OnceValue(func() map[string]bool { return dynamic.Words(standardModules) })

func publishModule(facts *lang.Facts, file string) {
	if name := stem(file); name != "__init__" {
		facts.Export(moduleKey+name, nil)
	} else {
		facts.Export(moduleKey+path.Base(path.Dir(file)), nil)
	}
	for dir := path.Dir(file); dir != path.Dir(dir); dir = path.Dir(dir) {
		facts.Export(folderKey+path.Base(dir), []byte(dir))
	}
}

// modules finds modules without knowing sys.path: it looks for every folder from which an import
// would succeed, and takes the one that is most likely on the importing file's path.
type modules struct {
	absolute lang.Memo[[2]string, dynamic.Import]
}

func (m *modules) Import(t *lang.Tree, from, specifier string) dynamic.Import {
	dir, name := path.Dir(from), strings.TrimLeft(specifier, ".")
	if name == specifier {
		return m.absolute.Get(t, [2]string{dir, name}, func(t *lang.Tree) dynamic.Import { return findAbsolute(t, dir, name) })
	}
	for range len(specifier) - len(name) - 1 {
		dir = path.Dir(dir)
	}
	if name == "" {
		return dynamic.Import{Path: packageFile(t, dir)}
	}
	if file := findAt(t, path.Join(dir, strings.ReplaceAll(name, ".", "/"))); file != "" {
		return dynamic.Import{Path: file}
	}
	return dynamic.Import{Missing: lastName(name)}
}

func (*modules) Submodule(t *lang.Tree, module, name string) string {
	if stem(module) != "__init__" || strings.ContainsAny(name, "* ") {
		return ""
	}
	return findAt(t, path.Join(path.Dir(module), name))
}

func lastName(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

// packageFile names a folder's __init__, whether or not it has one.
func packageFile(t *lang.Tree, dir string) string {
	file := path.Join(dir, "__init__.py")
	if !t.Exists(file) && t.Exists(file+"i") {
		return file + "i"
	}
	return file
}

// findAt returns the module at a path that has no extension, or "".
func findAt(t *lang.Tree, base string) string {
	candidates := t.Lookup(moduleKey + path.Base(base))
	for _, suffix := range []string{"/__init__.py", ".py", "/__init__.pyi", ".pyi"} {
		for _, c := range candidates {
			if rest, ok := strings.CutPrefix(c.Path, base); ok && rest == suffix {
				return c.Path
			}
		}
	}
	for _, folder := range t.Lookup(folderKey + path.Base(base)) {
		if string(folder.Value) == base {
			return base + "/__init__.py"
		}
	}
	return ""
}

func findAbsolute(t *lang.Tree, dir, dotted string) dynamic.Import {
	top, _, _ := strings.Cut(dotted, ".")
	roots := rootsOf(t, dir, top)
	for i, root := range roots {
		if file := findAt(t, path.Join(root.dir, strings.ReplaceAll(dotted, ".", "/"))); file != "" {
			tied := i+1 < len(roots) && roots[i+1].rank == root.rank && roots[i+1].shared == root.shared && !root.bare
			return dynamic.Import{Path: file, Guessed: root.rank == elsewhere || tied}
		}
	}
	if len(roots) > 0 && roots[0].bare {
		return dynamic.Import{}
	}
	if len(roots) == 0 && isStandard()[top] {
		return dynamic.Import{}
	}
	return dynamic.Import{Missing: lastName(dotted), Outside: len(roots) == 0}
}

// root is a folder from which a top-level name can be imported.
type root struct {
	dir    string
	rank   int
	bare   bool // the name is only a folder there, which any real module outranks
	shared int  // the length of the path that it shares with the importing file
}

// Ranks of a root, from the likeliest.
const (
	above     = iota // it holds the importing file, as a script's folder or pytest's rootdir does
	project          // it is the source folder of a project
	elsewhere        // only a change to sys.path would reach it
)

func rootsOf(t *lang.Tree, dir, top string) []root {
	var roots []root
	add := func(parent string, bare bool) {
		if slices.ContainsFunc(roots, func(r root) bool { return r.dir == parent }) || isPackage(t, parent) {
			return
		}
		r := root{dir: parent, rank: rank(parent, dir, bare), bare: bare, shared: sharedLength(parent, dir)}
		if r.rank == elsewhere && bare || isStandard()[top] && (bare || r.rank != above) {
			return
		}
		roots = append(roots, r)
	}
	for _, module := range t.Lookup(moduleKey + top) {
		parent := path.Dir(module.Path)
		if stem(module.Path) == "__init__" {
			parent = path.Dir(parent)
		}
		add(parent, false)
	}
	if len(roots) == 0 {
		for _, folder := range t.Lookup(folderKey + top) {
			add(path.Dir(string(folder.Value)), true)
		}
	}
	slices.SortStableFunc(roots, func(a, b root) int {
		if a.rank != b.rank {
			return a.rank - b.rank
		}
		return b.shared - a.shared
	})
	return roots
}

// isPackage reports whether a folder's modules are reached through its own name. The repo's root
// has no name to go by.
func isPackage(t *lang.Tree, dir string) bool { return dir != "." && t.Exists(dir+"/__init__.py") }

func rank(root, importer string, bare bool) int {
	switch base := path.Base(root); {
	case root == "." || strings.HasPrefix(importer+"/", root+"/"):
		return above
	case base == "src" || !bare && (base == "lib" || base == "python"):
		return project
	}
	return elsewhere
}

func sharedLength(a, b string) int {
	a, b = a+"/", b+"/"
	shared := 0
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i] == '/' {
			shared = i + 1
		}
	}
	return shared
}
