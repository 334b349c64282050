package tests

import (
	"slices"

	"mars/internal/lazy"
)

// unittest runs the standard library's tests in a project that does not have pytest.
type unittest struct{}

func (unittest) traits() traits {
	return traits{
		name: "unittest", extensions: ".py",
		command:    `-m unittest `,
		buildError: `(?m)^(SyntaxError|IndentationError|NameError)`,
	}
}

func (unittest) claim(t *tree, file string) (string, bool) {
	dir := t.pythonProject(file)
	hasPytest := t.installed("pytest")
	if home, name, ok := t.virtualEnv(dir); ok {
		hasPytest = t.has(home, name+"/bin/pytest")
	}
	return dir, !hasPytest && !t.needsPytest(dir, file)
}

// needsPytest reports whether a test file of the project in dir shows that it was written for pytest.
func (t *tree) needsPytest(dir, file string) bool {
	return t.mentionsPytest(dir) || t.contains(file, "pytest") || plainTest().Match(t.read(file))
}

// plainTest matches a test that only pytest finds.
var plainTest = lazy.Regexp(`(?m)^((async )?def test|class Test\w*(\(\))?:)`)

// plan always names the files, since unittest's own search skips a folder that is not a package.
func (unittest) plan(t *tree, s suite) []Invocation {
	s.whole = false
	return []Invocation{s.invocation(append(t.python(s.dir), "-m", "unittest"))}
}

func (unittest) prepare(x *execution) error {
	x.Program = slices.Clone(x.Program)
	x.Program[slices.Index(x.Program, "unittest")] = "mars_unittest"
	return x.installPython("mars_unittest")
}

func (unittest) read(x *execution) error { return x.readPython() }
