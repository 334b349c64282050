package benchmark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mars/internal/repo"
	"mars/internal/testenv"
	"mars/protocol"
)

func scored(wanted, listed string) protocol.ScoredArm {
	arm := protocol.Arm{Listed: protocol.ByKind[[]string]{Tests: strings.Fields(listed)}}
	return score(protocol.JobInfo{}, arm, []string{"given"}, protocol.ByKind[[]string]{Tests: strings.Fields(wanted)})
}

func TestScoreKeepsGivenHitsApart(t *testing.T) {
	for _, c := range [][3]string{
		{"given a b c", "x a y z", `{"given":["given"],"discovered":["a"],"missed":["b","c"],"hit_rate":0.5,"discovered_hit_rate":0.3333333333333333,"precision":0.25,"first_hit_rate":0,"list_size":4}`},
		{"a", "", `{"given":[],"discovered":[],"missed":["a"],"hit_rate":0,"discovered_hit_rate":0,"precision":null,"first_hit_rate":0,"list_size":0}`},
		{"given", "x", `{"given":["given"],"discovered":[],"missed":[],"hit_rate":1,"discovered_hit_rate":null,"precision":null,"first_hit_rate":null,"list_size":1}`},
		{"", "x", `{"given":[],"discovered":[],"missed":[],"hit_rate":null,"discovered_hit_rate":null,"precision":null,"first_hit_rate":null,"list_size":1}`},
	} {
		if got, _ := json.Marshal(scored(c[0], c[1]).Tests); string(got) != c[2] {
			t.Errorf("wanting %q from %q gave %s", c[0], c[1], got)
		}
	}
}

func TestTheVerdictCanComeOutBadly(t *testing.T) {
	for _, c := range []struct {
		cases                            int
		wanted, control, treatment, want string
	}{
		{1, "a", "x", "a", "the graph did better"},
		{1, "a", "a", "x", "the graph did worse"},
		{1, "a b", "a", "a b x", "mixed"},
		{1, "a", "a", "a", "no clear difference"},
		{1, "given", "", "x", "no verdict"},
		{5, "a", "x", "a", "no clear difference"},
		{6, "a", "a", "x", "the graph did worse"},
	} {
		one := protocol.BenchmarkCase{Control: []protocol.ScoredArm{scored(c.wanted, c.control)}, Treatment: []protocol.ScoredArm{scored(c.wanted, c.treatment)}}
		if got := summarize(slices.Repeat([]protocol.BenchmarkCase{one}, c.cases)).Verdict; !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v gave %q", c, got)
		}
	}
	// 2 * (1 + 10 + 45) / 1024
	if p := (tally{wins: 8, losses: 2}).p(); math.Abs(p-0.109375) > 1e-9 {
		t.Errorf("p = %v", p)
	}
}

func TestSpread(t *testing.T) {
	trials := apply([]float64{9, 1, 2, 4}, func(ms float64) protocol.ScoredArm { return protocol.ScoredArm{Arm: protocol.Arm{DurationMS: ms}} })
	want := protocol.Spread{Mean: 4, Min: 1, Q1: 1.75, Median: 3, Q3: 5.25, Max: 9}
	if got := summarizeArm([][]protocol.ScoredArm{trials}).DurationMS; got != want {
		t.Errorf("got %+v", got)
	}
}

func TestHistoryHidesWhatItExpects(t *testing.T) {
	root := testenv.Repo(t, map[string]string{"a.go": "one\n", "a_test.go": "", "é guide.md": "", "go.mod": ""})
	parent := testenv.Commit(t, root, "Source alone", map[string]string{"a.go": "two\n"})
	testenv.Commit(t, root, "Suitable", map[string]string{"a.go": "three\n", "a_test.go": "SECRET", "é guide.md": "SECRET", "new_test.go": "SECRET", "testdata/x": "SECRET"})
	testenv.Commit(t, root, "Test alone", map[string]string{"a_test.go": ""})
	testenv.Commit(t, root, "Only a new test", map[string]string{"a.go": "four\n", "b_test.go": ""})
	testenv.Commit(t, root, "Empty", nil)
	r, err := repo.Resolve(t.Context(), root)
	testenv.Must(t, err)
	cases, err := FromHistory(t.Context(), r, 5, 2)
	if err != nil || len(cases) != 1 {
		t.Fatalf("got %+v, %v", cases, err)
	}
	c := cases[0]
	want := protocol.ByKind[[]string]{Tests: []string{"a_test.go"}, Docs: []string{"é guide.md"}}
	if c.Commit != parent || !reflect.DeepEqual(c.Expected, want) || !strings.Contains(string(c.Patch), "+three") || strings.Contains(string(c.Patch), "SECRET") {
		t.Errorf("got %+v\n%s", c, c.Patch)
	}
	if notes := fmt.Sprint(c.Notes); !strings.Contains(notes, "new_test.go") || !strings.Contains(notes, "1 of the 5") {
		t.Errorf("the notes are %s", notes)
	}
}

