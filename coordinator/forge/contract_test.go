package forge_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mars/configs"
	"mars/coordinator/forge"
	"mars/coordinator/forge/forgetest"
	"mars/internal/failure"
	"mars/internal/testenv"
)

const (
	writer   = forgetest.Writer
	triager  = forgetest.Triager
	outsider = forgetest.Outsider
)

// contract is one repo on one forge, with mars's client of it.
type contract struct {
	world  forgetest.World
	server *forge.Server
	repo   string
}

// TestContract holds every forge to the same behaviour.
func TestContract(t *testing.T) {
	for name, start := range map[string]func(testing.TB) forgetest.World{
		"Gitea":      func(t testing.TB) forgetest.World { return forgetest.StartGitea(t) },
		"GitHub":     func(t testing.TB) forgetest.World { return forgetest.StartGitHub(t) },
		"GitHub App": func(t testing.TB) forgetest.World { return forgetest.StartGitHubApp(t) },
		"GitLab":     func(t testing.TB) forgetest.World { return forgetest.StartGitLab(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world := start(t)
			c := contract{world, forgetest.Server(world), world.NewRepo(t, "shop", map[string]string{"a.txt": "one\ntwo\n"})}
			t.Run("repos", c.repos)
			t.Run("labels", c.labels)
			t.Run("comments", c.comments)
			t.Run("pull requests", c.pulls)
			t.Run("reviews", c.reviews)
			t.Run("pushes", c.pushes)
			if gitea, ok := world.(*forgetest.Gitea); ok {
				t.Run("inert text", func(t *testing.T) { c.inertText(t, gitea) })
				gitea.Call(t, "", "DELETE "+forgetest.BotAsOwner, nil, "")
				can, err := c.server.CanWrite(t.Context(), c.repo, forge.User{Login: writer})
				if can || !errors.Is(err, forge.ErrRightsHidden) {
					t.Errorf("a bot that may not see the teams got %v, %v", can, err)
				}
			}
		})
	}
}

// must returns the value of a call, or ends the test.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		testenv.Must(t, err)
		return value
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (c contract) repos(t *testing.T) {
	same(t, "the repos", must(c.server.Repos(t.Context(), forgetest.Org))(t), []forge.RepoInfo{{Path: c.repo}})
	if _, err := c.server.Issue(t.Context(), forge.Ref{Repo: c.repo, Number: 999}); !forge.IsNotFound(err) {
		t.Errorf("a missing issue gave %v", err)
	}
	if settings := c.world.Settings(); settings.Token != "" {
		settings.Token = "wrong-token"
		_, err := forge.NewServers(configs.Forges{settings})[0].Self(t.Context())
		if class, remedy := failure.Describe(err); class != failure.Refused || !strings.Contains(remedy, "token") {
			t.Errorf("a wrong token gave %v", err)
		}
	}
}

func (c contract) labelling(t *testing.T, ref forge.Ref) *forge.Labelling {
	t.Helper()
	return must(c.server.Labelling(t.Context(), must(c.server.Issue(t.Context(), ref))(t), "mars"))(t)
}

func (c contract) labels(t *testing.T) {
	plain := c.world.OpenIssue(t, outsider, c.repo, "No label", "")
	var want []int
	for i := range 12 {
		ref := c.world.OpenIssue(t, outsider, c.repo, fmt.Sprint("Issue ", i), "text")
		c.world.Label(t, writer, ref)
		want = append(want, ref.Number)
	}
	c.world.Close(t, forge.Ref{Repo: c.repo, Number: want[0]})
	var got []int
	for _, issue := range must(c.server.Labelled(t.Context(), c.repo, "mars"))(t) {
		got = append(got, issue.Number)
	}
	same(t, "the labelled issues", slices.Sorted(slices.Values(got)), want[1:])
	same(t, "the issues with an unknown label", len(must(c.server.Labelled(t.Context(), c.repo, "venus"))(t)), 0)
	same(t, "the labelling of an issue with no label", c.labelling(t, plain), nil)

	for range 11 { // so that the label is not on the first page of the history
		c.world.Label(t, triager, plain)
	}
	first := c.labelling(t, plain)
	c.world.Edit(t, outsider, plain, "before the label")
	c.world.Label(t, writer, plain)
	second := c.labelling(t, plain)
	c.world.Edit(t, outsider, plain, "after the label")
	third := c.labelling(t, plain)
	if first.By.Login != triager || second.By.Login != writer || first.ID == second.ID || second.ID != third.ID ||
		len(second.Editors) != 0 || len(third.Editors) != 1 || third.Editors[0].Login != outsider {
		t.Fatalf("the labellings are %+v, %+v and %+v", first, second, third)
	}
	for user, want := range map[forge.User]bool{first.By: false, second.By: true, third.Editors[0]: false,
		{ID: 999, Login: "nobody"}: false} {
		same(t, "whether "+user.Login+" can write", must(c.server.CanWrite(t.Context(), c.repo, user))(t), want)
	}
}

