package query

import (
	"path"
	"strings"

	"mars/indexer/graph"
)

// Dialect is what impact must know of a language beyond its edges.
type Dialect struct {
	// Family joins the languages that can name each other's symbols.
	Family string
	// Comment starts a comment that runs to the end of its line.
	Comment string
	// Imported: code runs only if a chain of imports leads to its file.
	Imported bool
	// Packaged: the files of a folder load as one, and its test files build into one program.
	Packaged bool
	// Dynamic: any symbol, not only a method, can be reached as a member of an unknown value.
	Dynamic bool
	// FullNames: every use of a type gives its full name, so a name that was bound to nothing cannot mean one.
	FullNames bool
	// EagerClasses: a class's fields are computed when it is defined, not when it is instantiated.
	EagerClasses bool
}

// DialectOf describes a language.
func DialectOf(language string) Dialect {
	d := Dialect{Family: graph.Family(language), Comment: "//"}
	switch d.Family {
	case "go":
		d.Imported, d.Packaged = true, true
	case "python":
		d.Comment, d.Imported, d.Dynamic, d.EagerClasses = "#", true, true, true
	case "javascript":
		d.Imported, d.Dynamic = true, true
	case "ruby":
		d.Comment, d.Dynamic, d.EagerClasses = "#", true, true
	case "php":
		d.Dynamic, d.FullNames = true, true
	}
	return d
}

// BuildFamily returns the family whose build or test runner a file configures, or "".
func BuildFamily(file string) string {
	for _, b := range []struct{ family, names string }{
		{"go", "go.mod go.sum go.work go.work.sum"},
		{"python", "pyproject.toml setup.py setup.cfg tox.ini pytest.ini *requirements*.txt constraints*.txt Pipfile Pipfile.lock " +
			"poetry.lock uv.lock pdm.lock"},
		{"javascript", "package.json package-lock.json yarn.lock pnpm-*.yaml bun.lock* deno.json* deno.lock [tj]sconfig*.json .babelrc " +
			".mocharc.* babel.config.* jest.config.* jest.setup.* vite.config.* vitest.config.* vitest.setup.* vitest.workspace.* setupTests.*"},
		{"rust", "Cargo.toml Cargo.lock build.rs"},
		{"java", "pom.xml *.gradle *.gradle.kts gradle.properties"},
		{"swift", "Package.swift Package.resolved"},
		{"c", "CMakeLists.txt meson.build"},
	} {
		if NameMatches(file, b.names) {
			return b.family
		}
	}
	return ""
}

// NameMatches reports whether a file's name fits one of the space-separated patterns.
func NameMatches(file string, patterns ...string) bool {
	for pattern := range strings.FieldsSeq(strings.Join(patterns, " ")) {
		if ok, _ := path.Match(pattern, path.Base(file)); ok {
			return true
		}
	}
	return false
}
