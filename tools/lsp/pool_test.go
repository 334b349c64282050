package lsp

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"mars/configs"
	"mars/internal/failure"
	"mars/internal/testenv"
)

// living counts the server processes that exist.
func (s *stage) living() (n int) {
	for _, line := range s.logged("start") {
		var pid int
		if _, err := fmt.Sscanf(line, "start %d", &pid); err == nil && syscall.Kill(pid, 0) == nil {
			n++
		}
	}
	return n
}

func TestThePoolEvictsTheLongestUnused(t *testing.T) {
	t.Parallel()
	s := newStage(t, "warm", slices.Concat(toyProject("x"), toyProject("y"), toyProject("z"))...).eager()
	s.options.Settings.MaxServers = 2
	for _, dir := range []string{"x", "y", "x", "z"} {
		wantReady(t, s.references(dir+"/a.toy"))
	}
	if got := s.roots(); !slices.Equal(got, []string{"x", "z"}) || len(s.logged("start")) != 3 || s.living() != 2 {
		t.Errorf("running %q, with %d processes of %d started", got, s.living(), len(s.logged("start")))
	}
	if stopped := s.Reset("x/a.toy"); len(stopped) != 1 || !slices.Equal(s.roots(), []string{"z"}) || s.living() != 1 {
		t.Errorf("a reset of x stopped %v and left %q", stopped, s.roots())
	}
	if testenv.Must(t, s.Close()); s.living() != 0 {
		t.Error("a server outlived the pool")
	}
}

func TestManyCallersShareFewPlaces(t *testing.T) {
	t.Parallel()
	var files []string
	for i := range 5 {
		files = append(files, toyProject(fmt.Sprint("p", i))...)
	}
	s := newStage(t, "warm", files...).eager()
	s.options.Settings.MaxServers = 2
	var callers sync.WaitGroup
	for i := range 15 {
		callers.Go(func() {
			got, err := s.References(t.Context(), Target{Path: fmt.Sprintf("p%d/a.toy", i%5), Line: 1, Column: 1}, false)
			if wantReady(t, got); err != nil {
				t.Error(err)
			}
		})
	}
	if callers.Wait(); s.living() > 2 {
		t.Errorf("%d servers are running", s.living())
	}
}

func TestAnIdleServerIsStopped(t *testing.T) {
	t.Parallel()
	s := newStage(t, "warm", toyProject(".")...).eager()
	s.options.Settings.IdleTimeout = 10 * time.Millisecond
	wantReady(t, s.references("a.toy"))
	until(t, "the idle server is gone", func() bool { return s.living() == 0 })
	wantReady(t, s.references("a.toy"))
}

func TestWorkspaceSymbolsNameTheProjectsLeftOut(t *testing.T) {
	t.Parallel()
	s := newStage(t, "warm", slices.Concat(toyProject("x"), toyProject("y"), toyProject("z"), []string{"z/c.toy"})...).eager()
	s.options.Settings.MaxServers = 2
	got, unsearched, err := s.WorkspaceSymbols(t.Context(), "use", ".")
	if err != nil || len(got.Results) != 2 || got.BuildSettingsSource != "x/toy.mod, z/toy.mod" || !slices.Equal(unsearched, []string{"toy in y: give it as path"}) {
		t.Errorf("got %+v, leaving out %q (%v)", got, unsearched, err)
	}
	got, unsearched, err = s.WorkspaceSymbols(t.Context(), "use", "y")
	if err != nil || len(got.Results) != 1 || got.Results[0].Path != "y/a.toy" || len(unsearched) > 0 {
		t.Errorf("got %+v, leaving out %q (%v)", got, unsearched, err)
	}
}

func doomedClient(root, dir string) {
	_, err := NewPool(scriptedOptions(root, dir, "stubborn")).DocumentSymbols(context.Background(), "a.toy")
	fmt.Println(err)
	time.Sleep(10 * time.Minute)
}

func TestServersDieWithAKilledClient(t *testing.T) {
	t.Parallel()
	s := newStage(t, "stubborn", toyProject(".")...)
	witness := filepath.Join(s.dir, "witness")
	testenv.Must(t, syscall.Mkfifo(witness, 0o600))
	self, err := os.Executable()
	testenv.Must(t, err)
	client := exec.CommandContext(t.Context(), self, "doomed-client", s.options.Root, s.dir)
	testenv.Must(t, client.Start())
	pipe, err := os.Open(witness)
	testenv.Must(t, err)
	defer pipe.Close()
	until(t, "the server has started its child", func() bool { return len(s.logged("initialized")) > 0 })

	testenv.Must(t, client.Process.Kill())
	_ = client.Wait()
	_ = pipe.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the server, which ignores the end of its input, or its child is still running: %v", err)
	}
}

func TestStateGoesWithItsTree(t *testing.T) {
	t.Parallel()
	s := newStage(t, "warm", toyProject(".")...).eager()
	s.references("a.toy")
	testenv.Must(t, s.Close())
	stored := func() int {
		NewPool(s.options)
		entries, err := os.ReadDir(s.options.StateDir)
		testenv.Must(t, err)
		return len(entries)
	}
	if stored() != 1 {
		t.Error("the state of a living tree was removed")
	}
	if testenv.Must(t, os.RemoveAll(s.options.Root)); stored() != 0 {
		t.Error("the state of a deleted tree was kept")
	}
}

func TestAServersTemporaryFilesGoWithIt(t *testing.T) {
	t.Parallel()
	s := newStage(t, "untidy", toyProject(".")...).eager()
	s.references("a.toy")
	made := strings.TrimPrefix(s.logged("made ")[0], "made ")
	_, before := os.Stat(made)
	testenv.Must(t, s.Close())
	if _, after := os.Stat(made); before != nil || after == nil {
		t.Errorf("%s: %v while the server ran, and %v after", made, before, after)
	}
}

func TestAConfiguredServerNeedsASandboxOrTheHostProfile(t *testing.T) {
	t.Parallel()
	s := newStage(t, "warm", toyProject(".")...)
	s.options.Trusted = false
	_, err := s.DocumentSymbols(t.Context(), "a.toy")
	if class, remedy := failure.Describe(err); class != failure.Refused || !strings.Contains(remedy, "bubblewrap") || len(s.logged("start")) > 0 {
		t.Errorf("got %v", err)
	}
	if first := Survey(t.Context(), s.options)[0]; !first.Installed || first.Problem != failure.Line(err) {
		t.Errorf("the survey says %+v", first)
	}
}

func TestTheConfigurationKnowsEveryBuiltInServer(t *testing.T) {
	var names []string
	for _, s := range catalog(nil) {
		names = append(names, s.name)
	}
	if !slices.Equal(names, configs.BuiltinLSPServers) {
		t.Errorf("the catalog has %q, the configuration %q", names, configs.BuiltinLSPServers)
	}
}
