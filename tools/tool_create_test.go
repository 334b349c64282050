package tools

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mars/internal/repo"
	"mars/internal/testenv"
)

func marsCheckout(t *testing.T) string {
	root, err := repo.RealPath("..")
	testenv.Must(t, err)
	return root
}

func wantGuard(t *testing.T, s *Session, failing string) {
	t.Helper()
	call := mustCall(t, s, "tool_creation_guard", `{"tool_name": "line_count"}`)
	var got []string
	for _, c := range call.Result.(toolCreationGuardResult).Checks {
		if !c.Passed {
			got = append(got, c.Name)
		}
	}
	if strings.Join(got, ", ") != failing || (call.ExitCode == 0) != (failing == "") {
		t.Errorf("want %q to fail, got\n%s", failing, call.Output)
	}
}

func TestAScaffoldCompilesAndIsUnfinished(t *testing.T) {
	s := hostSession(t, map[string]string{toolsDir + "/registry.go": "package tools\ntype takenArgs struct{}\n"})
	wantGuard(t, s, "registration, trust policy, test, docs")
	const args = `{"tool_name": "line_count", "description": "Count \"lines\".\n", "fields": ["path*", "type:integer", "all:boolean", "globs:array*"]}`
	files := mustCall(t, s, "tool_create", args).Result.(toolCreateResult).Files
	wantError(t, s, "tool_create", args, "already exists")
	wantError(t, s, "tool_create", `{"tool_name": "taken"}`, "already exists")
	wantGuard(t, s, "trust policy, docs, finished")

	// An overlay puts the scaffold into this very package, and -export compiles it with its tests, linking nothing.
	overlay := map[string]string{}
	for _, file := range files {
		overlay[filepath.Join(marsCheckout(t), file)] = filepath.Join(s.Root, file)
	}
	list, _ := json.Marshal(map[string]any{"Replace": overlay})
	testenv.Write(t, s.Root, map[string]string{"overlay.json": string(list)})
	out, err := exec.Command(testenv.Need(t, "go"), "list", "-export", "-test", "-overlay", s.Root+"/overlay.json", "-f", "{{.GoFiles}}", ".").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "line_count_test.go") {
		t.Fatalf("%v\n%s", err, out)
	}

	for _, file := range files {
		text, _ := os.ReadFile(filepath.Join(s.Root, file))
		testenv.Write(t, s.Root, map[string]string{file: strings.NewReplacer(unfinishedMark, "", "Mutating", "ReadOnly").Replace(string(text))})
	}
	testenv.Write(t, s.Root, map[string]string{referencePage: heading("line_count") + "\r\n"})
	wantGuard(t, s, "")
}

func TestToolCreateRefusals(t *testing.T) {
	s := hostSession(t, nil)
	for args, want := range map[string]string{
		`{"tool_name": "fine"}`: "not a checkout of mars", `{"tool_name": "../x"}`: "tool_name", `{"tool_name": "run_test"}`: "tool_name",
		`{"tool_name": "on_windows"}`: "tool_name", `{"tool_name": "x", "fields": ["a:float"]}`: "fields", `{"tool_name": "x", "fields": ["a", "a"]}`: "twice",
	} {
		wantError(t, s, "tool_create", args, want)
	}
}
