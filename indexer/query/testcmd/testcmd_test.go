package testcmd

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
			map[string]string{"lib/pyproject.toml": ""},
			[]Test{{"lib/tests/test_a.py", "python", []string{"TestA.test_x"}}, {"lib/tests/test_b.py", "python", nil}, {"-x_test.py", "python", nil}},
			[]string{"(cd lib && python3 -m pytest tests/test_a.py::TestA::test_x tests/test_b.py)", "python3 -m pytest ./-x_test.py"},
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
