package tools

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mars/configs"
	"mars/internal/home"
	"mars/internal/testenv"
	"mars/protocol"
)

// openSession opens a session on root, with a mars home of its own and the default settings.
func openSession(t *testing.T, root string, gates Gates) *Session {
	t.Helper()
	h := home.Home{Dir: testenv.Dir(t)}
	cfg, err := configs.Load(configs.Inputs{File: h.Config(), Optional: true, Getenv: func(string) string { return "" }})
	testenv.Must(t, err)
	s, err := Open(Options{Gates: gates, Root: root, Home: h, Config: cfg})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, s.Close()) })
	return s
}

// hostSession may run every tool, on a new repo with these files committed.
func hostSession(t *testing.T, files map[string]string) *Session {
	t.Helper()
	return openSession(t, testenv.Repo(t, files), Gates{Profile: protocol.ProfileHost, Trust: protocol.TrustAutonomous})
}

func mustCall(t *testing.T, s *Session, tool, args string) Call {
	t.Helper()
	call, err := s.Call(t.Context(), tool, json.RawMessage(args))
	if err != nil {
		t.Fatalf("%s %s: %v", tool, args, err)
	}
	return call
}

func wantOutput(t *testing.T, s *Session, tool, args, want string) {
	t.Helper()
	if got := mustCall(t, s, tool, args).Output; got != want {
		t.Errorf("%s %s\n got %q\nwant %q", tool, args, got, want)
	}
}

// wantError checks that a call fails, and that what a model would read holds want.
func wantError(t *testing.T, s *Session, tool, args, want string) {
	t.Helper()
	call, err := s.Call(t.Context(), tool, json.RawMessage(args))
	if err == nil || call.ExitCode == 0 || !strings.Contains(call.Output, want) {
		t.Errorf("%s %s gave %q (%v), want an error with %q", tool, args, call.Output, err, want)
	}
}

func wantContent(t *testing.T, s *Session, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(s.Root, name)); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}
