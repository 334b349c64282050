package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"mars/coordinator/forge/forgetest"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
)

var campaignRepos = flag.Int("campaign-repos", 0, "run TestLargeCampaign with this many repos")

// addsDigits changes nothing where "digits" is set already, and breaks the tests of a repo that counts on there being none.
const addsDigits = `grep -q digits calc.js || echo 'exports.digits = 2' >>calc.js`

// campaignWorld is a set of repos, each with the state that it should be in after publishing.
type campaignWorld struct {
	forgeSite
	want map[string]protocol.CampaignState
}

// newCampaignWorld makes repos of which one refuses the push, one in ten needs no change, and one in ten fails its tests.
func newCampaignWorld(t *testing.T, gitea *forgetest.Gitea, count int) campaignWorld {
	w := campaignWorld{newForgeSite(t, gitea, "", fastPoll, sandboxed, obedient), map[string]protocol.CampaignState{}}
	first := map[protocol.CampaignState]string{}
	for i := range count {
		name, files, state := fmt.Sprintf("app%03d", i), maps.Clone(calculator), protocol.CampaignRepoOpen
		switch {
		case i == 0:
			state = protocol.CampaignRepoRefused
		case i%10 == 1:
			files["calc.js"] += "exports.digits = 3\n"
			state = protocol.CampaignRepoUnchanged
		case i%10 == 2:
			files["calc.test.js"] += "test('exports', () => assert.equal(Object.keys(require('./calc.js')).length, 2))\n"
			state = protocol.CampaignRepoFailed
		}
		if first[state] == "" {
			first[state] = gitea.NewRepo(t, name, files)
		} else {
			gitea.CopyRepo(t, first[state], name)
		}
		w.want[name] = state
	}
	gitea.Protect(t, first[protocol.CampaignRepoRefused])
	return w
}

// campaign runs a campaign command, checks its exit code, and returns the repos by name.
func (s forgeSite) campaign(exit int, args ...string) map[string]protocol.CampaignRepo {
	s.t.Helper()
	cmd := s.command(append(append([]string{"campaign"}, args...), "--json")...)
	out, _ := cmd.Output()
	var campaign protocol.Campaign
	if json.Unmarshal(out, &campaign) != nil || cmd.ProcessState.ExitCode() != exit || len(campaign.Repos) == 0 {
		s.t.Fatalf("mars campaign %v exited %d, want %d: %s", args, cmd.ProcessState.ExitCode(), exit, out)
	}
	repos := map[string]protocol.CampaignRepo{}
	for _, r := range campaign.Repos {
		repos[r.Repo] = r
	}
	return repos
}

func (w campaignWorld) checkPublished(repos map[string]protocol.CampaignRepo) {
	w.t.Helper()
	outcomes := map[protocol.CampaignState]protocol.Outcome{
		protocol.CampaignRepoOpen: protocol.OutcomeVerified, protocol.CampaignRepoRefused: protocol.OutcomeVerified,
		protocol.CampaignRepoUnchanged: protocol.OutcomeNoWork, protocol.CampaignRepoFailed: protocol.OutcomeTestsFailed,
	}
	for name, want := range w.want {
		pulls, err := w.client.Pulls(w.t.Context(), forgetest.Org+"/"+name, "mars/digits")
		testenv.Must(w.t, err)
		var urls []string
		for _, pull := range pulls {
			urls = append(urls, pull.URL)
		}
		r := repos[name]
		if r.State != want || r.Outcome != outcomes[want] || strings.Join(urls, " ") != r.PullRequest ||
			(r.PullRequest != "") != (want == protocol.CampaignRepoOpen) || (r.Error != "") != (want == protocol.CampaignRepoRefused) {
			w.t.Errorf("%s should be %s, and is %+v with the pull requests %v", name, want, r, urls)
		}
	}
}