func (c contract) comments(t *testing.T) {
	ref := c.world.OpenIssue(t, outsider, c.repo, "A question", "")
	var want []string
	for i := range 12 {
		want = append(want, forge.Mark(fmt.Sprint("Comment ", i), "question")) // another's marker counts for nothing
		c.world.Comment(t, outsider, ref, want[i])
	}
	for range 2 {
		testenv.Must(t, c.server.CommentOnce(t.Context(), ref, "question", forge.Quote("Which one?\n/close", 100)))
	}
	thread := must(c.server.Thread(t.Context(), ref))(t)
	var got []string
	for _, comment := range thread.Others {
		got = append(got, comment.Body)
	}
	same(t, "the others' comments", got, want)
	same(t, "mars's posts", thread.Posted, map[string]bool{"question": true})
	same(t, "the number of comments", len(must(c.server.Comments(t.Context(), ref))(t)), 13)
	same(t, "the issue's state", must(c.server.Issue(t.Context(), ref))(t).State, forge.Open)
}

func (c contract) pulls(t *testing.T) {
	ctx := t.Context()
	head := forgetest.Push(t, c.world, c.repo, "mars/one", map[string]string{"one.txt": "1\n"})
	same(t, "the pull requests before there is one", len(must(c.server.Pulls(ctx, c.repo, "mars/one"))(t)), 0)
	proposal := forge.Proposal{Branch: "mars/one", Base: "main", Title: "Add one", Body: "first", Draft: true}
	opened := must(c.server.OpenPull(ctx, c.repo, proposal))(t)
	if !opened.Pull || !opened.Draft || opened.Head != head || opened.Base != "main" || !strings.HasPrefix(opened.URL, c.server.URL) {
		t.Fatalf("opened %+v", opened)
	}
	if _, err := c.server.OpenPull(ctx, c.repo, proposal); err == nil {
		t.Error("a second pull request was opened from the same branch")
	}
	for _, draft := range []bool{false, true, false} {
		proposal.Body, proposal.Draft = fmt.Sprint("draft: ", draft), draft
		testenv.Must(t, c.server.EditPull(ctx, must(c.server.Issue(ctx, opened.Ref))(t), proposal))
		if got := must(c.server.Issue(ctx, opened.Ref))(t); got.Draft != draft || got.Body != proposal.Body || got.State != forge.Open {
			t.Errorf("after an edit: %+v", got)
		}
	}
	words := map[string]bool{}
	for _, result := range []forge.Result{forge.Untested, forge.Untested, forge.Failed, forge.Passed} {
		testenv.Must(t, c.server.SetStatus(ctx, c.repo, head, forge.Status{Result: result, Description: strings.Repeat("é", 200)}))
		word := c.world.Status(t, c.repo, head)
		words[word] = true
		same(t, "whether the status "+word+" is a success", word == "success", result == forge.Passed)
	}
	same(t, "the number of different statuses", len(words), 3)

	c.world.Merge(t, opened.Ref)
	found := must(c.server.Pulls(ctx, c.repo, "mars/one"))(t)
	if len(found) != 1 || found[0].Ref != opened.Ref || found[0].State != forge.Merged {
		t.Errorf("after the merge: %+v", found)
	}
	same(t, "the pull requests of another branch", len(must(c.server.Pulls(ctx, c.repo, "mars/other"))(t)), 0)
}

