package rust

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"mars/indexer/graph"
	"mars/indexer/resolve/nominal"
)

const manifestName = "Cargo.toml"

// A specifier is one of these, the name of a crate, or the files that a `mod` item may load, each after a bar.
const (
	crateSpecifier = "crate"
	superSpecifier = "super"
)

// Prefixes of published keys.
const (
	crateKey   = "crate "   // and a library's name: its root file
	renamedKey = "renamed " // and a dependency's name: the library that it stands for
	parentKey  = "parent "  // and a file: the module whose `mod` item may load it, and that item's specifier
)

type dependencies map[string]any // a version, or a table

// readManifest publishes the names by which a package's library and its dependencies are imported.
func readManifest(b *nominal.Builder, src []byte) {
	b.Flags |= graph.Config
	var manifest struct {
		Package         struct{ Name string }
		Lib             struct{ Name, Path string }
		Dependencies    dependencies
		DevDependencies dependencies `toml:"dev-dependencies"`
		Workspace       struct{ Dependencies dependencies }
	}
	if toml.Unmarshal(src, &manifest) != nil {
		b.Flags |= graph.Broken
		return
	}
	identifier := func(name string) string { return strings.ReplaceAll(name, "-", "_") }
	if name := cmp.Or(manifest.Lib.Name, manifest.Package.Name); name != "" {
		b.Publish(crateKey+identifier(name), path.Join(path.Dir(b.Path), cmp.Or(manifest.Lib.Path, "src/lib.rs")))
	}
	var renamed [][2]string
	for _, list := range []dependencies{manifest.Dependencies, manifest.DevDependencies, manifest.Workspace.Dependencies} {
		for name, dependency := range list {
			table, _ := dependency.(map[string]any)
			if original, ok := table["package"].(string); ok {
				renamed = append(renamed, [2]string{identifier(name), identifier(original)})
			}
		}
	}
	slices.SortFunc(renamed, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	for _, pair := range renamed {
		b.Publish(renamedKey+pair[0], pair[1])
	}
}

// moduleFiles returns the specifier of `mod name;`, and says that its files are children of this module.
func (r *reader) moduleFiles(name, explicit string) string {
	dir, stem := path.Dir(r.Path), strings.TrimSuffix(path.Base(r.Path), ".rs")
	folders := []string{path.Join(dir, stem), dir} // the latter if this file is the root of a crate
	if stem == "mod" || stem == "lib" || stem == "main" || explicit != "" && len(r.inline) == 0 {
		folders = folders[1:]
	}
	var files []string
	for _, folder := range folders {
		folder = path.Join(folder, path.Join(r.inline...))
		if explicit != "" {
			files = append(files, path.Join(folder, explicit))
		} else {
			files = append(files, path.Join(folder, name, "mod.rs"), path.Join(folder, name+".rs"))
		}
	}
	specifier := "|" + strings.Join(files, "|")
	for _, file := range files {
		r.Publish(parentKey+file, strings.Join(r.inline, "::")+specifier)
	}
	return specifier
}

func module(r *nominal.Resolver, from, specifier string) ([]nominal.Space, bool) {
	var spaces []nominal.Space
	switch {
	case strings.HasPrefix(specifier, "|"):
		if file := firstExisting(r, strings.Split(specifier[1:], "|")...); file != "" {
			spaces = []nominal.Space{{File: file}}
		}
	case specifier == superSpecifier:
		spaces = parents(r, from)
	case specifier == crateSpecifier:
		root, sure := crateRoot(r, from)
		return []nominal.Space{{File: root}}, sure
	default:
		spaces = libraries(r, from, specifier)
	}
	return spaces, len(spaces) == 1
}

func firstExisting(r *nominal.Resolver, files ...string) string {
	if i := slices.IndexFunc(files, r.Exists); i >= 0 {
		return files[i]
	}
	return ""
}

// parents returns the modules that declare a file. Where none is seen to, a macro may, and the
// layout of src tells which.
func parents(r *nominal.Resolver, file string) (spaces []nominal.Space) {
	for _, e := range r.Published(parentKey + file) {
		inline, files, _ := strings.Cut(string(e.Value), "|")
		if s := (nominal.Space{File: e.Path, Name: inline}); firstExisting(r, strings.Split(files, "|")...) == file &&
			!slices.Contains(spaces, s) {
			spaces = append(spaces, s)
		}
	}
	dir, name := path.Dir(file), path.Base(file)
	if len(spaces) > 0 || name == "lib.rs" || name == "main.rs" || !strings.Contains("/"+dir+"/", "/src/") || path.Base(dir) == "bin" {
		return spaces
	}
	if name == "mod.rs" {
		dir = path.Dir(dir)
	}
	if parent := firstExisting(r, dir+"/mod.rs", dir+".rs", dir+"/lib.rs", dir+"/main.rs"); parent != "" {
		return []nominal.Space{{File: parent}}
	}
	return nil
}

// crateRoot is not sure of a file that several crates share.
func crateRoot(r *nominal.Resolver, file string) (root string, sure bool) {
	known, _ := r.State.(map[string]crate)
	if known == nil {
		known = map[string]crate{}
		r.State = known
	}
	c, ok := known[file]
	if !ok {
		c.root, c.sure = climb(r, file)
		known[file] = c
	}
	return c.root, c.sure
}

type crate struct {
	root string
	sure bool
}

func climb(r *nominal.Resolver, file string) (root string, sure bool) {
	const maxModuleDepth = 64
	sure = true
	for range maxModuleDepth {
		above := parents(r, file)
		if len(above) == 0 {
			break
		}
		file, sure = above[0].File, sure && above[0].File == above[len(above)-1].File
	}
	return file, sure
}

func libraries(r *nominal.Resolver, from, name string) (spaces []nominal.Space) {
	for _, e := range r.Published(renamedKey + name) {
		if dir := path.Dir(e.Path); dir == "." || strings.HasPrefix(from, dir+"/") {
			name = string(e.Value)
		}
	}
	for _, e := range r.Published(crateKey + name) {
		if root := string(e.Value); r.Exists(root) {
			spaces = append(spaces, nominal.Space{File: root})
		}
	}
	return spaces
}

// reach judges macros, which are named without a path: one of another crate may not be the one meant.
func reach(r *nominal.Resolver, from string, d *nominal.Decl) nominal.Reach {
	if d.Sort&nominal.Macros == 0 {
		return nominal.Visible
	}
	user, _ := crateRoot(r, from)
	switch home, _ := crateRoot(r, d.Path); {
	case user == home:
		return nominal.Visible
	case d.Has(nominal.Private):
		return nominal.Hidden
	}
	return nominal.Unsure
}
