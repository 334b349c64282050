package tests

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

var pythonProjects = []string{"pyproject.toml", "pytest.ini", "setup.cfg", "setup.py", "tox.ini", "manage.py"}

// pytest gives one command for each project. It runs unittest cases too, and `python -m` puts the
// project's folder on the import path.
func pytest(repo fs.FS, tests []Test) []string {
	var commands []string
	for _, g := range byNearest(repo, tests, pythonProjects...) {
		if needsManagePy(repo, g.key) {
			commands = append(commands, djangoTest(g))
			continue
		}
		words := []string{"python3", "-m", "pytest"}
		named := 0
		for _, t := range g.tests {
			file := relative(g.key, t.Path)
			if len(t.Names) == 0 || named+len(t.Names) > maxNames || !surelyCollected(contents(repo, t.Path), t.Names) {
				words = append(words, file)
				continue
			}
			named += len(t.Names)
			for _, name := range t.Names {
				words = append(words, file+"::"+strings.ReplaceAll(name, ".", "::"))
			}
		}
		commands = append(commands, command(g.key, words...))
	}
	return commands
}

// surelyCollected reports whether pytest will find each name in a file. If it misses one, it runs
// nothing at all: so it is with a module that skips itself, a test under an `if`, and a mixin's method.
func surelyCollected(source []byte, names []string) bool {
	if bytes.Contains(source, []byte("importorskip")) || bytes.Contains(source, []byte("allow_module_level")) ||
		bytes.Contains(source, []byte("__test__")) {
		return false
	}
	return !slices.ContainsFunc(names, func(name string) bool {
		outer, _, isMethod := strings.Cut(regexp.QuoteMeta(strings.ToValidUTF8(name, "")), `\.`)
		declaration := `(async )?def ` + outer + `\(`
		if isMethod && strings.HasPrefix(outer, "Test") {
			declaration = `class ` + outer + `\b`
		} else if isMethod {
			declaration = `class ` + outer + `\([^)]*TestCase\b`
		}
		return !regexp.MustCompile(`(?m)^` + declaration).Match(source)
	})
}

// needsManagePy reports whether a project is Django's and has not set pytest up, which then cannot start it.
func needsManagePy(repo fs.FS, dir string) bool {
	if !bytes.Contains(contents(repo, path.Join(dir, "manage.py")), []byte("django")) {
		return false
	}
	for ; ; dir = path.Dir(dir) {
		if exists(repo, dir, "conftest.py") || exists(repo, dir, "pytest.ini") || slices.ContainsFunc(pythonProjects, func(name string) bool {
			return bytes.Contains(contents(repo, path.Join(dir, name)), []byte("pytest"))
		}) {
			return false
		}
		if dir == "." {
			return true
		}
	}
}

func djangoTest(g group[string]) string {
	words := []string{"python3", "manage.py", "test"}
	for _, t := range g.tests {
		words = append(words, strings.ReplaceAll(strings.TrimSuffix(relative(g.key, t.Path), ".py"), "/", "."))
	}
	return command(g.key, words...)
}
