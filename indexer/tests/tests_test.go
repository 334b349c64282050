package tests

import (
	"fmt"
	"os/exec"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func repoOf(files map[string]string) fstest.MapFS {
	repo := fstest.MapFS{}
	for name, text := range files {
		repo[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return repo
}

func TestCommands(t *testing.T) {
	var many []string
	for i := range maxNames + 1 {
		many = append(many, fmt.Sprint("TestN", i))
	}
	for name, c := range map[string]struct {
		files map[string]string
		tests []Test
		want  []string
	}{
		"go names tests by package": {
			map[string]string{"go.mod": ""},
			[]Test{{"b/x_test.go", "go", []string{"TestX"}}, {"a_test.go", "go", []string{"TestA"}}, {"b/y_test.go", "go", []string{"TestY"}}},
			[]string{"go test ./b -run '^(TestX|TestY)$'", "go test . -run '^(TestA)$'"},
		},
		"go joins whole packages": {
			map[string]string{"go.mod": ""},
			[]Test{{"a/a_test.go", "go", nil}, {"b/b_test.go", "go", many}, {"c/c_test.go", "go", []string{"Suite.TestC"}}},
			[]string{"go test ./a ./b ./c"},
		},
		"go enters a nested module and sets tags": {
			map[string]string{"svc/go.mod": "", "svc/db/db_test.go": "//go:build integration && !windows && linux\r\n\r\npackage db"},
			[]Test{{"svc/db/db_test.go", "go", []string{"TestDB"}}},
			[]string{"(cd svc && go test -tags integration ./db -run '^(TestDB)$')"},
		},
		"go runs a lone benchmark once": {
			nil,
			[]Test{{"a_test.go", "go", []string{"BenchmarkA"}}},
			[]string{"go test . -run '^$' -bench '^(BenchmarkA)$' -benchtime 1x"},
		},
		"pytest": {
			map[string]string{"lib/pyproject.toml": "", "lib/tests/test_a.py": "class TestA:\n"},
			[]Test{{"lib/tests/test_a.py", "python", []string{"TestA.test_x"}}, {"lib/tests/test_b.py", "python", nil}, {"-x_test.py", "python", nil}},
			[]string{"(cd lib && python3 -m pytest tests/test_a.py::TestA::test_x tests/test_b.py)", "python3 -m pytest ./-x_test.py"},
		},
		"pytest is given no name that it may fail to find": {
			map[string]string{
				"test_skip.py": "np = pytest.importorskip('numpy')\ndef test_x(): pass\n", "test_if.py": "if WIN:\n    def test_x(): pass\n",
				"test_mixin.py": "class Shared:\n", "test_unit.py": "\ufeffclass Unit(unittest.TestCase):\r\n",
			},
			[]Test{
				{"test_skip.py", "python", []string{"test_x"}}, {"test_if.py", "python", []string{"test_x"}},
				{"test_mixin.py", "python", []string{"Shared.test_x"}}, {"test_unit.py", "python", []string{"Unit.test_x"}},
			},
			[]string{"python3 -m pytest test_skip.py test_if.py test_mixin.py test_unit.py::Unit::test_x"},
		},
		"django, with pytest and without": {
			map[string]string{"a/manage.py": "import django", "b/manage.py": "import django", "b/setup.cfg": "[tool:pytest]"},
			[]Test{{"a/blog/tests.py", "python", nil}, {"b/blog/tests.py", "python", nil}},
			[]string{"(cd a && python3 manage.py test blog.tests)", "(cd b && python3 -m pytest blog/tests.py)"},
		},
		"a test script's set-up is kept": {
			map[string]string{
				"m/package.json": `{"scripts":{"test":"tsc -r x && mocha --require test/env --reporter spec test/ && x --config y"}}`,
				"j/package.json": `{"scripts":{"test":"jest --config=cfg/jest.js --coverage"}}`,
				"n/package.json": `{"scripts":{"test":"node --import tsx --test 'test/*.ts'"}}`,
			},
			[]Test{{"m/test/a.js", "javascript", nil}, {"j/a.test.js", "javascript", nil}, {"n/test/a.ts", "typescript", nil}},
			[]string{
				"(cd m && npx mocha --require test/env test/a.js)", "(cd j && npx jest --config=cfg/jest.js --runTestsByPath a.test.js)",
				"(cd n && node --import tsx --test test/a.ts)",
			},
		},
		"script runners": {
			map[string]string{
				"package.json":     "\ufeff" + `{"devDependencies":{"vitest":"1"}}`,
				"ui/package.json":  `{"scripts":{"test":"jest --ci"},"devDependencies":{"vitest":"1"}}`,
				"lib/package.json": `{}`,
				"n.test.js":        `require('node:test')`,
			},
			[]Test{{"lib/a.test.ts", "typescript", nil}, {"ui/b.test.tsx", "typescript", nil}, {"n.test.js", "javascript", nil}},
			[]string{"npx vitest run lib/a.test.ts", "(cd ui && npx jest --runTestsByPath b.test.tsx)", "node --test n.test.js"},
		},
		"no runner": {nil, []Test{{"a.cob", "cobol", nil}}, []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, For(repoOf(c.files), c.tests)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFileNamesStayTextInTheShell(t *testing.T) {
	for _, name := range []string{"a b.py", "it's.py", "a$(echo x)b.py", "a;b", "[id].test.ts", "é*.py", "a\nb"} {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", command(".", "printf", "%s", name)).Output()
		if err != nil || string(out) != name {
			t.Errorf("the shell read %q as %q (%v)", name, out, err)
		}
	}
}
