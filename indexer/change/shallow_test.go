package change

import (
	"slices"
	"strings"
	"testing"

	"mars/internal/failure"
	"mars/internal/testenv"
)

func TestAShallowCloneIsToldWhichFetchItNeeds(t *testing.T) {
	origin := testenv.Repo(t, map[string]string{"a": ""})
	fork := testenv.Commit(t, origin, "Fork here", map[string]string{"b": ""})
	testenv.Git(t, origin, "branch", "topic")
	testenv.Commit(t, origin, "On main", map[string]string{"theirs": "1"})
	testenv.Git(t, origin, "switch", "--quiet", "topic")
	testenv.Commit(t, origin, "On topic", map[string]string{"ours": "1"})

	for ref, want := range map[string][]string{
		"main": {"+ours", "-theirs"}, "origin/main": {"+ours", "-theirs"}, "refs/heads/main": {"+ours", "-theirs"},
		fork: {"+ours"}, "HEAD~1": {"+ours"}, "HEAD^": {"+ours"},
	} {
		clone := testenv.Dir(t)
		testenv.Git(t, clone, "clone", "--quiet", "--depth=1", "--branch=topic", "file://"+origin, ".")
		follow := func(advice string) {
			t.Helper()
			parts := strings.Split(advice, "`")
			if len(parts) != 3 {
				t.Fatalf("%s: no command in %q", ref, advice)
			}
			testenv.Git(t, clone, strings.Fields(parts[1])[1:]...)
		}
		_, err := Since(t.Context(), clone, ref)
		_, remedy := failure.Describe(err)
		follow(remedy)
		if files, err := Since(t.Context(), clone, ref); err != nil || !slices.Equal(summary(files), want) {
			t.Errorf("%s, after %s: %q, %v", ref, remedy, summary(files), err)
		}
		if len(want) > 1 {
			base, _ := FindBase(t.Context(), clone, ref)
			follow(base.Note)
			if files, err := Since(t.Context(), clone, ref); err != nil || !slices.Equal(summary(files), []string{"+ours"}) {
				t.Errorf("%s, after %s: %q, %v", ref, base.Note, summary(files), err)
			}
		}
	}
}