// stuckFleet accepts jobs, and is interrupted while it waits for the first.
type stuckFleet struct {
	protocol.JobService
	interrupt context.CancelFunc
	requests  []protocol.Request
	cancelled []string
}

func (f *stuckFleet) Submit(_ context.Context, req protocol.Request) (protocol.JobInfo, error) {
	f.requests = append(f.requests, req)
	return protocol.JobInfo{ID: fmt.Sprint(len(f.requests))}, nil
}

func (f *stuckFleet) Wait(ctx context.Context, _ string) (protocol.JobInfo, error) {
	f.interrupt()
	return protocol.JobInfo{}, ctx.Err()
}

func (f *stuckFleet) Cancel(_ context.Context, id string) (protocol.JobInfo, error) {
	f.cancelled = append(f.cancelled, id)
	return protocol.JobInfo{}, nil
}

func TestJobsAlternateCarryNoAnswerAndEndWithTheBatch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	fleet := &stuckFleet{interrupt: cancel}
	c := Case{Trials: 3, Changed: []string{"./a.go"}, Expected: protocol.ByKind[[]string]{Tests: []string{"answer_test.go"}}}
	_, err := Runner{Fleet: fleet, Progress: func(protocol.Progress) {}}.Run(ctx, []Case{c})
	sent, _ := json.Marshal(fleet.requests)
	order := apply(fleet.requests, func(r protocol.Request) bool { return r.Trial.TreatmentFirst })
	if !errors.Is(err, context.Canceled) || len(fleet.cancelled) != 3 || strings.Contains(string(sent), "answer") || !slices.Equal(order, []bool{false, true, false}) {
		t.Errorf("sent %s, cancelled %v, %v", sent, fleet.cancelled, err)
	}
}

func TestCasesAsPeopleTypeThem(t *testing.T) {
	dir := testenv.Dir(t)
	read := func(text string) ([]Entry, error) {
		testenv.Write(t, dir, map[string]string{"cases.yaml": text})
		return ReadFile(dir+"/cases.yaml", 2)
	}
	for _, text := range []string{
		"- case: 007\n  repo: r\n  trials: 3\n  changed-paths: [a, b]\n  expected-tests: [t]\n",
		"\uFEFF---\r\n- case: '007'\r\n  repo: [./r/]\r\n  trials: '3'\r\n  changed_paths: a, b,\r\n  expected_tests: t\r\n  expected-docs:\r\n",
	} {
		entries, err := read(text)
		testenv.Must(t, err)
		c := entries[0].tidied()
		if got := fmt.Sprint(c.Name, entries[0].Repos, c.Trials, c.Changed, c.Expected, c.Err); got != "007["+dir+"/r] 3 [a b] {[] [t] []} <nil>" {
			t.Errorf("%q gave %s", text, got)
		}
	}
	entries, err := read("- case: fine\n- expected-test: t\n- trials: 0\n- just words\n- changed-paths: {a: b}\n")
	testenv.Must(t, err)
	for i, want := range []string{"<nil>", `line 2: unknown key "expected-test"`, "trials must be", "line 4", "changed-paths must be"} {
		if got := fmt.Sprint(entries[i].Err); !strings.Contains(got, want) {
			t.Errorf("case %d: %s", i, got)
		}
	}
	for _, text := range []string{"", "case: one\n", "- [\n"} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), "cases.yaml") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestPathsInTheWrongCaseAreFound(t *testing.T) {
	root := testenv.Repo(t, map[string]string{"pkg/Shop_test.go": "", "a.go": "", "twin.md": "", "TWIN.md": ""})
	c := Case{Repo: repo.Repo{Root: root}, Changed: []string{"A.GO"}}
	c.Expected.Tests, c.Expected.Docs = []string{"Pkg/shop_test.go", "pkg/Shop_test.go", "pkg/Gone.go"}, []string{"TWIN.md", "Twin.md"}
	if c = c.tidied(); fmt.Sprint(c.Changed, c.Expected.Tests, c.Expected.Docs) != "[a.go] [pkg/Shop_test.go pkg/Gone.go] [TWIN.md Twin.md]" {
		t.Errorf("got %v and %v", c.Changed, c.Expected)
	}
}
