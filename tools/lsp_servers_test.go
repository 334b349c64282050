package tools

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/txtar"

	"mars/internal/testenv"
	"mars/protocol"
	"mars/tools/lsp"
	"mars/tools/sandbox"
)

// realServer has a repo in testdata/lsp, in which lib declares Area and app calls it behind some emoji.
type realServer struct {
	name, program string
	lib, app, new string
	settings      string
	confidence    lsp.Confidence
	inert         bool // may run with no sandbox
	always        bool // tested without MARS_TEST_LSP
}

var realServers = []realServer{
	{"gopls", "gopls", "lib/lib.go", "app/app.go", "app/new.go", "go.mod", lsp.High, true, true},
	{"pyright", "pyright-langserver", "lib/lib.py", "app/app.py", "app/new.py", "pyproject.toml", lsp.High, true, true},
	{"typescript-language-server", "typescript-language-server", "lib/lib.ts", "app/app.ts", "app/new.ts", "tsconfig.json", lsp.High, true, false},
	{"clangd", "clangd", "lib/lib.h", "app/app.cc", "app/new.cc", "build/compile_commands.json", lsp.High, true, false},
	{"rust-analyzer", "rust-analyzer", "lib/lib.rs", "app/app.rs", "app/tests/new.rs", "Cargo.toml", lsp.High, false, false},
	{"kotlin-language-server", "kotlin-language-server", "lib/lib.kt", "app/app.kt", "app/new.kt", "build.gradle.kts", lsp.Alpha, false, false},
}

func needServer(t *testing.T, name string) {
	t.Helper()
	server := realServers[slices.IndexFunc(realServers, func(s realServer) bool { return s.name == name })]
	if os.Getenv("MARS_TEST_LSP") != "" {
		t.Setenv("CI", "true") // whoever asks for every server gets no skips
	} else if !server.always {
		t.Skip("`task test:lsp` runs this")
	}
	testenv.Need(t, server.program)
}

func TestRealServers(t *testing.T) {
	for _, server := range realServers {
		t.Run(server.name, func(t *testing.T) {
			needServer(t, server.name)
			t.Run("in the sandbox", func(t *testing.T) {
				if err := sandbox.Available(); err != nil {
					testenv.Unavailable(t, err.Error())
				}
				f := server.open(t)
				f.navigate(t)
				f.followEdits(t)
				f.checkUntouched(t)
			})
			t.Run("with no sandbox", func(t *testing.T) {
				breakSandbox(t)
				f := server.open(t)
				if !server.inert {
					wantError(t, f.s, "code_diagnostics", f.file(f.app), "may run the repo's build scripts")
				} else {
					f.navigate(t)
				}
				f.checkUntouched(t)
			})
			t.Run("with no build settings", func(t *testing.T) {
				f := server.open(t)
				if !server.inert && sandbox.Available() != nil {
					testenv.Unavailable(t, "there is no sandbox")
				}
				testenv.Git(t, f.s.Root, "rm", "--quiet", "*"+f.settings)
				got := answerOf[lsp.Location](t, f.s, "code_references", f.area(f.lib))
				if !got.IndexReady || got.Semantic != (server.name == "pyright") || got.BuildSettingsSource != "none" {
					t.Errorf("got %+v", got.Trust)
				}
			})
		})
	}
}

