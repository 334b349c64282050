package typescript

import (
	"path"
	"slices"
	"strings"
	"sync"

	"mars/indexer/lang"
	"mars/indexer/resolve/dynamic"
)

// Specifiers that no import can have.
const (
	thisModule    = "\x01"
	jsxSourceMark = "\x02" // stands for the project's jsxImportSource
)

var isNodeModule = sync.OnceValue(func() map[string]bool { return dynamic.Words(nodeModules) })

type modules struct {
	configs lang.Memo[string, *config]
	folders lang.Memo[string, []project]
	setups  lang.Memo[string, []string]
	imports lang.Memo[[2]string, dynamic.Import]
}

func (m *modules) Import(t *lang.Tree, from, specifier string) dynamic.Import {
	if specifier == thisModule {
		return dynamic.Import{Path: from}
	}
	dir := path.Dir(from)
	return m.imports.Get(t, [2]string{dir, specifier}, func(t *lang.Tree) dynamic.Import { return m.resolve(t, dir, specifier) })
}

func (*modules) Submodule(*lang.Tree, string, string) string { return "" }

// Ambient finds the globals that scripts declare. Nothing says that they are loaded, so it guesses.
func (*modules) Ambient(r *dynamic.Resolver, _, name string) dynamic.Result {
	var result dynamic.Result
	if scripts := r.Tree.Lookup(globalKey + name); len(scripts) <= maxScripts {
		for _, script := range scripts {
			result = result.Or(r.Export(script.Path, name).Guess())
		}
	}
	return result
}

// maxScripts is how many scripts may declare a global before none of them is a fair guess.
const maxScripts = 3

func (m *modules) resolve(t *lang.Tree, dir, specifier string) dynamic.Import {
	specifier, _, _ = strings.Cut(specifier, "?")
	if rest, ok := strings.CutPrefix(specifier, jsxSourceMark); ok {
		projects := m.projects(t, dir)
		i := slices.IndexFunc(projects, func(p project) bool { return p.jsxSource != "" })
		if i < 0 {
			return dynamic.Import{}
		}
		if specifier = projects[i].jsxSource + rest; strings.HasPrefix(specifier, ".") {
			dir = projects[i].dir
		}
	}
	if strings.HasPrefix(specifier, ".") {
		target := path.Join(dir, specifier)
		if name := path.Base(specifier); strings.HasSuffix(specifier, "/") || name == "." || name == ".." {
			return found(m.folder(t, target), target)
		}
		return found(m.locate(t, target), target)
	}
	if strings.Contains(specifier, ":") {
		return dynamic.Import{}
	}
	if file := m.aliased(t, dir, specifier); file != "" {
		return dynamic.Import{Path: file}
	}
	aliased := false
	for _, p := range m.projects(t, dir) {
		mapped, based := p.candidates(specifier)
		aliased = aliased || len(mapped) > 0 && p.paths["*"] == nil
		for _, target := range append(mapped, based) {
			if file := m.locate(t, target); file != "" {
				return dynamic.Import{Path: file}
			}
		}
	}
	if result, ok := m.inPackage(t, dir, specifier); ok {
		return result
	}
	if aliased {
		return found("", specifier)
	}
	return m.guessAlias(t, dir, specifier)
}

// guessAlias stands in for the aliases that a bundler's settings compute. They mostly lead to a package's root or
// its src: "@/a/b", "~/a/b" and "src/a/b" to src/a/b, "@a/b" to that too, and "$lib/b" to src/lib/b.
func (m *modules) guessAlias(t *lang.Tree, dir, specifier string) dynamic.Import {
	place := strings.TrimLeft(specifier, "@~#$/")
	if first, _, nested := strings.Cut(specifier, "/"); place == "" || !nested && !strings.HasPrefix(first, "$") || isNodeModule()[first] {
		return dynamic.Import{}
	}
	for dir != "." && m.config(t, path.Join(dir, manifestName)) == nil {
		dir = path.Dir(dir)
	}
	for _, target := range []string{path.Join(dir, "src", place), path.Join(dir, place)} {
		if file := m.locate(t, target); file != "" {
			return dynamic.Import{Path: file, Guessed: true}
		}
	}
	return dynamic.Import{}
}

// found is the import of a file. With none, it is a missing module unless it names an asset.
func found(file, wanted string) dynamic.Import {
	if file != "" {
		return dynamic.Import{Path: file}
	}
	switch path.Ext(wanted) {
	case ".json", ".css", ".scss", ".less", ".svg", ".png", ".jpg", ".wasm", ".html", ".node":
		return dynamic.Import{}
	}
	return dynamic.Import{Missing: path.Base(withoutCodeExtension(wanted))}
}

