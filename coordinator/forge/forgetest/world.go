// Package forgetest gives tests a forge with people on it: a real Gitea, or a stand-in for GitHub or GitLab.
//
// The stand-ins are written from those services' published API descriptions. They keep their state in memory, answer
// only the requests that mars makes, and serve real git repos.
package forgetest

import (
	"testing"

	"mars/configs"
	"mars/coordinator/forge"
	"mars/internal/testenv"
)

// Org owns every repo.
const Org = "acme"

// The accounts.
const (
	Bot      = "mars-bot" // whose token mars has
	Writer   = "wanda"
	Triager  = "trish" // may set labels, but not push
	Outsider = "otto"
)

// Verdict is the kind of a person's review.
type Verdict int

// The verdicts.
const (
	RequestChanges Verdict = iota
	Approve
	Unsent
)

// World is a forge as people use it. Each method ends the test if it fails.
type World interface {
	// Settings are those with which mars reaches the forge.
	Settings() configs.Forge
	// NewRepo makes a repo with files on the branch main and the label "mars", and returns its path.
	NewRepo(t testing.TB, name string, files map[string]string) string
	// GitURL is where a writer clones a repo and pushes to it.
	GitURL(repo string) string
	// Protect makes the forge refuse pushes to the branches mars/*.
	Protect(t testing.TB, repo string)

	OpenIssue(t testing.TB, as, repo, title, body string) forge.Ref
	OpenPull(t testing.TB, as, repo, branch, title string) forge.Ref
	Edit(t testing.TB, as string, ref forge.Ref, body string)
	// Label sets the label "mars", after taking it off if it is there.
	Label(t testing.TB, as string, ref forge.Ref)
	Comment(t testing.TB, as string, ref forge.Ref, body string)
	Review(t testing.TB, as string, ref forge.Ref, verdict Verdict, body string, lines ...forge.LineComment)
	Close(t testing.TB, ref forge.Ref)
	Merge(t testing.TB, ref forge.Ref)
	// Status is the state of mars's status on a commit, in the forge's own word, or "".
	Status(t testing.TB, repo, commit string) string
}

// Server is mars's client of a world.
func Server(w World) *forge.Server { return forge.NewServers(configs.Forges{w.Settings()})[0] }

// Clone returns a writer's checkout of a repo.
func Clone(t testing.TB, w World, repo string) string {
	t.Helper()
	dir := testenv.Dir(t)
	testenv.Git(t, dir, "clone", "--quiet", w.GitURL(repo), ".")
	return dir
}

// Push commits files as a writer to a branch, which starts from main if it is new, and returns the commit.
func Push(t testing.TB, w World, repo, branch string, files map[string]string) string {
	t.Helper()
	dir := Clone(t, w, repo)
	if testenv.Git(t, dir, "branch", "--remotes", "--list", "origin/"+branch) != "" {
		testenv.Git(t, dir, "checkout", "--quiet", branch)
	}
	commit := testenv.Commit(t, dir, "A person's change", files)
	testenv.Git(t, dir, "push", "--quiet", "origin", "HEAD:refs/heads/"+branch)
	return commit
}