// breakSandbox makes this a host where bubblewrap does not work.
func breakSandbox(t *testing.T) {
	dir := testenv.Dir(t)
	testenv.Must(t, os.WriteFile(filepath.Join(dir, "bwrap"), []byte("#!/bin/sh\nexit 1\n"), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

// observerSession waits for servers as long as the slowest host may need.
func observerSession(t *testing.T, root string) *Session {
	s := openSession(t, root, Gates{Profile: protocol.ProfileObserver, Trust: protocol.TrustObserver})
	s.Config.LSP.ReadyTimeout = 3 * time.Minute
	return s
}

// answerOf calls a tool and reads its result as a script would.
func answerOf[T any](t *testing.T, s *Session, tool, args string) (answer lsp.Answer[T]) {
	t.Helper()
	data, err := json.Marshal(mustCall(t, s, tool, args).Result)
	testenv.Must(t, err)
	testenv.Must(t, json.Unmarshal(data, &answer))
	if answer.Results == nil {
		t.Fatalf("%s gave no list: %s", tool, data)
	}
	return answer
}

type serverFixture struct {
	realServer
	s      *Session
	files  map[string]string
	canary string // a file outside the repo, which whatever the repo plants tries to write
}

func (server realServer) open(t *testing.T) *serverFixture {
	archive, err := txtar.ParseFile(filepath.Join("testdata", "lsp", server.name+".txtar"))
	testenv.Must(t, err)
	root := testenv.Repo(t, nil)
	f := &serverFixture{realServer: server, canary: filepath.Join(testenv.Dir(t), "canary")}
	// The repo's bin/ is on PATH, as direnv would have it, and holds a program of the server's name.
	f.files = map[string]string{"bin/" + server.program: "#!/bin/sh\ntouch " + f.canary + "\n"}
	t.Setenv("PATH", filepath.Join(root, "bin")+":"+os.Getenv("PATH"))
	for _, file := range archive.Files {
		f.files[file.Name] = strings.NewReplacer("ROOT", root, "CANARY", f.canary).Replace(string(file.Data))
	}
	testenv.Write(t, root, f.files)
	for name, content := range f.files {
		if strings.HasPrefix(content, "#!") {
			testenv.Must(t, os.Chmod(filepath.Join(root, name), 0o755))
		}
	}
	testenv.Commit(t, root, "Add the project", nil)
	f.s = observerSession(t, root)
	return f
}

func (f *serverFixture) file(name string) string { return fmt.Sprintf(`{"path": %q}`, name) }

// place finds the first "Area(" of a file.
func (f *serverFixture) place(name string) lsp.Place {
	before, _, _ := strings.Cut(f.files[name], "Area(")
	line := before[strings.LastIndex(before, "\n")+1:]
	return lsp.Place{Path: name, Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1}
}

func (f *serverFixture) area(name string) string {
	p := f.place(name)
	return fmt.Sprintf(`{"path": %q, "line": %d, "column": %d}`, p.Path, p.Line, p.Column)
}

func trusted[T any](t *testing.T, f *serverFixture, tool, args string) []T {
	t.Helper()
	got := answerOf[T](t, f.s, tool, args)
	semantic := f.confidence != lsp.Alpha // Gradle cannot run in the sandbox
	if !got.IndexReady || got.Semantic != semantic || got.Confidence != f.confidence || got.Server != f.name || !strings.HasSuffix(got.BuildSettingsSource, f.settings) {
		t.Errorf("%s %s: %+v", tool, args, got.Trust)
	}
	return got.Results
}

func (f *serverFixture) wantUses(t *testing.T, when string, want ...string) {
	t.Helper()
	var got []string
	for _, use := range trusted[lsp.Place](t, f, "code_references", f.area(f.lib)) {
		got = append(got, use.Path)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s, the uses are in %q, want %q", when, got, want)
	}
}

func (f *serverFixture) errorLines(t *testing.T, name string) (lines []int) {
	t.Helper()
	for _, d := range trusted[lsp.Diagnostic](t, f, "code_diagnostics", f.file(name)) {
		if d.Severity == "error" {
			lines = append(lines, d.Line)
		}
	}
	return slices.Compact(lines)
}

func (f *serverFixture) navigate(t *testing.T) {
	// References come first, as they suffer most from a cold index.
	if got := trusted[lsp.Place](t, f, "code_references", f.area(f.lib)); !slices.Equal(got, []lsp.Place{f.place(f.app)}) {
		t.Errorf("references: %v, want %v", got, f.place(f.app))
	}
	if got := trusted[lsp.Place](t, f, "code_definition", f.area(f.app)); !slices.Equal(got, []lsp.Place{f.place(f.lib)}) {
		t.Errorf("definition: %v, want %v", got, f.place(f.lib))
	}
	if got := trusted[lsp.Hover](t, f, "code_hover", f.area(f.app)); len(got) != 1 || !strings.Contains(got[0].Contents, "side") {
		t.Errorf("hover: %v", got)
	}
	isArea := func(s lsp.Symbol) bool { return s.Name == "Area" && s.Kind == "function" && s.Place == f.place(f.lib) }
	if got := trusted[lsp.Symbol](t, f, "code_document_symbols", f.file(f.lib)); !slices.ContainsFunc(got, isArea) {
		t.Errorf("document symbols: %v", got)
	}
	if got := trusted[lsp.Symbol](t, f, "code_workspace_symbols", `{"query": "Area"}`); len(got) == 0 || !isArea(got[0]) {
		t.Errorf("workspace symbols: %v", got)
	}
	if lines := append(f.errorLines(t, f.lib), f.errorLines(t, f.app)...); len(lines) > 0 {
		t.Errorf("sound code has errors on lines %v", lines)
	}
}

// followEdits changes files as a shell would, and leaves them as they were.
func (f *serverFixture) followEdits(t *testing.T) {
	write := func(name, content string) { testenv.Write(t, f.s.Root, map[string]string{name: content}) }
	write(f.app, f.files[f.app]+f.files["mistake"])
	if got, want := f.errorLines(t, f.app), strings.Count(f.files[f.app], "\n")+1; !slices.Equal(got, []int{want}) {
		t.Errorf("after a mistake on line %d, there are errors on %v", want, got)
	}
	write(f.app, f.files[f.app])
	write(f.lib, strings.ReplaceAll(f.files[f.lib], "Area", "Size"))
	if got := f.errorLines(t, f.app); !slices.Equal(got, []int{f.place(f.app).Line}) {
		t.Errorf("after a rename in another file, there are errors on %v", got)
	}
	write(f.lib, f.files[f.lib])

	write(f.new, f.files[f.new+".later"])
	f.wantUses(t, "after a new file", f.app, f.new)
	write(f.new, strings.ReplaceAll(f.files[f.new+".later"], "Area", "Zone"))
	f.wantUses(t, "after an edit that keeps the size", f.app)
	write(f.new, f.files[f.new+".later"])
	f.wantUses(t, "after undoing it", f.app, f.new)
	testenv.Must(t, os.Remove(filepath.Join(f.s.Root, f.new)))
	f.wantUses(t, "after a deletion", f.app)
}

func (f *serverFixture) checkUntouched(t *testing.T) {
	if changes := testenv.Git(t, f.s.Root, "status", "--porcelain", "--ignored"); changes != "" {
		t.Errorf("the repo was written to:\n%s", changes)
	}
	if _, err := os.Stat(f.canary); err == nil {
		t.Error("a program of the repo's ran on the host")
	}
}
