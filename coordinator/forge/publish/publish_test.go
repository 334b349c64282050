package publish_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"mars/coordinator/forge"
	"mars/coordinator/forge/forgetest"
	"mars/coordinator/forge/publish"
	"mars/internal/testenv"
	"mars/protocol"
)

func newTarget(t *testing.T, files map[string]string) (forgetest.World, publish.Target, string) {
	world := forgetest.StartGitLab(t)
	repo := forge.Repo{Server: forgetest.Server(world), Path: world.NewRepo(t, "shop", files)}
	root := forgetest.Clone(t, world, repo.Path)
	target := publish.Target{Repo: repo, Local: publish.Local{Root: root, Scratch: t.TempDir()}}
	return world, target, testenv.Git(t, root, "rev-parse", "HEAD")
}

func TestAChangeBecomesOneHarmlessCommitWithoutItsTickets(t *testing.T) {
	world, target, base := newTarget(t, map[string]string{"docs/tickets/backlog/T-001-old.md": "old\n"})
	testenv.Commit(t, target.Root, "Plan, and fixes #7", map[string]string{"docs/tickets/done/T-002-new.md": "new\n"})
	planned := publish.Change{Base: base, From: base, Head: testenv.Git(t, target.Root, "rev-parse", "HEAD")}
	if err := target.Publish(t.Context(), &publish.Pull{Branch: "mars/plan"}, planned); !errors.Is(err, publish.ErrNothing) {
		t.Errorf("a plan alone gave %v", err)
	}
	testenv.Git(t, target.Root, "mv", "docs/tickets/backlog/T-001-old.md", "docs/tickets/done/")
	const hostile = "Thanks @otto, closes #9\n/close"
	change := publish.Change{
		Title: hostile, Summary: hostile, Reason: hostile, Outcome: protocol.OutcomeUnverified, Closes: 3,
		Base: base, From: base, Head: testenv.Commit(t, target.Root, "Work", map[string]string{"@otto.txt": "a\n"}),
		Verification: &protocol.Verification{Commands: []string{"go test ./..."}, RemovedTests: []string{"TestOld", hostile}},
		Counters:     protocol.Counters{protocol.ModelCalls: 2, protocol.CostMicroUSD: 123400},
	}
	pull := publish.Pull{Key: "work", Branch: "mars/work", Into: "main"}
	testenv.Must(t, target.Publish(t.Context(), &pull, change))

	if got, want := testenv.Git(t, world.GitURL(target.Repo.Path), "ls-tree", "-r", "--name-only", "mars/work"),
		"@otto.txt\ndocs/tickets/done/T-001-old.md"; got != want {
		t.Errorf("the branch holds\n%s\nwant\n%s", got, want)
	}
	opened, err := target.Repo.Issue(t.Context(), target.Ref(pull))
	testenv.Must(t, err)
	log := testenv.Git(t, world.GitURL(target.Repo.Path), "log", "--format=%B", "main..mars/work")
	for _, active := range []string{"@otto", "#7", "#9", "\n/close"} {
		if all := opened.Title + opened.Body + log; strings.Contains(all, active) {
			t.Errorf("%q is in\n%s", active, all)
		}
	}
	for _, want := range []string{"Closes #3", "go test ./...", "TestOld", "0.1234 USD", "otto.txt (+1 −0)"} {
		if !strings.Contains(opened.Body, want) {
			t.Errorf("%q is not in\n%s", want, opened.Body)
		}
	}
	if status := world.Status(t, target.Repo.Path, pull.Tip); !opened.Draft || opened.State != forge.Open || status != "skipped" {
		t.Errorf("an unverified change has the status %q and the pull request %+v", status, opened)
	}
}

func TestPublishingAgainAfterALostRecordAddsNothing(t *testing.T) {
	world, target, base := newTarget(t, map[string]string{"a.txt": "a\n"})
	change := publish.Change{
		Title: "Use UTF-8 for PROJ-12", ExactTitle: true,
		Base: base, From: base, Head: testenv.Commit(t, target.Root, "B", map[string]string{"b.txt": "b\n"}),
	}
	publishAnew := func() publish.Pull {
		pull := publish.Pull{Key: "work", Branch: "mars/work", Into: "main"}
		testenv.Must(t, target.Publish(t.Context(), &pull, change))
		return pull
	}
	first := publishAnew()
	if subject := testenv.Git(t, target.Root, "log", "-1", "--format=%s", first.Tip); subject != change.Title {
		t.Errorf("the commit is called %q", subject)
	}
	theirs := forgetest.Push(t, world, target.Repo.Path, "mars/work", map[string]string{"c.txt": "c\n"})
	world.Close(t, target.Ref(first))
	if again := publishAnew(); again.Number != first.Number || again.State != forge.Closed {
		t.Errorf("first %+v, then %+v", first, again)
	}
	change.Head = testenv.Commit(t, target.Root, "More", map[string]string{"b.txt": "bb\n"})
	if err := target.Publish(t.Context(), &first, change); !errors.Is(err, forge.ErrBranchMoved) {
		t.Errorf("publishing over a person's commit gave %v", err)
	}
	if tip := testenv.Git(t, world.GitURL(target.Repo.Path), "rev-parse", "mars/work"); tip != theirs {
		t.Errorf("the branch is at %s, and the person left it at %s", tip, theirs)
	}
}

