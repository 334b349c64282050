package lsp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mars/internal/testenv"
)

func wantReady(t *testing.T, got Answer[Location]) {
	t.Helper()
	if !got.IndexReady || len(got.Results) != 2 {
		t.Errorf("want both uses from a ready index, got %+v", got)
	}
}

func wantUnready(t *testing.T, got Answer[Location], words string) {
	t.Helper()
	if got.IndexReady || got.Results == nil || !strings.Contains(got.Message, "not indexed yet") || !strings.Contains(got.Message, words) {
		t.Errorf("want an unready answer that says %q, got %+v", words, got)
	}
}

func TestALateIndexIsAwaitedUpToTheLimit(t *testing.T) {
	t.Parallel()
	s := newStage(t, "late", toyProject(".")...)
	s.options.Settings.ReadyTimeout = 50 * time.Millisecond
	until(t, "the cold server gives its short list", func() bool {
		got := s.references("a.toy")
		wantUnready(t, got, "lsp.ready_timeout")
		return len(got.Results) == 1
	})
	if status := s.Status(t.Context()); status.IndexReady || status.Running[0].State != "indexing" {
		t.Errorf("status: %+v", status.Running)
	}

	s.options.Settings.ReadyTimeout = time.Minute
	s.openGate()
	got := s.references("a.toy")
	if wantReady(t, got); got.Confidence != Untested || len(s.logged("start")) != 1 {
		t.Errorf("got %+v from the servers %q", got.Trust, s.logged("start"))
	}
	if status := s.Status(t.Context()); !status.IndexReady || status.BuildSettingsSource != "toy.mod" {
		t.Errorf("status: %+v", status.Trust)
	}
}

func TestASlowStartHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	s := newStage(t, "slow", toyProject(".")...).eager()
	if len(s.roots())+len(s.logged("start")) > 0 {
		t.Fatal("a server started before any question")
	}
	answered := make(chan Answer[Location])
	go func() {
		answer, _ := s.References(t.Context(), Target{Path: "a.toy", Line: 1, Column: 1}, false)
		answered <- answer
	}()
	until(t, "the status shows a starting server", func() bool {
		running := s.Status(t.Context()).Running
		return len(running) == 1 && running[0].State == "starting"
	})
	s.openGate()
	wantReady(t, <-answered)
}

func TestAnAnswerGivenDuringAReloadIsNotTrusted(t *testing.T) {
	t.Parallel()
	wantReady(t, newStage(t, "reload", toyProject(".")...).references("a.toy"))
	wantUnready(t, newStage(t, "restless", toyProject(".")...).eager().references("a.toy"), "kept going back to work")
}

func TestACrashedServerIsReplacedOnce(t *testing.T) {
	t.Parallel()
	wantReady(t, newStage(t, "crash-once", toyProject(".")...).eager().references("a.toy"))

	s := newStage(t, "crash", toyProject(".")...).eager()
	if wantUnready(t, s.references("a.toy"), "exit status 4: out of memory"); len(s.logged("start")) != 2 {
		t.Errorf("started %q", s.logged("start"))
	}
}

func TestAServerThatCannotStartIsAnError(t *testing.T) {
	t.Parallel()
	_, err := newStage(t, "broken", toyProject(".")...).DocumentSymbols(t.Context(), "a.toy")
	if err == nil || !strings.Contains(err.Error(), "toy did not start (exit status 3: no runtime found)") {
		t.Errorf("got %v", err)
	}
}

func TestTheNearestSwiftRootDecides(t *testing.T) {
	t.Parallel()
	roots := []struct {
		dir, marker string
		semantic    bool
	}{
		{"App", "App/App.xcodeproj", false},
		{"App/Packages/Core/Sources", "App/Packages/Core/Package.swift", true},
		{"App/Packages/Core/Demo", "App/Packages/Core/Demo/Demo.xcodeproj", false},
		{"Served", "Served/buildServer.json", true},
		{"Loose", "none", false},
	}
	files := []string{
		"App/App.xcodeproj/project.pbxproj", "App/Packages/Core/Package.swift", "App/Packages/Core/Demo/Demo.xcodeproj/project.pbxproj",
		"Served/Served.xcodeproj/project.pbxproj", "Served/buildServer.json",
	}
	for _, root := range roots {
		files = append(files, root.dir+"/a.swift", root.dir+"/b.swift")
	}
	s := newStage(t, "warm", files...)
	s.openGate()
	for _, root := range roots {
		file := root.dir + "/a.swift"
		definitions, err := s.Definition(t.Context(), Target{Path: file, Line: 1, Name: "use"})
		testenv.Must(t, err)
		diagnostics, err := s.Diagnostics(t.Context(), file)
		testenv.Must(t, err)
		for _, got := range []Trust{definitions.Trust, diagnostics.Trust, s.references(file).Trust} {
			if !got.IndexReady || got.Semantic != root.semantic || got.BuildSettingsSource != root.marker || got.Confidence != Untested {
				t.Errorf("%s: %+v", file, got)
			}
		}
		elsewhere := slices.ContainsFunc(definitions.Results, func(l Location) bool { return l.Path != file })
		if len(definitions.Results) == 0 || elsewhere != root.semantic || len(diagnostics.Results) != 1 {
			t.Errorf("%s: definitions %v, diagnostics %v", file, definitions.Results, diagnostics.Results)
		}
	}
}

func TestSwiftIsReadyOnceSynchronized(t *testing.T) {
	t.Parallel()
	s := newStage(t, "swift", "Package.swift", "a.swift", "b.swift")
	s.options.Settings.ReadyTimeout = 100 * time.Millisecond
	until(t, "the server is asked to synchronize", func() bool {
		wantUnready(t, s.references("a.swift"), "still at work")
		return len(s.logged(`workspace/synchronize {"index":true}`)) > 0
	})
	s.options.Settings.ReadyTimeout = time.Minute
	s.openGate()
	wantReady(t, s.references("a.swift"))
	if greeting := s.logged("initialize ")[0]; !strings.Contains(greeting, `"backgroundIndexing":true`) {
		t.Errorf("greeted with %s", greeting)
	}
}

func TestTheServerLearnsOfChangesBeforeTheNextQuestion(t *testing.T) {
	t.Parallel()
	s := newStage(t, "warm", toyProject(".")...).eager()
	s.references("a.toy")

	// The hardest edit to see keeps the size and the time.
	edited := filepath.Join(s.options.Root, "b.toy")
	before, err := os.Stat(edited)
	testenv.Must(t, err)
	testenv.Write(t, s.options.Root, map[string]string{"b.toy": "new\n"})
	testenv.Must(t, os.Chtimes(edited, before.ModTime(), before.ModTime()))
	s.references("a.toy")
	s.references("a.toy")
	sent := s.logged("")
	text := slices.IndexFunc(sent, func(line string) bool { return strings.Contains(line, `"text":"new\n"`) })
	if text < 0 || len(slices.DeleteFunc(sent[text:], func(line string) bool { return !strings.HasPrefix(line, "textDocument/references") })) != 2 {
		t.Errorf("the text did not come between the questions: %q", s.logged(""))
	}
	if notices := s.logged("workspace/didChangeWatchedFiles"); len(notices) != 1 || len(s.logged("start")) != 1 {
		t.Errorf("want one notice to one server, got %q to %q", notices, s.logged("start"))
	}

	for i, name := range []string{"c.toy", "toy.mod"} {
		testenv.Write(t, s.options.Root, map[string]string{name: "other\n"})
		if s.references("a.toy"); len(s.logged("start")) != i+2 {
			t.Errorf("writing %s did not lead to a new server", name)
		}
	}
}
