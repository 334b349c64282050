package indextest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

var marker = regexp.MustCompile(`@(calls|references|imports|implements|extends|from|symbols|unbound|file)\(([^)]*)\)`)

// RunMarkers checks each testdata/*.txtar against the expectations in its comments: as written, and
// again with CRLF line ends and byte-order marks. A marker speaks of the line that it is on.
//
//	@calls(a.f ?b.g ~c.h)  the edges of that type, by the qualified name of their target. All exact and
//	                       candidate (?) ones must be listed; weak (~) ones may be. "a.T:type" is type-only.
//	                       Likewise @references, @imports, @implements and @extends
//	@from(a.f)             the symbols to which the line's edges are credited
//	@symbols(method:a.T.f) the symbols that are named there; "+implicit" and the like require a flag
//	@unbound(f)            names that were left as mentions
//	@file(test)            all the file's flags
func RunMarkers(t *testing.T, languages ...lang.Language) {
	t.Helper()
	names, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(names) == 0 {
		t.Fatalf("no testdata/*.txtar (%v)", err)
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(name) //nolint:gosec // the test's own data
			if err != nil {
				t.Fatal(err)
			}
			files, tree := txtar.Parse(data).Files, New(t, string(data), languages...)
			if checkMarkers(t, tree, files); t.Failed() {
				return
			}
			for _, file := range files {
				tree.Write(file.Name, "\uFEFF"+strings.ReplaceAll(string(file.Data), "\n", "\r\n"))
			}
			checkMarkers(t, tree, files)
		})
	}
}

func checkMarkers(t *testing.T, tree *Tree, files []txtar.File) {
	t.Helper()
	tree.Read(func(r graph.Reader) {
		if skipped := r.Skipped(); len(skipped) > 0 {
			t.Errorf("skipped %v", skipped)
		}
		facts, checked := observe(r), 0
		for _, file := range files {
			for i, line := range strings.Split(string(file.Data), "\n") {
				for _, m := range marker.FindAllStringSubmatch(line, -1) {
					at, want := place{file.Name, i + 1, m[1]}, strings.Fields(m[2])
					if got := facts.at(r, at, want); !slices.Equal(got, sorted(want)) {
						t.Errorf("%s:%d: got @%s(%s) for: %s", file.Name, i+1, m[1], strings.Join(got, " "), strings.TrimSpace(line))
					}
					checked++
				}
			}
		}
		if checked == 0 {
			t.Error("the archive has no markers")
		}
	})
}

type place struct {
	path   string
	line   int
	marker string
}

// observations holds what each marker must list, and what it may.
type observations struct{ required, optional map[place][]string }

func observe(r graph.Reader) observations {
	o := observations{map[place][]string{}, map[place][]string{}}
	for _, file := range r.Files() {
		for _, s := range r.Symbols(file.ID) {
			if s.Kind != graph.KindFile {
				at := place{file.Path, s.NameLine, "symbols"}
				o.required[at] = append(o.required[at], fmt.Sprintf("%s:%s", s.Kind, s.QualifiedName))
				o.optional[at] = append(o.optional[at], flagNames(s.Flags, "+exported +test +setup +initializer +abstract +constructor +implicit")...)
			}
			for _, e := range r.Inbound(s.ID) {
				o.addEdge(r, e)
			}
		}
	}
	return o
}

func (o observations) addEdge(r graph.Reader, e graph.Edge) {
	at, target := place{r.File(e.File).Path, e.Line, string(e.Type)}, r.Symbol(e.To).QualifiedName
	if e.TypeOnly {
		target += ":type"
	}
	switch e.Confidence {
	case graph.Exact:
		o.required[at] = append(o.required[at], target)
	case graph.Candidate:
		o.required[at] = append(o.required[at], "?"+target)
	case graph.Weak:
		o.optional[at] = append(o.optional[at], "~"+target)
	}
	at.marker = "from"
	o.required[at] = append(o.required[at], r.Symbol(e.From).QualifiedName)
}

// at returns what a marker should say, given what it does say.
func (o observations) at(r graph.Reader, at place, want []string) []string {
	got := slices.Clone(o.required[at])
	if file, ok := r.FileByPath(at.path); ok && at.marker == "file" {
		got = flagNames(file.Flags, "test support generated config broken")
	}
	for _, word := range want {
		mentioned := func(m graph.Mention) bool { return m.Line == at.line && r.File(m.From.File).Path == at.path }
		if slices.Contains(o.optional[at], word) || at.marker == "unbound" && slices.ContainsFunc(r.Mentions(word), mentioned) {
			got = append(got, word)
		}
	}
	return sorted(got)
}

// flagNames takes the names of all the flags, from the lowest bit.
func flagNames[F ~uint16](flags F, names string) []string {
	var set []string
	for bit, name := range strings.Fields(names) {
		if flags&(1<<bit) != 0 {
			set = append(set, name)
		}
	}
	return set
}

func sorted(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }
