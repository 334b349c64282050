package golang

import (
	"cmp"
	"path"
	"strings"

	"mars/indexer/lang"
)

// location is where an import leads.
type location struct {
	dir, name string // empty for a package outside the repo
	ours      bool   // the path lies in one of the repo's modules, whether or not a package is there
	guessed   bool   // only the end of the path matches the folder
	read      []lang.KeyHash
}

func (l *linker) locate(from unit, importPath string) *location {
	type question struct {
		from *module
		path string
	}
	q := question{l.modules.around(from.dir), importPath}
	relative := strings.HasPrefix(importPath, ".")
	if relative {
		q = question{path: "./" + path.Join(from.dir, importPath)}
	}
	at := once(&l.locations, q, func() *location {
		at := &location{read: []lang.KeyHash{lang.HashKey(modulesKey)}, ours: relative}
		if relative {
			l.placeInFirst(at, path.Clean(q.path))
			return at
		}
		at.ours = q.from != nil && strings.HasPrefix(importPath+"/", q.from.roots[0].path+"/")
		if !l.placeInFirst(at, l.modules.folders(q.from, importPath)...) && q.from == nil {
			at.guessed = l.placeInFirst(at, l.endings(at, importPath)...)
		}
		return at
	})
	if at.guessed && at.dir == from.dir && at.name == from.name { // a package that wraps its namesake
		return &location{read: at.read}
	}
	return at
}

// placeInFirst puts a location in the first of some folders that has a package, and reports whether one has.
func (l *linker) placeInFirst(at *location, dirs ...string) bool {
	for _, dir := range dirs {
		if name := l.packageIn(dir, at); name != "" {
			at.dir, at.name = dir, name
			return true
		}
	}
	return false
}

// packageIn returns the name of a folder's importable package, or "", and makes a location depend on that.
func (l *linker) packageIn(dir string, at *location) string {
	files := l.peek(packageKey(dir))
	if len(files) == 0 {
		at.read = append(at.read, lang.HashKey(packageKey(dir)))
		return ""
	}
	// Any one file proves the name: a file that disputes it is Entangled.
	at.read = append(at.read, lang.HashKey(witnessKey(files[0].Path)))
	return string(files[0].Value)
}

// endings lists the folders that an import may mean where no go.mod gives the tree's own path: each
// start of the import may be that path. Two things speak against a start: that it would be
// the whole import, or part of the standard library, and the root's package has another name.
func (l *linker) endings(at *location, importPath string) (dirs []string) {
	root, parts := l.packageIn(".", at), strings.Split(importPath, "/")
	if len(parts) > 1 {
		dirs = append(dirs, importPath)
	}
	for i := 1; i <= len(parts); i++ {
		named := root == suggestedName(path.Join(parts[:i]...))
		if named || i < len(parts) && (root == "" || !isStandard(importPath)) {
			dirs = append(dirs, cmp.Or(path.Join(parts[i:]...), "."))
		}
	}
	return dirs
}
