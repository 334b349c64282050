package smoke

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mars/configs"
	"mars/coordinator"
	"mars/coordinator/auth"
	"mars/internal/home"
	"mars/internal/testenv"
	"mars/protocol"
)

// runner has no fleet. It runs the embedded checks on the host, whose build cache is warm.
func runner(t *testing.T) Runner {
	h := home.Home{Dir: testenv.Dir(t)}
	c, err := coordinator.Open(t.Context(), coordinator.Options{Home: h, Config: configs.Default()})
	testenv.Must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return Runner{
		Home: h, Config: c.Config, Service: c.As(auth.Operator()), Root: h.Path("smoke"), Profile: protocol.ProfileHost, Parallel: 1,
		OnResult: func(Result) {},
	}
}

func selected(t *testing.T, f Filter) []Case {
	t.Helper()
	all, err := Cases()
	testenv.Must(t, err)
	cases, err := Select(all, f)
	testenv.Must(t, err)
	return cases
}

func TestEveryFixtureFailsUntouchedAndPassesSolved(t *testing.T) {
	for _, c := range selected(t, Filter{}) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			for _, program := range c.Needs {
				testenv.Need(t, program)
			}
			results, err := runner(t).Run(t.Context(), []Case{c})
			if err != nil || results[0].Status != Passed {
				t.Errorf("%+v, %v", results[0], err)
			}
		})
	}
}

func TestSuites(t *testing.T) {
	size := func(suite string) int { return len(selected(t, Filter{Suite: suite})) }
	all := len(selected(t, Filter{}))
	if all < 12 || size("fast") >= size("default") || size("default") >= size("full") || size("full")+size(heldOut) != all {
		t.Errorf("of %d cases: %d, %d, %d and %d", all, size("fast"), size("default"), size("full"), size(heldOut))
	}
	for _, role := range []string{"planner", "engineer", "qa", "reviewer"} {
		selected(t, Filter{Suite: "fast", Roles: []string{role}})
	}
	for _, kind := range []string{"static-web", "go-cli", "go-api", "python-lib", "docs-site"} {
		selected(t, Filter{Suite: "default", ProjectTypes: []string{kind}})
	}
}

func TestBrokenCaseIsClassedAndKept(t *testing.T) {
	for want, spoil := range map[string]func(*Case){
		"fixture: the known good solution fails":          func(c *Case) { c.Check = "false" },
		"fixture: the check passes on the untouched repo": func(c *Case) { c.Check = "true" },
		"fixture: the untouched repo passes":              func(c *Case) { c.Check, c.Requires = "", nil },
		"environment_or_model: the case needs":            func(c *Case) { c.Needs = []string{"no-such-program"} },
	} {
		cases := selected(t, Filter{Names: []string{"static-web-ticket"}})
		spoil(&cases[0])
		results, err := runner(t).Run(t.Context(), cases)
		testenv.Must(t, err)
		if got := string(results[0].FailureClass) + ": " + results[0].Detail; !strings.HasPrefix(got, want) || results[0].RunPath == "" {
			t.Errorf("got %+v, want %s", results[0], want)
		}
	}
}

func TestCleanupRemovesOnlyFinishedRuns(t *testing.T) {
	r := runner(t)
	_, release, err := r.newRun(Case{Name: "finished"}, "")
	testenv.Must(t, err)
	testenv.Must(t, release())
	running, release, err := r.newRun(Case{Name: "running"}, "")
	testenv.Must(t, err)
	defer func() { _ = release() }()
	testenv.Write(t, r.Root, map[string]string{"mine/notes": "", "copy/" + markerName: "finished-1", "file": ""})

	cleaned, err := r.Cleanup(t.Context())
	var left []string
	entries, _ := os.ReadDir(r.Root)
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	if want := []string{"copy", "file", "mine", filepath.Base(running)}; err != nil || cleaned != 1 || !slices.Equal(left, want) {
		t.Errorf("cleaned %d (%v), leaving %v", cleaned, err, left)
	}
}

func TestModelTextStaysTextInReports(t *testing.T) {
	report := NewReport("fast", ConfiguredModel, []Result{{Case: "a", Status: Failed, Detail: "<b>[x](y)\n\x1b|"}})
	junit, err := report.JUnit()
	testenv.Must(t, err)
	for _, text := range []string{string(report.Markdown()), string(junit)} {
		if strings.Contains(text, "<b>") || strings.Contains(text, "\x1b") || !strings.Contains(text, "not product acceptance") {
			t.Errorf("got %s", text)
		}
	}
}