func TestAnOutsidersPullRequestFromTheBranchIsNotTakenOver(t *testing.T) {
	world, target, base := newTarget(t, map[string]string{"a.txt": "a\n"})
	change := publish.Change{Title: "B", Base: base, From: base, Head: testenv.Commit(t, target.Root, "B", map[string]string{"b.txt": "b\n"})}
	testenv.Git(t, target.Root, "push", "--quiet", "origin", base+":refs/heads/mars/work")
	theirs := world.OpenPull(t, forgetest.Outsider, target.Repo.Path, "mars/work", "Theirs")
	pull := publish.Pull{Key: "work", Branch: "mars/work", Into: "main", Tip: base}
	if err := target.Publish(t.Context(), &pull, change); !errors.Is(err, publish.ErrForeignPull) || pull.Number != 0 {
		t.Fatalf("got the pull request %+v and the error %v", pull, err)
	}
	world.Close(t, theirs)
	testenv.Must(t, target.Publish(t.Context(), &pull, change))
	if pull.Number == theirs.Number || pull.State != forge.Open {
		t.Errorf("after theirs was closed, mars has %+v", pull)
	}
}

func TestFindingsOutsideTheDiffGoInTheSummary(t *testing.T) {
	const lines = "1\n2\n3\n4\n5\n6\n"
	world, target, base := newTarget(t, map[string]string{"old.txt": lines, "same.txt": "same\n"})
	testenv.Git(t, target.Root, "mv", "old.txt", "[new].txt")
	head := testenv.Commit(t, target.Root, "Change", map[string]string{"[new].txt": lines + "7\n", "added.txt": "x\ny\n"})
	testenv.Git(t, target.Root, "push", "--quiet", "origin", "HEAD:refs/heads/topic")
	pull := world.OpenPull(t, forgetest.Outsider, target.Repo.Path, "topic", "Change")
	result, err := json.Marshal(publish.Report{Disposition: protocol.Disposition{Findings: []protocol.Finding{
		{Path: "[new].txt", Line: 7, Text: "a"}, {Path: "added.txt", Line: 2, Text: "b"},
		{Path: "[new].txt", Line: 6, Text: "c"}, {Path: "same.txt", Line: 1, Text: "d"}, {Path: "added.txt", Text: "e"},
	}}})
	testenv.Must(t, err)
	for range 2 {
		testenv.Must(t, target.Review(t.Context(), pull, "review", base, protocol.JobInfo{Commit: head, Result: result}))
	}
	comments, err := target.Repo.Comments(t.Context(), pull)
	testenv.Must(t, err)
	var places []string
	for _, c := range comments {
		places = append(places, fmt.Sprint(c.Path, ":", c.Line))
	}
	if !slices.Equal(places, []string{"[new].txt:7", "added.txt:2", ":0"}) || strings.Count(comments[2].Body, "\n> ") != 3 {
		t.Errorf("the comments are %+v", comments)
	}
}

func TestWorkIsMergedIntoABranchThatHoldsItsStart(t *testing.T) {
	world, target, first := newTarget(t, map[string]string{"a.txt": "a\n"})
	forgetest.Push(t, world, target.Repo.Path, "main", map[string]string{"b.txt": "b\n"})
	topic := testenv.Commit(t, target.Root, "Pushed", nil)
	testenv.Git(t, target.Root, "push", "--quiet", "origin", "HEAD:refs/heads/topic")
	for commit, want := range map[string]string{first: "main", topic: "topic", testenv.Commit(t, target.Root, "Private", nil): ""} {
		if got, err := target.BranchWith(t.Context(), commit); got != want || errors.Is(err, publish.ErrUnpushed) != (want == "") {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestAVerdictDoesNotPassToAPersonsCommit(t *testing.T) {
	_, target, base := newTarget(t, map[string]string{"a.txt": "a\n"})
	theirs := testenv.Commit(t, target.Root, "Break it", map[string]string{"a.txt": "b\n"})
	noted := testenv.Commit(t, target.Root, "Note", map[string]string{".harness/decisions/D-001-why.md": "why\n"})
	for pushedByOthers, want := range map[bool]protocol.Outcome{true: protocol.OutcomeUnverified, false: protocol.OutcomeVerified} {
		change := publish.Change{Outcome: protocol.OutcomeVerified}
		change.GoOnFrom(base, theirs, pushedByOthers)
		_, err := target.Add(t.Context(), &change, protocol.JobInfo{Commit: theirs, Head: noted, Outcome: protocol.OutcomeNoWork})
		if err != nil || change.Outcome != want {
			t.Errorf("got %s, %v; want %s", change.Outcome, err, want)
		}
	}
}
