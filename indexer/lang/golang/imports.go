package golang

import (
	"cmp"
	"go/ast"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/mod/modfile"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/pack"
)

type importSpec struct {
	node        *ast.ImportSpec
	path, alias string
	name        string // the alias, or else the name that the path suggests
}

func importSpecs(file *ast.File) []importSpec {
	specs := make([]importSpec, 0, len(file.Imports))
	for _, node := range file.Imports {
		importPath, err := strconv.Unquote(node.Path.Value)
		if err != nil {
			continue
		}
		spec := importSpec{node: node, path: importPath, name: suggestedName(importPath)}
		if node.Name != nil {
			spec.alias, spec.name = node.Name.Name, node.Name.Name
		}
		specs = append(specs, spec)
	}
	return specs
}

// mayGive reports whether an import, one of all, may be behind some qualifiers. A qualifier
// that no import seems to give may be the real name of any package without an alias.
func (spec importSpec) mayGive(qualifiers []string, all []importSpec) bool {
	return spec.alias == "." || slices.ContainsFunc(qualifiers, func(qualifier string) bool {
		return qualifier == spec.name ||
			spec.alias == "" && !slices.ContainsFunc(all, func(other importSpec) bool { return other.name == qualifier })
	})
}

// suggestedName guesses a package's name by convention: "gopkg.in/go-yaml.v3" and "yaml/v3" are yaml.
func suggestedName(importPath string) string {
	name := path.Base(importPath)
	if version, err := strconv.Atoi(strings.TrimPrefix(name, "v")); err == nil && version > 1 {
		name = path.Base(path.Dir(importPath))
	}
	name = strings.TrimPrefix(name, "go-")
	if end := strings.IndexFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }); end >= 0 {
		name = name[:end]
	}
	return cmp.Or(name, "unnamed")
}

// isStandard reports whether an import path has the form of the standard library's.
func isStandard(importPath string) bool {
	first, _, _ := strings.Cut(importPath, "/")
	return !strings.Contains(first, ".")
}

// module is a go.mod file.
type module struct {
	dir string
	// roots are the folders that it gives to module paths: its own, then those of local replacements.
	roots []moduleRoot
}

type moduleRoot struct{ path, dir string }

// extractModule publishes nothing of the requirements, so that changing them relinks nothing.
func extractModule(file string, text []byte) *lang.Facts {
	facts := lang.NewFacts(file)
	facts.Flags = graph.Config
	dir := path.Dir(file)
	var w pack.Writer
	w.Text(modfile.ModulePath(text))
	w.Text(dir)
	if parsed, err := modfile.Parse(file, text, func(_, version string) (string, error) { return version, nil }); err == nil {
		for _, r := range parsed.Replace {
			if strings.HasPrefix(r.New.Path, ".") {
				w.Text(r.Old.Path)
				w.Text(path.Join(dir, r.New.Path))
			}
		}
	}
	facts.Export(modulesKey, w)
	return facts
}

// modules is every go.mod of the tree.
type modules struct {
	byDir  map[string]*module
	byPath map[string][]string // the folders of the modules with a path
}

func readModules(exports []graph.Export) *modules {
	all := &modules{byDir: map[string]*module{}, byPath: map[string][]string{}}
	for _, e := range exports {
		m := &module{dir: path.Dir(e.Path)}
		for r := pack.NewReader(e.Value); r.More(); {
			m.roots = append(m.roots, moduleRoot{path: r.Text(), dir: r.Text()})
		}
		all.byDir[m.dir] = m
		// Fixtures borrow the paths of real modules; only their own files and replacements reach them.
		if !strings.Contains("/"+e.Path, "/testdata/") {
			all.byPath[m.roots[0].path] = append(all.byPath[m.roots[0].path], m.dir)
		}
	}
	return all
}

// around returns the module that holds a folder, or nil.
func (all *modules) around(dir string) *module {
	for all.byDir[dir] == nil && dir != "." {
		dir = path.Dir(dir)
	}
	return all.byDir[dir]
}

// folders lists where an import from within a module, which may be nil, could lead, the likeliest first.
func (all *modules) folders(from *module, importPath string) []string {
	var dirs []string
	for prefix := importPath; prefix != "." && prefix != "/"; prefix = path.Dir(prefix) {
		rest := importPath[min(len(prefix), len(importPath)):]
		if from != nil {
			for _, root := range from.roots {
				if root.path == prefix {
					dirs = append(dirs, path.Join(root.dir, rest))
				}
			}
		}
		for _, dir := range all.byPath[prefix] {
			dirs = append(dirs, path.Join(dir, rest))
		}
	}
	switch {
	case from == nil: // laid out for GOPATH
		dirs = append(dirs, path.Join("vendor", importPath), path.Join("src", importPath))
		if !isStandard(importPath) {
			dirs = append(dirs, importPath)
		}
	case !isStandard(importPath):
		dirs = slices.Insert(dirs, min(len(dirs), 1), path.Join(from.dir, "vendor", importPath))
	}
	if isStandard(importPath) {
		for _, dir := range all.byPath["std"] { // in Go's own source
			dirs = append(dirs, path.Join(dir, importPath))
		}
	}
	return slices.Compact(dirs)
}
