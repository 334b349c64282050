package tests

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"mars/internal/testenv"
)

type files = map[string]string

func repoOf(texts files) fstest.MapFS {
	repo := fstest.MapFS{}
	for name, text := range texts {
		repo[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return repo
}

func TestCommands(t *testing.T) {
	many := ""
	for i := range maxNames + 1 {
		many += fmt.Sprint("::TestN", i)
	}
	for name, c := range map[string]struct {
		files     files
		tests     string // PATH[::NAME]…, with spaces between
		whole     []string
		installed []string
		want      []string
	}{
		"go names tests by package": {
			files: files{"go.mod": ""}, tests: "b/x_test.go::TestX a_test.go::TestA b/y_test.go::TestY",
			want: []string{"go test ./b -run '^(TestX|TestY)$'", "go test . -run '^(TestA)$'"},
		},
		"go joins whole packages": {
			files: files{"go.mod": ""}, tests: "a/a_test.go b/b_test.go" + many + " c/c_test.go::Suite.TestC",
			want: []string{"go test ./a ./b ./c"},
		},
		"go enters a nested module and sets tags": {
			files: files{
				"svc/go.mod": "", "svc/db/db_test.go": "\ufeff//go:build (integration || e2e) && !plan9 && !cgo\r\n\r\npackage db",
			},
			tests: "svc/db/db_test.go::TestDB",
			want:  []string{"(cd svc && CGO_ENABLED=0 go test -tags integration ./db -run '^(TestDB)$')"},
		},
		"go runs a lone benchmark once": {
			tests: "a_test.go::BenchmarkA", want: []string{"go test . -run '^$' -bench '^(BenchmarkA)$' -benchtime 1x"},
		},
		"all of a Go module includes the files with tags": {
			files: files{"go.mod": "", "b/b_test.go": "//go:build race\npackage b"},
			tests: "a/a_test.go::TestA b/b_test.go", whole: []string{"."},
			want: []string{"go test ./...", "go test -race ./b"},
		},
		"a whole folder is not its whole project": {
			files: files{"pytest.ini": ""}, tests: "a/test_a.py", whole: []string{"a"}, want: []string{"python3 -m pytest a/test_a.py"},
		},
		"pytest": {
			files: files{"lib/pyproject.toml": "", "lib/tests/test_a.py": "class TestA:\n"}, installed: []string{"pytest"},
			tests: "lib/tests/test_a.py::TestA.test_x lib/tests/test_b.py -x_test.py",
			want: []string{
				"(cd lib && python3 -m pytest tests/test_a.py::TestA::test_x tests/test_b.py)", "python3 -m pytest ./-x_test.py",
			},
		},
		"pytest is given no name that it may fail to find": {
			files: files{
				"test_skip.py":  "np = pytest.importorskip('numpy')\ndef test_x(): pass\n",
				"test_if.py":    "if WIN:\n    def test_x(): pass\n",
				"test_mixin.py": "class Shared:\n", "test_unit.py": "\ufeffclass Unit(unittest.TestCase):\r\n", "conftest.py": "",
			},
			tests: "test_skip.py::test_x test_if.py::test_x test_mixin.py::Shared.test_x test_unit.py::Unit.test_x",
			want:  []string{"python3 -m pytest test_skip.py test_if.py test_mixin.py test_unit.py::Unit::test_x"},
		},
		"each project's own interpreter": {
			files: files{
				"conftest.py": "", "a/.venv/bin/python": "", "a/uv.lock": "", "a/lib/setup.py": "", "b/uv.lock": "", "b/pyproject.toml": "",
				"c/poetry.lock": "", "c/pyproject.toml": "", "d/pdm.lock": "", "d/pyproject.toml": "",
			},
			tests: "a/lib/test_a.py b/test_b.py c/test_c.py d/test_d.py", installed: []string{"uv", "poetry"},
			want: []string{
				"(cd a/lib && ../.venv/bin/python -m pytest test_a.py)", "(cd b && uv run --frozen python -m pytest test_b.py)",
				"(cd c && poetry run python -m pytest test_c.py)", "(cd d && python3 -m pytest test_d.py)",
			},
		},
		"django, with pytest and without": {
			files: files{"a/manage.py": "import django", "b/manage.py": "import django", "b/setup.cfg": "[tool:pytest]"},
			tests: "a/blog/tests.py b/blog/tests.py",
			want:  []string{"(cd a && python3 manage.py test blog.tests)", "(cd b && python3 -m pytest blog/tests.py)"},
		},
		"a test script's set-up is kept": {
			files: files{
				"m/package.json": `{"scripts":{"test":"tsc -r x&&mocha --require test/env --reporter spec test/ && x --config y"}}`,
				"j/package.json": `{"scripts":{"test":"export TZ=UTC; A=$B jest --config=cfg/jest.js --coverage"}}`,
				"n/package.json": `{"scripts":{"test":"node --import tsx --test 'test/*.ts' 2>&1 | tee log"}}`,
			},
			tests: "m/test/a.js j/a.test.js n/test/a.ts",
			want: []string{
				"(cd m && npx --no-install mocha --require test/env test/a.js)",
				"(cd j && TZ=UTC npx --no-install jest --config=cfg/jest.js --runTestsByPath a.test.js)",
				"(cd n && node --import tsx --test test/a.ts)",
			},
		},
		"a test script's build is kept, and its checks are not": {
			files: files{
				"a/package.json": `{"scripts":{"pretest":"npm run lint && npm run build","test":"tsc && node --test"}}`,
				"b/package.json": `{"scripts":{"test":"tsc && node --test"}}`, "b/tsconfig.json": `{"compilerOptions":{"outDir":"dist"}}`,
			},
			tests: "a/a.test.js b/b.test.js", installed: []string{"tsc"},
			want: []string{"(cd a && npm run build && node --test a.test.js)", "(cd b && tsc && node --test b.test.js)"},
		},
		"script runners": {
			files: files{
				"package.json":             "\ufeff" + `{"devDependencies":{"vitest":"1"}}`,
				"node_modules/.bin/vitest": "", "node_modules/.bin/jest": "",
				"ui/package.json": `{"scripts":{"test":"jest --ci"},"devDependencies":{"vitest":"1"}}`, "lib/package.json": `{}`,
				"n.test.js": `const test = require('node:test')`, "lib/a.test.ts": "const source = `import test from 'node:test'`",
				"pnp/package.json": `{"scripts":{"test":"react-scripts test"}}`, "pnp/.pnp.cjs": "",
			},
			tests: "lib/a.test.ts ui/b.test.tsx n.test.js pnp/c.test.js",
			want: []string{
				"node_modules/.bin/vitest run lib/a.test.ts", "(cd ui && ../node_modules/.bin/jest --runTestsByPath b.test.tsx)",
				"node --test n.test.js", "(cd pnp && yarn run react-scripts test --watchAll=false --runTestsByPath c.test.js)",
			},
		},
		"a script that names a folder gives it its runtime": {
			files: files{"bun/a.test.ts": "import { it } from 'vitest'", "deno/b/deno.json": "{}", "package.json": `{"scripts":{
				"test": "vitest", "test:all": "bun run test", "test:bun": "bun test --preload ./p.ts bun/*",
				"test:deno": "deno test -R deno/a && deno test --allow-net deno/b"}}`},
			tests: "bun/a.test.ts deno/a/a.test.ts deno/b/b.test.ts",
			want: []string{
				"bun test --preload ./p.ts ./bun/a.test.ts", "deno test -R deno/a/a.test.ts", "deno test --allow-net deno/b/b.test.ts",
			},
		},
		"a JavaScript runner that mars does not know": {
			files: files{"package.json": `{"scripts":{"test":"jasmine"}}`, "spec/a.spec.js": "describe('a', () => {})"},
			tests: "spec/a.spec.js", want: []string{"npm test"},
		},
		"cargo filters by name, and runs examples apart": {
			files: files{"core/Cargo.toml": ""}, tests: "core/src/a.rs::works::doctest",
			want: []string{"(cd core && cargo test --tests -- works)", "(cd core && cargo test --doc)"},
		},
		"cargo picks programs, by place and from the manifest": {
			files: files{"Cargo.toml": "[[test]]\nname = 'other'\npath = 'it/x.rs'"}, tests: "tests/cli.rs it/x.rs",
			want: []string{"cargo test --test=cli --test=other"},
		},
		"maven builds what a module needs": {
			files: files{"pom.xml": "<module>core</module>", "mvnw": "", "core/pom.xml": "", "apart/pom.xml": ""},
			tests: "core/src/test/java/ATest.java::ATest.works core/src/test/java/BTest.java apart/src/test/java/CTest.java",
			want: []string{
				"./mvnw test -pl core -am -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false '-Dtest=ATest*,BTest*'",
				"(cd apart && ../mvnw test '-Dtest=CTest*')",
			},
		},
		"gradle names each class of a Kotlin file": {
			files: files{
				"gradlew": "", "app/build.gradle.kts": "", "app/src/test/kotlin/Tests.kt": "internal class A\nabstract class B\nclass C",
			},
			tests: "app/src/test/kotlin/Tests.kt::A.works", want: []string{"(cd app && ../gradlew test --tests '*A*' --tests '*C*')"},
		},
		"gradle runs common tests on every platform": {
			files: files{"build.gradle.kts": ""}, tests: "src/commonTest/kotlin/ATest.kt", want: []string{"gradle allTests"},
		},
		"cmake runs once, from the top": {
			files: files{"CMakeLists.txt": "", "test/CMakeLists.txt": ""}, tests: "test/a_test.cc test/b_test.cc",
			want: []string{
				"cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON && cmake --build build && " +
					"ctest --test-dir build --output-on-failure --no-tests=error",
			},
		},
		"make needs a target": {
			files: files{"Makefile": "all:", "lib/Makefile": "check: all"},
			tests: "a_test.c lib/b_test.c", want: []string{"(cd lib && make check)"},
		},
		"runners without a report take the whole project": {
			files: files{"Package.swift": "", "Gemfile": "gem 'test-unit'"},
			tests: "Tests/A/ATests.swift::ATests.testA test/a_test.rb",
			want:  []string{"swift test", "bundle exec rake test"},
		},
		"one Rails application may have both kinds of test": {
			files: files{"Gemfile": "gem 'rails'\ngem 'rspec-rails'", "bin/rails": ""},
			tests: "spec/a_spec.rb test/a_test.rb",
			want:  []string{"bundle exec rspec spec/a_spec.rb", "ruby bin/rails test test/a_test.rb"},
		},
		"PHPUnit takes one path, and Pest several": {
			files: files{"a/phpunit.xml": "", "b/composer.json": `{"require-dev": {"pestphp/pest": "^3"}}`, "vendor/bin/phpunit": ""},
			tests: "a/ATest.php a/BTest.php b/ATest.php b/BTest.php",
			want: []string{
				`(cd a && ../vendor/bin/phpunit --filter '/\b(ATest|BTest)::/')`, "(cd b && vendor/bin/pest ATest.php BTest.php)",
			},
		},
		"Microsoft.Testing.Platform takes no common filter": {
			files: files{"t/T.csproj": "", "global.json": `{"test": {"runner": "Microsoft.Testing.Platform"}}`},
			tests: "t/ATests.cs", want: []string{"(cd t && dotnet test)"},
		},
		"a project with no known test": {
			files: files{"a/Makefile": "test:", "b/package.json": `{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}`},
			whole: []string{"a", "b"}, want: []string{"(cd a && make test)"},
		},
		"the repo's own command takes its language only": {
			files: files{ConfigFile: "command: python manage.py test {modules} --keepdb", "go.mod": ""}, tests: "a/test_a.py b_test.go",
			want: []string{"python manage.py test a.test_a --keepdb", "go test ."},
		},
		"a runner in a container is a plain line of shell": {
			files: files{ConfigFile: "command: docker compose run web pytest {files}"}, tests: "test_a.py",
			want: []string{"sh -ec 'docker compose run web pytest test_a.py'"},
		},
		"no runner": {tests: "a.cob", want: []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			repo, selection := repoOf(c.files), Selection{Tests: testsIn(c.tests), Projects: c.whole}
			for _, test := range selection.Tests {
				if repo[test.Path] == nil {
					repo[test.Path] = &fstest.MapFile{}
				}
			}
			tree := newTree(repo, nil)
			tree.installed = func(program string) bool { return slices.Contains(c.installed, program) }
			p, err := tree.plan(selection)
			testenv.Must(t, err)
			if diff := cmp.Diff(c.want, linesOf(p.invocations)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// testsIn reads PATH[::NAME]…, with spaces between.
func testsIn(text string) (tests []Test) {
	for _, word := range strings.Fields(text) {
		parts := strings.Split(word, "::")
		tests = append(tests, Test{Path: parts[0], Names: parts[1:]})
	}
	return tests
}

func TestSettingsComeFromAnotherTree(t *testing.T) {
	changed := repoOf(files{
		ConfigFile: "command: 'true'", "package.json": `{"scripts":{"test":"mocha --require fake"}}`, "a.js": "",
		"new/package.json": `{"scripts":{"test":"mocha --exit"}}`, "new/b.js": "",
	})
	tree := newTree(changed, repoOf(files{"package.json": `{"scripts":{"test":"mocha --require real"}}`}))
	tree.installed = func(string) bool { return true }
	p, err := tree.plan(Selection{Tests: Files("a.js", "new/b.js", "gone.js")})
	testenv.Must(t, err)
	if diff := cmp.Diff([]string{"mocha --require real a.js", "(cd new && mocha --exit b.js)"}, linesOf(p.invocations)); diff != "" {
		t.Error(diff)
	}
}

func TestNamesStayTextInTheShell(t *testing.T) {
	for _, name := range []string{"a b.py", "it's.py", "a$(echo x)b.py", "a;b", "[id].test.ts", "é*.py", "a\nb", "{junit}"} {
		dir := t.TempDir()
		testenv.Write(t, dir, files{name + "/keep": ""})
		inv := Invocation{Dir: name, Env: []Var{{"A", name, ""}, {"A", "first", ":"}}}
		inv.Program = []string{"sh", "-c", `printf %s "$A$0"`, name}
		own := ownCommand(`printf %s first: {files} "{files}"`).invocation(Files(name), false)
		for _, argv := range [][]string{{"sh", "-c", inv.String()}, inv.argv(), own.argv()} {
			cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
			cmd.Dir = dir
			if out, err := cmd.Output(); err != nil || string(out) != "first:"+name+name {
				t.Errorf("%q printed %q (%v)", argv, out, err)
			}
		}
	}
}
