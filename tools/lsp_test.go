package tools

import (
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"mars/internal/testenv"
	"mars/tools/lsp"
)

var twoCloses = map[string]string{
	"go.mod": "module example.com/m\n\ngo 1.21\n",
	"m.go": `package m

type File struct{}

func (f *File) Close() {}

type Close struct{}

func (c *Close) Close() {}

func Use(f *File, c *Close) {
	f.Close()
	c.Close()
}

func Unused() {}
`,
}

func TestASymbolArgumentGoesThroughTheGraph(t *testing.T) {
	testenv.Need(t, "gopls")
	s := hostSession(t, twoCloses)
	s.Config.LSP.ReadyTimeout = 3 * time.Minute
	for _, args := range []string{`{"symbol": "Close"}`, `{"symbol": "Absent"}`} {
		if got := answerOf[lsp.Place](t, s, "code_references", args); got.IndexReady || got.Confidence != lsp.None || got.Message == "" {
			t.Errorf("%s: %+v", args, got)
		}
	}
	wantOutput(t, s, "code_server_reset", `{}`, "Stopped 0 language servers.")

	const head = "[gopls; indexReady: true, semantic: true, buildSettingsSource: go.mod, confidence: high]\n"
	wantOutput(t, s, "code_references", `{"symbol": "File.Close"}`, head+"m.go:12:4 f.Close()")
	wantOutput(t, s, "code_references", `{"symbol": "m.go:9"}`, head+"The answer is about m.Close.Close.\nm.go:13:4 c.Close()")
	wantOutput(t, s, "code_references", `{"symbol": "File.Close", "include_declaration": true, "limit": 1}`,
		head+"m.go:5:16 func (f *File) Close() {}\n[1 more references: raise limit]")
	wantOutput(t, s, "code_definition", `{"path": "m.go", "line": 13, "symbol": "Close"}`, head+"m.go:9:17 func (c *Close) Close() {}")
	wantOutput(t, s, "code_definition", `{"symbol": "m.go:12:4"}`, head+"m.go:5:16 func (f *File) Close() {}")
	if got := mustCall(t, s, "code_references", `{"symbol": "Unused"}`).Output; !strings.Contains(got, "none known") {
		t.Errorf("an unused function: %s", got)
	}
	if got := mustCall(t, s, "code_hover", `{"path": "m.go", "line": 2, "column": 1}`).Output; !strings.Contains(got, "No name stands at m.go:2:1") {
		t.Errorf("an empty line: %s", got)
	}
	wantError(t, s, "code_references", `{"symbol": "m.go:2:1"}`, "gopls answers: no identifier found. No name stands at m.go:2:1")
	if got := mustCall(t, s, "code_index_status", `{}`).Output; !strings.Contains(got, "gopls in .: ready") {
		t.Errorf("status: %s", got)
	}
	wantOutput(t, s, "code_server_reset", `{}`, "Stopped 1 language server.")

	wantError(t, s, "code_workspace_symbols", `{"query": "File", "path": "gone"}`, `no file in "gone"`)
	wantError(t, s, "code_hover", `{}`, `"symbol" is required`)
	wantError(t, s, "code_hover", `{"path": "m.go", "line": 5}`, `"column" is required`)
	wantError(t, s, "code_hover", `{"path": "m.go", "line": 99, "column": 1}`, "no line 99")
	wantError(t, s, "code_hover", `{"path": "m.go", "line": 1, "column": 99}`, "no column 99")
	wantError(t, s, "code_diagnostics", `{"path": "../m.go"}`, "outside the repo")
	wantError(t, s, "code_diagnostics", `{"path": "go.mod"}`, "no language server reads go.mod")
}

func TestStatusWithNothingInstalled(t *testing.T) {
	s := observerSession(t, testenv.Repo(t, twoCloses))
	t.Setenv("PATH", testenv.Dir(t))
	got := answerOf[lsp.Installation](t, s, "code_index_status", `{}`)
	if got.IndexReady || len(got.Results) < 7 || !slices.Equal(got.Results, SurveyServers(t.Context(), s.Root, s.Config)) {
		t.Errorf("got %+v", got)
	}
	for _, server := range got.Results {
		if server.Installed || server.Install == "" {
			t.Errorf("got %+v", server)
		}
	}
	wantError(t, s, "code_diagnostics", `{"path": "m.go"}`, "go install golang.org/x/tools/gopls")
	wantError(t, s, "code_workspace_symbols", `{"query": "File"}`, "gopls, the language server for go, is not installed")
}

// The workspace requires a module that mars itself needs, so the host has it, and gives no sum for it.
func TestAGoWorkspaceIsSearchedWholeAndNotWrittenTo(t *testing.T) {
	testenv.Need(t, "gopls")
	pinned, err := exec.Command("go", "list", "-m", "golang.org/x/mod").Output()
	testenv.Must(t, err)
	version := "go " + strings.TrimPrefix(runtime.Version(), "go") + "\n"
	root := testenv.Repo(t, map[string]string{
		"go.work":  version + "use ./a\nuse (\n\t./b // a comment\n)\n",
		"a/go.mod": "module a\n" + version + "require " + string(pinned),
		"a/a.go":   "package a\n\nimport \"golang.org/x/mod/semver\"\n\nvar Valid = semver.IsValid(\"v1\")\n",
		"b/go.mod": "module b\n" + version,
		"b/b.go":   "package b\n\nimport \"a\"\n\nvar _ = a.Valid\n",
	})
	breakSandbox(t)
	s := observerSession(t, root)
	if got := answerOf[lsp.Place](t, s, "code_references", `{"symbol": "Valid"}`); !got.Complete() || len(got.Results) != 1 || got.Results[0].Path != "b/b.go" {
		t.Errorf("references: %+v", got)
	}
	if got := answerOf[lsp.Location](t, s, "code_definition", `{"path": "a/a.go", "line": 5, "symbol": "IsValid"}`); len(got.Results) != 1 || !got.Results[0].External || got.Results[0].Text != "" {
		t.Errorf("definition: %+v", got)
	}
	if changes := testenv.Git(t, root, "status", "--porcelain"); changes != "" {
		t.Errorf("the repo was written to: %s", changes)
	}
}