func (c contract) reviews(t *testing.T) {
	ctx := t.Context()
	head := forgetest.Push(t, c.world, c.repo, "topic", map[string]string{"a.txt": "one\ntwo\nthree\n"})
	ref := c.world.OpenPull(t, outsider, c.repo, "topic", "Add three")
	c.world.Label(t, writer, ref)
	if !slices.ContainsFunc(must(c.server.Labelled(ctx, c.repo, "mars"))(t), func(i forge.Issue) bool { return i.Ref == ref }) {
		t.Error("the labelled pull request is not listed")
	}
	same(t, "who labelled it", c.labelling(t, ref).By.Login, writer)
	same(t, "the fetched head", must(c.remote(t, forgetest.Clone(t, c.world, c.repo)).FetchPull(ctx, ref.Number))(t), head)

	c.world.Review(t, writer, ref, forgetest.RequestChanges, "Not yet", forge.LineComment{Path: "a.txt", Line: 3, Body: "Spell it 3"})
	c.world.Review(t, writer, ref, forgetest.Approve, "Fine now")
	c.world.Review(t, triager, ref, forgetest.Unsent, "Unsent", forge.LineComment{Path: "a.txt", Line: 3, Body: "Unsent too"})
	// What a review that was cut short leaves behind on Gitea.
	if _, isGitea := c.world.(*forgetest.Gitea); isGitea {
		c.world.Review(t, forgetest.Bot, ref, forgetest.Unsent, "Cut short", forge.LineComment{Path: "a.txt", Line: 3, Body: "Why three?"})
	}
	lines := []forge.LineComment{{Path: "a.txt", Line: 3, Body: "Why three?"}}
	testenv.Must(t, c.server.Review(ctx, ref, forge.Review{Head: head, Body: "One doubt", Lines: lines}))
	testenv.Must(t, c.server.Review(ctx, ref, forge.Review{Head: head, Body: "No doubt"}))

	self := must(c.server.Self(ctx))(t)
	var got []string
	for _, comment := range must(c.server.Comments(ctx, ref))(t) {
		if !comment.Approval {
			got = append(got, fmt.Sprintf("%s %s:%d %s", strings.Replace(comment.Author.Login, self, "mars", 1), comment.Path,
				comment.Line, comment.Body))
		}
	}
	same(t, "the comments", slices.Sorted(slices.Values(got)),
		[]string{"mars :0 No doubt", "mars :0 One doubt", "mars a.txt:3 Why three?", "wanda :0 Not yet", "wanda a.txt:3 Spell it 3"})
	c.world.Close(t, ref)
	same(t, "the state", must(c.server.Issue(ctx, ref))(t).State, forge.Closed)
}

func (c contract) remote(t *testing.T, root string) *forge.Remote {
	return must(forge.Repo{Server: c.server, Path: c.repo}.Remote(t.Context(), root, t.TempDir()))(t)
}

func (c contract) pushes(t *testing.T) {
	ctx, root := t.Context(), forgetest.Clone(t, c.world, c.repo)
	mine := testenv.Commit(t, root, "Mine", map[string]string{"b.txt": "b\n"})
	// If git read the repo's own settings, this would take the push, and the token, elsewhere.
	testenv.Git(t, root, "config", "url."+t.TempDir()+"/.insteadOf", c.server.URL)
	before, remote := testenv.Snapshot(t, root), c.remote(t, root)
	for range 2 {
		testenv.Must(t, remote.Push(ctx, "mars/two", mine, ""))
	}
	if !maps.Equal(before, testenv.Snapshot(t, root)) {
		t.Error("a push changed the local repo")
	}

	theirs := forgetest.Push(t, c.world, c.repo, "mars/two", map[string]string{"c.txt": "c\n"})
	next := testenv.Commit(t, root, "Next", map[string]string{"b.txt": "bb\n"})
	for _, expected := range []string{mine, ""} {
		if err := remote.Push(ctx, "mars/two", next, expected); !errors.Is(err, forge.ErrBranchMoved) {
			t.Errorf("a push over a person's commit gave %v", err)
		}
	}
	branches := must(remote.Branches(ctx))(t)
	same(t, "the branches", []string{branches.Default, branches.Heads["mars/two"]}, []string{"main", theirs})
	same(t, "the fetched commit", must(remote.FetchBranch(ctx, "mars/two"))(t), theirs)
	same(t, "its file", testenv.Git(t, root, "show", theirs+":c.txt"), "c")

	c.world.Protect(t, c.repo)
	if err := remote.Push(ctx, "mars/three", next, ""); !errors.Is(err, forge.ErrPushRefused) {
		t.Errorf("a push to a protected branch gave %v", err)
	}
}

// inertText asks Gitea itself what it makes of a text, as it is and made inert.
func (c contract) inertText(t *testing.T, gitea *forgetest.Gitea) {
	target := c.world.OpenIssue(t, writer, c.repo, "Another issue", "")
	url := fmt.Sprintf("%s/%s/issues/%d", gitea.URL, c.repo, target.Number)
	links := func(text string) bool {
		html := gitea.Render(t, c.repo, text)
		return strings.Contains(html, "<a ") || strings.Contains(html, "<img")
	}
	for _, text := range []string{
		"@" + writer, "&#64;" + writer, `\@` + writer, fmt.Sprint("fixes #", target.Number), fmt.Sprint("fixes &num;", target.Number),
		fmt.Sprint("closes ", c.repo, "#", target.Number), fmt.Sprint("see !", target.Number), "closes " + url, "closes <" + url + ">",
		"closes [it](" + url + ")", "[it]\n\n[it]: /" + c.repo, "![](/a.png)", `<img src="/a.png">`,
	} {
		if !links(text) {
			t.Errorf("%q does nothing as it is, so it tests nothing", text)
		}
		if quoted := forge.Quote(text, 1000); links(quoted) {
			t.Errorf("%q is rendered as %s", quoted, gitea.Render(t, c.repo, quoted))
		}
	}
}
