package tests

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// This file holds what pytest, Django and unittest share: the project's folder, its interpreter, and the reporters.

var (
	pythonProjects  = []string{"pyproject.toml", "pytest.ini", "setup.cfg", "setup.py", "tox.ini", "manage.py"}
	pythonTestFiles = []string{"**/test_*.py", "**/*_test.py", "**/tests.py"}
)

func (t *tree) pythonProject(file string) string {
	dir, _ := t.nearest(path.Dir(file), pythonProjects...)
	return dir
}

// virtualEnv finds the closest virtual environment, from dir upwards.
func (t *tree) virtualEnv(dir string) (home, name string, ok bool) {
	for home := range upwards(dir) {
		for _, name := range []string{".venv", "venv", "env"} {
			if t.has(home, name+"/bin/python") {
				return home, name, true
			}
		}
	}
	return "", "", false
}

// python returns the words that start a project's interpreter in dir. A virtual environment in the repo comes first,
// since the tools that manage one may go to the network.
func (t *tree) python(dir string) []string {
	if home, name, ok := t.virtualEnv(dir); ok {
		return []string{above(dir, home, name+"/bin/python")}
	}
	managers := []struct{ lock, command string }{
		{"uv.lock", "uv run --frozen python"},
		{"poetry.lock", "poetry run python"},
		{"pdm.lock", "pdm run python"},
		{"Pipfile.lock", "pipenv run python"},
	}
	for home := range upwards(dir) {
		for _, m := range managers {
			if words := strings.Fields(m.command); t.has(home, m.lock) && t.installed(words[0]) {
				return words
			}
		}
	}
	return []string{"python3"}
}

// mentionsPytest reports whether a project, or one above it, has set pytest up.
func (t *tree) mentionsPytest(dir string) bool {
	for dir := range upwards(dir) {
		mentions := func(name string) bool { return t.contains(path.Join(dir, name), "pytest") }
		if t.has(dir, "conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml") || slices.ContainsFunc(pythonProjects, mentions) {
			return true
		}
	}
	return false
}

func pythonModules(dir string, tests []Test) []string {
	modules := make([]string, len(tests))
	for i, t := range tests {
		module := strings.TrimSuffix(strings.TrimSuffix(below(dir, t.Path), ".py"), "/__init__")
		if modules[i] = strings.ReplaceAll(module, "/", "."); strings.HasPrefix(module, "-") {
			modules[i] = relative(dir, t.Path)
		}
	}
	return modules
}

// useVirtualEnv puts the environment's programs on the PATH, as activating it does, for the tests that start them.
func (x *execution) useVirtualEnv() {
	if home, name, ok := x.tree.virtualEnv(x.Dir); ok {
		x.Env = append(x.Env, Var{"PATH", filepath.Join(x.root, home, name, "bin"), ":"})
	}
}

// installPython lets the interpreter import a reporter.
func (x *execution) installPython(reporter string) error {
	x.useVirtualEnv()
	x.Env = append(x.Env, Var{"PYTHONPATH", x.folder, ":"})
	_, err := x.install(reporter + ".py")
	return err
}

// readPython does not take "no tests ran" for a failure: a file may be empty or skip itself, and the report shows which.
func (x *execution) readPython() error {
	const noTestsRan = 5
	if x.exitCode == noTestsRan {
		x.exitCode = 0
	}
	return x.readEvents()
}
