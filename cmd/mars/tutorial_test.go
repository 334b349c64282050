package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"mars/coordinator/forge"
	"mars/coordinator/forge/forgetest"
	"mars/internal/modeltest"
	"mars/internal/testenv"
)

// tutorialStep is some lines of shell from the tutorial. Only those of a console block have their output shown.
type tutorialStep struct {
	command, output string
	shown           bool
}

var fencedBlock = regexp.MustCompile("(?ms)(does not run this block. -->\n)?^```(\\w+)\n(.*?)^```$")

// readTutorial returns the page's commands in order, and the description that it gives for the pull request.
func readTutorial(t *testing.T) (steps []tutorialStep, description string) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	testenv.Must(t, err)
	for _, block := range fencedBlock.FindAllStringSubmatch(string(page), -1) {
		switch skipped, language, text := block[1] != "", block[2], block[3]; {
		case skipped:
		case language == "sh":
			steps = append(steps, tutorialStep{command: text})
		case language == "console":
			for line := range strings.Lines(text) {
				if command, ok := strings.CutPrefix(line, "$ "); ok {
					steps = append(steps, tutorialStep{command: command, shown: true})
				} else {
					steps[len(steps)-1].output += line
				}
			}
		case language == "markdown":
			description = text
		default:
			t.Fatalf("the tutorial has a %s block, which this test would not check", language)
		}
	}
	return steps, description
}

// varying matches what differs between runs: ids, times, the forge's port and the project's folder.
var varying = regexp.MustCompile(`\b[a-z0-9]{16}\b|\d{4}-\d\d-\d\d [\d:]{8}|127\.0\.0\.1:\d+|\B/\S+/shop\b`)

// checkShown compares text with the page's, in which … stands for anything. The widths of columns do not count.
func checkShown(t *testing.T, what, got, shown string) {
	t.Helper()
	steady := func(text string) string {
		return strings.Join(strings.Fields(varying.ReplaceAllString(text, "*")), " ")
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(steady(shown)), "…", ".*")
	if !regexp.MustCompile("^" + pattern + "$").MatchString(steady(got)) {
		t.Errorf("%s gave\n%s\nbut the tutorial shows\n%s", strings.TrimSpace(what), got, shown)
	}
}

// tutorialModel has each role's replies, turn by turn.
var tutorialModel = map[string][]modeltest.Answer{
	"planner": {
		modeltest.Call("ticket_create", `{"title": "Refuse large discounts", "body": "Throw in applyDiscount."}`),
		say("completed", "One ticket covers it."),
	},
	"engineer": {
		modeltest.Call("code_snippet", `{"symbol": "applyDiscount"}`),
		modeltest.Call("file_edit", `{"path": "price.js", "old": "  return",
			"new": "  if (percent > 100) throw new RangeError('discount over 100 percent')\n  return"}`),
		modeltest.Call("file_edit", `{"path": "price.test.js", "old": "450))\n",
			"new": "450))\ntest('refuses over 100 percent', () => assert.throws(() => applyDiscount(500, 101), RangeError))\n"}`),
		say("completed", "applyDiscount now throws over 100 percent."),
	},
	"qa": {modeltest.Call("run_tests", `{}`), say("approved", "The new test passes.")},
}

// TestTutorial types docs/tutorial.md into one shell, against a real Gitea and a scripted model.
func TestTutorial(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "node")
	testenv.Need(t, "bwrap")
	steps, description := readTutorial(t)
	gitea := forgetest.StartGitea(t)
	gitea.Call(t, "", "POST /orgs/"+forgetest.Org+"/repos", nil, `{"name": "shop", "private": true, "default_branch": "main"}`)
	model := modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer { return req.Pick(tutorialModel[req.Role()]) })

	// The reader's git has a name and a login. A function gives them to the page's commands, and not to the git that mars runs.
	script := `git() { command git -c user.name=Reader -c user.email=reader@example.com ` +
		`-c http.extraHeader="Authorization: token $FORGE_TOKEN" "$@"; }` + "\n"
	for _, step := range steps {
		script += step.command + "printf '\\0'\n"
	}
	home := testenv.Dir(t)
	shell := exec.CommandContext(t.Context(), "bash", "-e", "-c", script)
	shell.Dir = home
	shell.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "MARS_MODEL_ENDPOINT=" + model.URL,
		"FORGE_KIND=gitea", "FORGE_URL=" + gitea.URL, "OWNER=" + forgetest.Org, "FORGE_TOKEN=" + gitea.Settings().Token,
	}
	out, err := shell.CombinedOutput()
	outputs := strings.Split(string(out), "\x00")
	finished := len(outputs) - 1
	for i, step := range steps[:finished] {
		if step.shown {
			checkShown(t, step.command, outputs[i], step.output)
		}
	}
	if err != nil {
		t.Fatalf("%s%s%v", steps[finished].command, outputs[finished], err)
	}

	repo := forgetest.Org + "/shop"
	pull, err := forgetest.Server(gitea).Issue(t.Context(), forge.Ref{Repo: repo, Number: 1, Pull: true})
	testenv.Must(t, err)
	checkShown(t, "the pull request", pull.Body, description)
	if status := gitea.Status(t, repo, pull.Head); pull.Draft || status != "success" {
		t.Errorf("the pull request has the status %q, and is %+v", status, pull)
	}
	if changed := testenv.Git(t, home+"/shop", "status", "--porcelain"); changed != "" {
		t.Errorf("the reader's checkout has changed:\n%s", changed)
	}
}
