package tools

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mars/internal/testenv"
	"mars/tools/lsp"
)

// wantDoubt asks a question whose answer must not pass for semantic, and must say why.
func wantDoubt(t *testing.T, s *Session, tool, args, why string) {
	t.Helper()
	if got := answerOf[lsp.Place](t, s, tool, args); got.Semantic || got.Confidence != lsp.Low || !strings.Contains(got.Message, why) {
		t.Errorf("%s %s should be in doubt because of %q: %+v", tool, args, why, got)
	}
}

func TestGoAnswersSayWhatTheBuildLacks(t *testing.T) {
	needServer(t, "gopls")
	const user = "package p\n\nimport \"example.com/m\"\n\nvar _ = m.Unused\n"
	s := observerSession(t, testenv.Repo(t, map[string]string{
		"go.mod":         twoCloses["go.mod"] + "\nrequire example.com/absent v1.0.0\n",
		"m.go":           twoCloses["m.go"],
		"tagged.go":      "//go:build special\n\npackage m\n\nvar _ = Unused\n",
		"_examples/e.go": user,
		"plugin/go.mod":  "module example.com/plugin\n\ngo 1.21\n\nrequire example.com/m v0.0.0\n\nreplace example.com/m => ../\n",
		"plugin/p.go":    user,
		"uses/u.go":      "package uses\n\nimport \"example.com/absent/sub\"\n\nvar _ = sub.Name\n",
	}))
	got := answerOf[lsp.Place](t, s, "code_references", `{"symbol": "Unused"}`)
	if len(got.Results) > 0 || !strings.Contains(got.Message, "were not searched: _examples/e.go, tagged.go.") ||
		!strings.Contains(got.Message, "other projects, which may not have been searched: plugin/p.go.") {
		t.Errorf("uses beyond the build: %+v", got)
	}
	wantDoubt(t, s, "code_diagnostics", `{"path": "uses/u.go"}`, "go mod download")
	wantDoubt(t, s, "code_definition", `{"path": "uses/u.go", "line": 5, "symbol": "Name"}`, "go mod download")
	wantDoubt(t, s, "code_diagnostics", `{"path": "tagged.go"}`, "this build leaves out tagged.go")

	testenv.Write(t, s.Root, map[string]string{"go.mod": "modul example.com/m\n"})
	wantDoubt(t, s, "code_references", `{"symbol": "Unused"}`, "unknown directive: modul")
}

func TestFilesAsWindowsEditorsSaveThem(t *testing.T) {
	needServer(t, "gopls")
	s := observerSession(t, testenv.Repo(t, map[string]string{
		"go.mod":   twoCloses["go.mod"],
		"a.go":     "\uFEFFpackage m; func Area() {}\r\n",
		"b é.go":   "\uFEFFpackage m; var _ = Area\r\n\r\nvar _ = Area\r\n",
		"old/l.go": "package old // caf\xe9\n",
	}))
	want := []lsp.Place{{Path: "a.go", Line: 1, Column: 17}, {Path: "b é.go", Line: 1, Column: 20}, {Path: "b é.go", Line: 3, Column: 9}}
	if got := answerOf[lsp.Place](t, s, "code_references", `{"symbol": "Area", "include_declaration": true}`); !slices.Equal(got.Results, want) {
		t.Errorf("got %+v, want %v", got, want)
	}
	if got := answerOf[lsp.Place](t, s, "code_diagnostics", `{"path": "old/l.go"}`); !strings.Contains(got.Message, "not valid UTF-8") {
		t.Errorf("a file that the compiler refuses: %+v", got)
	}
}

func TestBrokenPythonSettingsAreNotSemantic(t *testing.T) {
	needServer(t, "pyright")
	s := observerSession(t, testenv.Repo(t, map[string]string{"pyproject.toml": "[tool.pyright\n", "a.py": "A = 1\n"}))
	wantDoubt(t, s, "code_diagnostics", `{"path": "a.py"}`, "could not be parsed")
}

func TestRealServersSayWhatATypeScriptBuildLacks(t *testing.T) {
	needServer(t, "typescript-language-server")
	s := observerSession(t, testenv.Repo(t, map[string]string{
		"tsconfig.json": `{/* a comment */ "compilerOptions": {"unheardOf": true,},}`,
		"package.json":  `{"dependencies": {"absent": "1"}}`,
		"a.ts":          "/* \u2028 */\nimport \"./b\"\nimport {gone} from \"./gone\"\n",
		"b.ts":          "import {pad} from \"absent\"\n",
	}))
	if got := answerOf[lsp.Place](t, s, "code_diagnostics", `{"path": "a.ts"}`); !got.Complete() || len(got.Results) != 1 || got.Results[0].Line != 3 {
		t.Errorf("a mistake in the file: %+v", got)
	}
	wantDoubt(t, s, "code_diagnostics", `{"path": "b.ts"}`, "npm install")
	for _, settings := range []string{`{"compilerOptions": {`, `{"extends": "absent/tsconfig.json"}`, `{"extends": "./generated.json"}`} {
		testenv.Write(t, s.Root, map[string]string{"tsconfig.json": settings})
		wantDoubt(t, s, "code_diagnostics", `{"path": "a.ts"}`, "tsconfig.json cannot be loaded")
	}
}

func TestRealServersFindUsesAfterAHeaderChanged(t *testing.T) {
	needServer(t, "clangd")
	files := map[string]string{"l.h": "int area(int);\n"}
	root := testenv.Repo(t, files)
	var commands []string
	for _, name := range []string{"a", "b", "c"} {
		files[name+".cc"] = fmt.Sprintf("#include \"l.h\"\nint %s = area(1);\n", name)
		commands = append(commands, fmt.Sprintf(`{"directory": %q, "file": "%s.cc", "command": "c++ -c %[2]s.cc"}`, root, name))
	}
	files["compile_commands.json"] = "\uFEFF[" + strings.Join(commands, ",") + "]"
	testenv.Write(t, root, files)
	s := observerSession(t, root)
	const area = `{"path": "l.h", "line": 1, "symbol": "area"}`
	for _, next := range []string{"int area(long);\n", "int area(char);\n"} {
		if got := answerOf[lsp.Place](t, s, "code_references", area); !got.Complete() || len(got.Results) != 3 {
			t.Errorf("before the header became %q: %+v", next, got)
		}
		testenv.Write(t, root, map[string]string{"l.h": next})
	}

	testenv.Write(t, root, map[string]string{"compile_commands.json": "[]"})
	wantDoubt(t, s, "code_references", area, "has no command")
}
