package tools

import (
	"slices"
	"strings"
	"testing"

	"mars/indexer/graph"
	"mars/indexer/search"
	"mars/indexer/trace"
	"mars/internal/testenv"
)

// verified gives what becomes of a candidate edge to a symbol from each of some lines. It makes
// the edges itself, so that it stays a test of verification however much the graph learns to settle.
func verified(t *testing.T, s *Session, symbol, path string, lines ...int) (outcomes []string, message string) {
	t.Helper()
	var res trace.Result
	testenv.Must(t, s.ReadGraph(t.Context(), func(g graph.Reader) (err error) {
		res.Found, err = search.Find(g, symbol)
		return err
	}))
	for _, line := range lines {
		res.Edges = append(res.Edges, trace.Edge{To: symbol, Type: graph.Calls, Path: path, Line: line, Confidence: graph.Candidate, Target: *res.Symbol})
	}
	testenv.Must(t, verifyTrace(t.Context(), s, &res))
	for _, line := range lines {
		outcome := "removed"
		if i := slices.IndexFunc(res.Edges, func(e trace.Edge) bool { return e.Line == line }); i >= 0 {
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