func testCampaign(t *testing.T, gitea *forgetest.Gitea) {
	w := newCampaignWorld(t, gitea, 5)
	w.serve()
	all := ask[[]protocol.RepoInfo](w.site, "register", "--org", gitea.URL+"/"+forgetest.Org)
	register := []string{"register", "--group", "apps"}
	for _, r := range all {
		if strings.HasPrefix(r.Name, "app") {
			register = append(register, "--remote", r.Remote)
		}
	}
	ask[[]protocol.RepoInfo](w.site, register...)

	first := w.campaign(1, "run", "digits", "--group", "apps", "--script", addsDigits, "--message", "Add digits", "--wait")
	if len(first) != 5 || first["app003"].Branch != "mars/digits" ||
		w.onForge("acme/app003", "branch", "--remotes", "--list", "*/mars/*") != "" {
		t.Fatalf("after running: %+v", first)
	}
	if diffs := ask[[]protocol.CampaignDiff](w.site, "campaign", "diff", "digits"); len(diffs) != 3 ||
		!strings.Contains(diffs[0].Patch, "+exports.digits") {
		t.Errorf("the preview is %+v", diffs)
	}
	w.checkPublished(w.campaign(1, "publish", "digits"))

	// One is merged, one moves on under its open pull request, and the one that failed is mended.
	gitea.Merge(t, w.onlyPull("acme/app003", "mars/digits").Ref)
	moved := forgetest.Push(t, gitea, "acme/app004", "main", map[string]string{"NOTES": "Later\n"})
	forgetest.Push(t, gitea, "acme/app002", "main", calculator)
	if state := w.campaign(0, "show", "digits")["app003"].State; state != protocol.CampaignRepoMerged {
		t.Errorf("the merged repo is %s", state)
	}
	for name, r := range w.campaign(0, "retry", "digits", "--wait") {
		if again := name == "app002" || name == "app004"; (r.Job != first[name].Job) != again || again && r.Branch != "mars/digits" {
			t.Errorf("%s was %+v, and is %+v", name, first[name], r)
		}
	}
	last := w.campaign(1, "publish", "digits")
	if pull := w.onlyPull("acme/app004", "mars/digits"); w.onForge("acme/app004", "rev-parse", "origin/mars/digits~") != moved ||
		last["app004"].PullRequest != pull.URL || last["app002"].State != protocol.CampaignRepoOpen {
		t.Errorf("after publishing again: %+v", last)
	}
	w.checkNoToken()
}

func TestACampaignByAnAgentAndItsLimits(t *testing.T) {
	t.Parallel()
	world, hung := forgetest.StartGitHub(t), make(chan struct{}, 10)
	s := newForgeSite(t, world, "", fastPoll, sandboxed, func(req modeltest.Request) modeltest.Answer {
		if strings.Contains(req.Prompt(), "HANG") {
			return modeltest.Hang(func() { hung <- struct{}{} })
		}
		return obedient(req)
	})
	repo := world.NewRepo(t, "calc", calculator)
	ask[protocol.RepoInfo](s.site, "register", "--remote", world.Settings().URL+"/"+repo)
	ask[protocol.RepoInfo](s.site, "register", "--repo", forgetest.Clone(t, world, world.NewRepo(t, "local", calculator)))
	s.refuses("observer", "campaign", "run", "mend", "--all", "--script", "true", "--execution-profile", "observer", "--wait")

	// With no server, each command runs the campaign itself.
	for _, r := range s.campaign(1, "run", "mend", "--all", "--script", "touch half; echo no such file >&2; exit 4", "--wait") {
		if r.Outcome != protocol.OutcomeFailed || r.Branch != "" || !strings.Contains(r.Reason, "exited 4: no such file") {
			t.Errorf("after a script that fails: %+v", r)
		}
	}
	s.campaign(0, "run", "mend", "--task", mendDouble, "--max-cost", "3", "--wait")
	published := s.campaign(1, "publish", "mend")
	for name, r := range published {
		if name == "calc" && r.State != protocol.CampaignRepoOpen || name != "calc" && !strings.Contains(r.Error, "none of the forges") {
			t.Errorf("after publishing: %+v", r)
		}
	}

	theirs := forgetest.Push(t, world, repo, "mars/mend", map[string]string{"NOTES": "By a person\n"})
	s.serve()
	s.campaign(0, "run", "mend", "--task", "HANG")
	testenv.Receive(t, hung, "a job")
	s.refuses("still running", "campaign", "publish", "mend")
	s.refuses("another change", "campaign", "run", "mend", "--script", "true")
	s.campaign(0, "cancel", "mend")
	s.untilIdle()
	s.campaign(0, "run", "mend", "--script", addsDigits, "--wait")
	if r := s.campaign(1, "publish", "mend")["calc"]; r.State != protocol.CampaignRepoRefused ||
		s.onForge(repo, "rev-parse", "origin/mars/mend") != theirs {
		t.Errorf("after publishing over a person's commit: %+v", r)
	}
	if all := ask[[]protocol.Campaign](s.site, "campaign", "list"); len(all) != 1 || all[0].CostUSD == nil {
		t.Errorf("the campaigns are %+v", all)
	}
}

