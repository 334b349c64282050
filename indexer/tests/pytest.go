package tests

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

// pytest runs every Python test that neither Django nor unittest claims.
type pytest struct{}

func (pytest) traits() traits {
	return traits{
		name: "pytest", extensions: ".py", testFiles: pythonTestFiles, markers: []string{"pytest.ini", "conftest.py"},
		command:    `(^|[ /])pytest `,
		buildError: `while loading conftest`,
	}
}

func (pytest) claim(t *tree, file string) (string, bool) { return t.pythonProject(file), true }

// plan uses `python -m`, which puts the project's folder on the import path.
func (p pytest) plan(t *tree, s suite) []Invocation {
	inv := s.invocation(append(t.python(s.dir), "-m", "pytest"))
	// The pytest on the PATH may belong to another interpreter, as with pipx, or be out of the sandbox's sight.
	inv.instead = func(output string) []Invocation {
		needsPytest := func(test Test) bool { return t.needsPytest(s.dir, test.Path) }
		if !strings.Contains(output, "No module named pytest") || len(s.tests) == 0 || slices.ContainsFunc(s.tests, needsPytest) {
			return nil
		}
		return t.planSuite(unittest{}, s)
	}
	if s.whole {
		return []Invocation{inv}
	}
	inv.Targets = nil
	named := 0
	for _, test := range s.tests {
		file := relative(s.dir, test.Path)
		switch {
		case strings.Contains(file, "["): // pytest takes it for a test's parameters, so give the folder above
			if folder := path.Dir(file[:strings.IndexByte(file, '[')+1]); !slices.Contains(inv.Targets, folder) {
				inv.Targets = append(inv.Targets, relative(".", folder))
			}
		case len(test.Names) == 0 || named+len(test.Names) > maxNames || !surelyCollected(t.read(test.Path), test.Names):
			inv.Targets = append(inv.Targets, file)
		default:
			named += len(test.Names)
			for _, name := range test.Names {
				inv.Targets = append(inv.Targets, file+"::"+strings.ReplaceAll(name, ".", "::"))
			}
		}
	}
	inv.next = func(missing []Test) []Invocation {
		if named == 0 && len(missing) == len(s.tests) {
			return nil
		}
		return t.planSuite(p, suite{dir: s.dir, tests: Files(pathsOf(missing)...)})
	}
	return []Invocation{inv}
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

func (pytest) prepare(x *execution) error {
	x.Options = append(x.Options, "-p", "mars_pytest", "--continue-on-collection-errors")
	return x.installPython("mars_pytest")
}

func (pytest) read(x *execution) error { return x.readPython() }