// extensions are in the order in which they are tried: source before what is built from it.
var extensions = [...]string{".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".d.ts", ".d.mts", ".d.cts"}

func withoutCodeExtension(file string) string {
	if slices.Contains(extensions[:], path.Ext(file)) {
		return withoutExtension(file)
	}
	return file
}

// source finds the file for a path that has any extension of code, or none.
func source(t *lang.Tree, target string) string {
	base := withoutCodeExtension(target)
	written := strings.TrimPrefix(target, base)
	best, bestRank := "", 0
	for _, module := range t.Lookup(moduleKey + base) {
		ext := strings.TrimPrefix(module.Path, base)
		rank := slices.Index(extensions[:], ext)
		if written != "" && ext == strings.Replace(written, "js", "ts", 1) && !strings.HasPrefix(ext, ".d") {
			rank = -2
		} else if ext == written && !strings.HasPrefix(ext, ".d") {
			rank = -1
		}
		if best == "" || rank < bestRank {
			best, bestRank = module.Path, rank
		}
	}
	return best
}

func (m *modules) locate(t *lang.Tree, target string) string {
	if target == "" {
		return ""
	}
	if file := source(t, target); file != "" {
		return file
	}
	return m.folder(t, target)
}

func (m *modules) folder(t *lang.Tree, dir string) string {
	if c := m.config(t, path.Join(dir, manifestName)); c != nil {
		if file := entryPoint(t, dir, slices.Concat(c.Source, c.Module, c.Main, c.Types)); file != "" {
			return file
		}
	}
	return source(t, path.Join(dir, "index"))
}

// inPackage resolves a specifier that names a package of the repo, or one of a package's #imports.
func (m *modules) inPackage(t *lang.Tree, dir, specifier string) (dynamic.Import, bool) {
	if strings.HasPrefix(specifier, "#") {
		for ; ; dir = path.Dir(dir) {
			if c := m.config(t, path.Join(dir, manifestName)); c != nil {
				file := entryPoint(t, dir, expand(c.Imports, specifier))
				return dynamic.Import{Path: file}, file != ""
			}
			if dir == "." {
				return dynamic.Import{}, false
			}
		}
	}
	name, subpath := splitPackage(specifier)
	if dir = packageDir(t, dir, name); dir == "" || isNodeModule()[name] {
		return dynamic.Import{}, false
	}
	var file string
	if c := m.config(t, path.Join(dir, manifestName)); c != nil {
		file = entryPoint(t, dir, expand(c.Exports, subpath))
	}
	if file == "" && subpath == "." {
		file = m.folder(t, dir)
	}
	if file == "" {
		file = entryPoint(t, dir, []string{subpath, path.Join("src", subpath)})
	}
	result := found(file, specifier)
	result.Outside = true
	return result, true
}

func splitPackage(specifier string) (name, subpath string) {
	parts := strings.Split(specifier, "/")
	count := 1
	if strings.HasPrefix(specifier, "@") && len(parts) > 1 {
		count = 2
	}
	return strings.Join(parts[:count], "/"), strings.Join(append([]string{"."}, parts[count:]...), "/")
}

// packageDir returns the folder of the repo's package with a name, the nearest if there are several.
func packageDir(t *lang.Tree, from, name string) string {
	manifests := t.Lookup(packageKey + name)
	for dir := from; len(manifests) > 0; dir = path.Dir(dir) {
		nearest := ""
		for _, manifest := range manifests {
			if (dir == "." || strings.HasPrefix(manifest.Path, dir+"/")) && (nearest == "" || len(manifest.Path) < len(nearest)) {
				nearest = manifest.Path
			}
		}
		if nearest != "" {
			return path.Dir(nearest)
		}
	}
	return ""
}

// entryPoint returns the source of the first target that has one. Targets usually name what a build
// would write, so dist/esm/a.js is looked for at src/a.ts first.
func entryPoint(t *lang.Tree, dir string, targets []string) string {
	for _, target := range targets {
		target = path.Clean(target)
		for _, place := range sourcePlaces(target) {
			base := path.Join(dir, place)
			if file := source(t, base); file != "" {
				return file
			}
			if file := source(t, path.Join(base, "index")); file != "" {
				return file
			}
		}
	}
	return ""
}

func sourcePlaces(target string) []string {
	var places []string
	for folder, rest, ok := strings.Cut(target, "/"); ok && isOutputFolder(folder); folder, rest, ok = strings.Cut(rest, "/") {
		places = append(places, path.Join("src", rest), path.Join("source", rest))
	}
	places = append(places, target)
	if folder, rest, ok := strings.Cut(target, "/"); ok && isOutputFolder(folder) {
		places = append(places, rest)
	}
	return places
}

func isOutputFolder(name string) bool {
	switch name {
	case "dist", "build", "lib", "out", "esm", "cjs", "es", "types":
		return true
	}
	return false
}
