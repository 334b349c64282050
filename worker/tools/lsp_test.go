package tools

import (
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"mars/indexer/graph"
	"mars/indexer/lsp"
	"mars/indexer/query"
	"mars/internal/testenv"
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
	if got := mustCall(t, s, "code_references", `{"symbol": "Unused"}`).Output; !strings.Contains(got, "none known") {
		t.Errorf("an unused function: %s", got)
	}
	if got := mustCall(t, s, "code_hover", `{"path": "m.go", "line": 2, "column": 1}`).Output; !strings.Contains(got, "No name stands at m.go:2:1") {
		t.Errorf("an empty line: %s", got)
	}
	if got := mustCall(t, s, "code_index_status", `{}`).Output; !strings.Contains(got, "gopls in .: ready") {
		t.Errorf("status: %s", got)
	}
	wantOutput(t, s, "code_server_reset", `{}`, "Stopped 1 language server.")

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

func TestVerifyCitations(t *testing.T) {
	s := observerSession(t, testenv.Repo(t, twoCloses))
	testenv.Write(t, s.Root, map[string]string{"notes: old.txt": "\uFEFFfirst\r\na::b\r\nlast", ".env": "TOKEN=x\n"})
	for claim, want := range map[string]string{
		"m.go:16":                "ok",
		" ./m.go:5:Close() ":     "ok",
		"m.go:10-12:Use":         "ok",
		"m.go:5:File.Close":      "ok",
		"m.go:12:File.Close":     "ok",
		"notes: old.txt:1:first": "ok",
		"notes: old.txt:2:a::b":  "ok",
		"notes: old.txt:3:last":  "ok",
		"m.go:17":                "no_line",
		"m.go:0":                 "no_line",
		"m.go:16:Use":            "no_symbol 11",
		"m.go:5:Clos":            "no_symbol",
		"m.go:9:File.Close":      "no_symbol",
		"m.go:13:File.Close":     "unconfirmed",
		"gone.go:1":              "no_file",
		"../m.go:1":              "unreadable",
		".env:1:TOKEN":           "unreadable",
		"m.go":                   "malformed",
		"m.go:5:16":              "malformed",
		"m.go:5-4":               "malformed",
	} {
		r := mustCall(t, s, "verify_citations", fmt.Sprintf(`{"citations": [%q]}`, claim)).Result.(verifyCitationsResult)
		c := r.Results[0]
		if got := strings.TrimSuffix(fmt.Sprint(c.Verdict, " ", c.NearestLine), " 0"); got != want || c.Valid != (want == "ok") || c.Valid != (r.Valid == 1) {
			t.Errorf("%s: got %+v, want %s", claim, c, want)
		}
	}
	wantError(t, s, "verify_citations", `{"citations": [`+strings.Repeat(`"m.go:1",`, maxCitations)+`"m.go:1"]}`, "the limit is 500")
}

// verified gives what becomes of a candidate edge to a symbol from each of some lines. It makes
// the edges itself, so that it stays a test of verification however much the graph learns to settle.
func verified(t *testing.T, s *Session, symbol, path string, lines ...int) (outcomes []string, message string) {
	t.Helper()
	var res query.TraceResult
	testenv.Must(t, s.ReadGraph(t.Context(), func(g graph.Reader) (err error) {
		res.Found, err = query.Find(g, symbol)
		return err
	}))
	for _, line := range lines {
		res.Edges = append(res.Edges, query.TraceEdge{To: symbol, Type: graph.Calls, Path: path, Line: line, Confidence: graph.Candidate, Target: *res.Symbol})
	}
	testenv.Must(t, verifyTrace(t.Context(), s, &res))
	for _, line := range lines {
		outcome := "removed"
		if i := slices.IndexFunc(res.Edges, func(e query.TraceEdge) bool { return e.Line == line }); i >= 0 {
			outcome = string(res.Edges[i].Confidence)
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, res.Message
}

func TestVerifySettlesGoEdges(t *testing.T) {
	testenv.Need(t, "gopls")
	s := observerSession(t, testenv.Repo(t, map[string]string{"go.mod": twoCloses["go.mod"], "m.go": `package m

type Door struct{}

func (Door) Shut() {}

type Lid struct{}

func (Lid) Shut() {}

type Shutter interface{ Shut() }
type Locker interface {
	Shut()
	Lock()
}

func Use(d Door, l Lid, s Shutter, k Locker) {
	d.Shut()
	l.Shut()
	s.Shut()
	k.Shut()
}
`}))
	got, message := verified(t, s, "Door.Shut", "m.go", 18, 19, 20, 21)
	if !slices.Equal(got, []string{"exact", "removed", "candidate", "removed"}) || !strings.Contains(message, "m.go:19 does not reach Door.Shut, but m.go:9:12") {
		t.Errorf("got %q: %s", got, message)
	}
	if text := mustCall(t, s, "code_trace", `{"symbol": "Door.Shut", "verify": true}`).Output; !strings.Contains(text, "1 could not be settled") {
		t.Errorf("code_trace: %s", text)
	}

	// An answer that is not semantic settles nothing.
	testenv.Git(t, s.Root, "rm", "--quiet", "go.mod")
	if got, message = verified(t, s, "Door.Shut", "m.go", 18, 19); !slices.Equal(got, []string{"candidate", "candidate"}) || !strings.Contains(message, "no go.mod") {
		t.Errorf("got %q: %s", got, message)
	}
}

func TestVerifySettlesPythonEdges(t *testing.T) {
	testenv.Need(t, "pyright-langserver")
	s := observerSession(t, testenv.Repo(t, map[string]string{"m.py": `from typing import Protocol

class Base:
    def get(self, key): ...
class Cache(Base):
    def get(self, key): ...
class Other:
    def get(self, key): ...
class Getter(Protocol):
    def get(self, key): ...
class Table(dict):
    def get(self, key): ...

def use(c: Cache, b: Base, o: Other, g: Getter, d: dict, unknown):
    c.get(1)
    b.get(1)
    o.get(1)
    g.get(1)
    d.get(1)
    unknown.get(1)

class Mixin:
    def get(self, key): ...
class Mixed(Mixin, Other): ...
`}))
	if got, message := verified(t, s, "Cache.get", "m.py", 15, 16, 17, 18, 19, 20); !slices.Equal(got, []string{"exact", "candidate", "removed", "candidate", "removed", "candidate"}) {
		t.Errorf("got %q: %s", got, message)
	}
	for symbol, line := range map[string]int{"Table.get": 19, "Mixin.get": 17} {
		if got, message := verified(t, s, symbol, "m.py", line); got[0] != "candidate" {
			t.Errorf("%s, which a subclass puts in reach, got %q: %s", symbol, got, message)
		}
	}
}

func TestGoAnswersSayWhatTheBuildLacks(t *testing.T) {
	testenv.Need(t, "gopls")
	s := observerSession(t, testenv.Repo(t, map[string]string{
		"go.mod":    twoCloses["go.mod"] + "\nrequire example.com/absent v1.0.0\n",
		"m.go":      twoCloses["m.go"],
		"tagged.go": "//go:build special\n\npackage m\n\nvar _ = Unused\n",
		"uses/u.go": "package uses\n\nimport \"example.com/absent/sub\"\n\nvar _ = sub.Name\n",
	}))
	if got := answerOf[lsp.Place](t, s, "code_references", `{"symbol": "Unused"}`); len(got.Results) > 0 || !strings.Contains(got.Message, "not searched: tagged.go") {
		t.Errorf("a use under a build tag: %+v", got)
	}
	for tool, args := range map[string]string{
		"code_diagnostics": `{"path": "uses/u.go"}`, "code_definition": `{"path": "uses/u.go", "line": 5, "symbol": "Name"}`,
	} {
		if got := answerOf[lsp.Place](t, s, tool, args); got.Semantic || !strings.Contains(got.Message, "go mod download") {
			t.Errorf("%s, with a module that is not on the host: %+v", tool, got)
		}
	}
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
