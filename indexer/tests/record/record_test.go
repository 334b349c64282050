package record_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"mars/indexer/graph"
	"mars/indexer/impact"
	"mars/indexer/query/querytest"
	"mars/indexer/tests"
	"mars/indexer/tests/record"
	"mars/internal/testenv"
)

// Each archive in testdata is a repo, which is recorded with its real runner. Its comment holds these steps among prose:
//
//	edit PATH | OLD | NEW     make this the one uncommitted change
//	commit PATH | OLD | NEW   commit this change
//	squash                    replace the history with one commit, as in a shallow clone
//	want PATH...              exactly these tests are selected
//	maybe PATH                from here on, `want` allows this test too
//	has PATH...               at least these are
func TestRecordedSelections(t *testing.T) {
	for name, link := range map[string]func(t *testing.T, root string){
		"go": nil, "node": nil, "pytest": linkVirtualEnv, "django": linkVirtualEnv, "vitest": linkNodeModules, "jest": linkNodeModules,
	} {
		t.Run(name, func(t *testing.T) {
			archive, err := os.ReadFile(filepath.Join("testdata", name+".txtar"))
			testenv.Must(t, err)
			repo := querytest.NewRepo(t, string(archive))
			testenv.Write(t, repo.Root, map[string]string{".git/info/exclude": ".venv\nnode_modules\n"})
			if link != nil {
				link(t, repo.Root)
			} else {
				testenv.Need(t, name)
			}
			stored := record.Stored{File: filepath.Join(t.TempDir(), "recording"), Unused: func(err error) { t.Error(err) }}
			testenv.Must(t, recordSuite(t, repo).Save(stored.File))
			if left := testenv.Git(t, repo.Root, "status", "--porcelain"); left != "" {
				t.Errorf("recording changed the repo:\n%s", left)
			}
			followSteps(t, repo, stored, string(txtar.Parse(archive).Comment))
		})
	}
}

func linkVirtualEnv(t *testing.T, root string) {
	testenv.Must(t, os.Symlink(testenv.VirtualEnv(t), filepath.Join(root, ".venv")))
}

func linkNodeModules(t *testing.T, root string) {
	testenv.Must(t, os.Symlink(testenv.NodeModules(t), filepath.Join(root, "node_modules")))
}

func selection(t *testing.T, repo querytest.Repo, req impact.Request) (s tests.Selection) {
	repo.Read(func(r graph.Reader) {
		result, err := impact.Of(t.Context(), r, req)
		testenv.Must(t, err)
		s = result.Selection
	})
	return s
}

func recordSuite(t *testing.T, repo querytest.Repo) *record.Recording {
	var recorder *record.Recorder
	repo.Read(func(r graph.Reader) {
		var err error
		recorder, err = record.Start(t.Context(), r, t.TempDir())
		testenv.Must(t, err)
	})
	var output strings.Builder
	everything := selection(t, repo, impact.Request{All: true})
	report, err := tests.Run(t.Context(), tests.Request{Root: repo.Root, Selection: everything, Output: &output, Wrap: recorder.Wrap})
	testenv.Must(t, err)
	t.Log(output.String())
	failsByMistake := func(r tests.Result) bool { return r.Status == tests.Failed && !strings.Contains(r.File, "failing") }
	if len(report.NotRun) > 0 || slices.ContainsFunc(report.Results, failsByMistake) {
		t.Fatalf("the suite does not pass under the collectors: %+v", report)
	}
	recording, err := recorder.Finish(t.Context(), report)
	testenv.Must(t, err)
	testenv.Must(t, recorder.Close())
	return recording
}

func followSteps(t *testing.T, repo querytest.Repo, recording tests.Recording, script string) {
	var lastEdit, optional string
	for line := range strings.Lines(script) {
		step, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch step {
		case "edit", "commit":
			testenv.Git(t, repo.Root, "checkout", "--quiet", ".")
			parts := strings.Split(rest, " | ")
			repo.Edit(parts[0], parts[1], parts[2])
			if lastEdit = rest; step == "commit" {
				repo.Commit()
			}
		case "maybe":
			optional = rest
		case "squash":
			testenv.Git(t, repo.Root, "checkout", "--quiet", ".")
			testenv.Git(t, repo.Root, "checkout", "--quiet", "--orphan", "squashed")
			repo.Commit()
		case "want", "has":
			s := selection(t, repo, impact.Request{Recording: recording})
			got, want := slices.Sorted(slices.Values(s.Paths())), strings.Fields(rest)
			got = slices.DeleteFunc(got, func(test string) bool { return test == optional && !slices.Contains(want, test) })
			lacks := slices.ContainsFunc(want, func(test string) bool { return !slices.Contains(got, test) })
			if lacks || step == "want" && len(got) != len(want) || len(want) > 0 && s.Source != tests.SourceRecording {
				t.Errorf("%s: the %s gives %+v, want %q", lastEdit, s.Source, s.Reasons, want)
			}
		}
	}
}