// plainLoop does the campaign's work as a person's script would, one repo after another. It opens no pull request.
const plainLoop = `
for name in "$@"; do
  git clone --quiet "$BASE/$name.git" && cd "$name" || exit
  ` + addsDigits + `
  if git diff --quiet; then echo unchanged
  elif ! node --test >/dev/null 2>&1; then echo failed
  elif git commit --quiet --all --message 'Add digits' && git push --quiet origin HEAD:refs/heads/mars/loop 2>/dev/null; then echo open
  else echo refused; fi
  cd ..
done`

// TestLargeCampaign is `task test:campaign`. It checks every repo, and logs the time beside that of a shell loop.
func TestLargeCampaign(t *testing.T) {
	if *campaignRepos == 0 {
		t.Skip("set -campaign-repos")
	}
	gitea := forgetest.StartGitea(t)
	w := newCampaignWorld(t, gitea, *campaignRepos)
	measure := func(what string, work func()) {
		started, own, forge := time.Now(), childrenCPU(t), processCPU(t, gitea.PID)
		work()
		t.Logf("%-16s wall %5.1f s   CPU %5.1f s   Gitea's CPU %5.1f s",
			what, time.Since(started).Seconds(), (childrenCPU(t) - own).Seconds(), (processCPU(t, gitea.PID) - forge).Seconds())
	}
	// No server runs, so all of mars's work is in processes that have ended when it is counted.
	var published map[string]protocol.CampaignRepo
	measure("register --org", func() { ask[[]protocol.RepoInfo](w.site, "register", "--org", gitea.URL+"/"+forgetest.Org) })
	measure("campaign run", func() {
		w.campaign(1, "run", "digits", "--all", "--script", addsDigits, "--message", "Add digits", "--wait")
	})
	measure("campaign publish", func() { published = w.campaign(1, "publish", "digits") })
	w.checkPublished(published)

	names := slices.Sorted(maps.Keys(w.want))
	loop := exec.Command("sh", append([]string{"-c", plainLoop, "sh"}, names...)...)
	loop.Dir, loop.Env = t.TempDir(), append(os.Environ(), "BASE="+strings.TrimSuffix(gitea.GitURL(forgetest.Org), ".git"),
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	measure("shell loop", func() {
		out, err := loop.Output()
		testenv.Must(t, err)
		for i, state := range strings.Fields(string(out)) {
			if state != string(w.want[names[i]]) {
				t.Errorf("the loop found %s %s", names[i], state)
			}
		}
	})
}

// childrenCPU is the CPU time of the processes that this one has waited for, with their own children.
func childrenCPU(t *testing.T) time.Duration {
	var usage syscall.Rusage
	testenv.Must(t, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// processCPU is the CPU time of a running process, with the children that it has waited for. It needs Linux.
func processCPU(t *testing.T, pid int) (total time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	testenv.Must(t, err)
	for _, field := range strings.Fields(string(stat))[13:17] {
		ticks, err := strconv.Atoi(field)
		testenv.Must(t, err)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}
