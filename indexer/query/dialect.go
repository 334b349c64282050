package query

import (
	"path"
	"strings"
)

// dialect is what impact must know of a language beyond its edges.
type dialect struct {
	// family joins the languages that can name each other's symbols.
	family string
	// comment starts a comment that runs to the end of its line.
	comment string
	// imported: code runs only if a chain of imports leads to its file.
	imported bool
	// packaged: the files of a folder load as one, and its test files build into one program.
	packaged bool
	// dynamic: any symbol, not only a method, can be reached as a member of an unknown value.
	dynamic bool
	// eagerClasses: a class's fields are computed when it is defined, not when it is instantiated.
	eagerClasses bool
}

func dialectOf(language string) dialect {
	switch language {
	case "go":
		return dialect{family: "go", comment: "//", imported: true, packaged: true}
	case "python":
		return dialect{family: "python", comment: "#", imported: true, dynamic: true, eagerClasses: true}
	case "typescript", "javascript":
		return dialect{family: "javascript", comment: "//", imported: true, dynamic: true}
	case "java", "kotlin":
		return dialect{family: "java", comment: "//"}
	case "c", "cpp":
		return dialect{family: "c", comment: "//"}
	}
	return dialect{family: language, comment: "//"}
}

// buildFamily returns the family whose build or test runner a file configures, or "".
func buildFamily(file string) string {
	for _, b := range []struct{ family, names string }{
		{"go", "go.mod go.sum go.work go.work.sum"},
		{"python", "pyproject.toml setup.py setup.cfg tox.ini pytest.ini *requirements*.txt constraints*.txt Pipfile Pipfile.lock poetry.lock uv.lock pdm.lock"},
		{"javascript", "package.json package-lock.json yarn.lock pnpm-*.yaml bun.lock* deno.json* deno.lock [tj]sconfig*.json .babelrc " +
			".mocharc.* babel.config.* jest.config.* jest.setup.* vite.config.* vitest.config.* vitest.setup.* vitest.workspace.* setupTests.*"},
		{"rust", "Cargo.toml Cargo.lock build.rs"},
		{"java", "pom.xml *.gradle *.gradle.kts gradle.properties"},
		{"swift", "Package.swift Package.resolved"},
		{"c", "CMakeLists.txt meson.build"},
	} {
		if nameMatches(file, b.names) {
			return b.family
		}
	}
	return ""
}

// nameMatches reports whether a file's name fits one of the space-separated patterns.
func nameMatches(file string, patterns ...string) bool {
	for pattern := range strings.FieldsSeq(strings.Join(patterns, " ")) {
		if ok, _ := path.Match(pattern, path.Base(file)); ok {
			return true
		}
	}
	return false
}
