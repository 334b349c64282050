package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"mars/internal/acptest"
	"mars/internal/git"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
)

const (
	testAgentArgument = "be-a-test-agent"
	agentKey          = "sk-never-in-a-sandbox-0123456789"
	fixAdd            = "sed -i 's/a - b/a + b/' add.js"
)

func init() {
	if len(os.Args) == 2 && os.Args[1] == testAgentArgument {
		acptest.Main()
		os.Exit(0)
	}
}

// agentRig is a repo with a faulty function and its test, and a mars that has one agent.
type agentRig struct {
	*testing.T
	root, home string
	server     *modeltest.Server
	env        []string
}

func newAgentRig(t *testing.T, command []string, server *modeltest.Server) *agentRig {
	testenv.Need(t, "bwrap")
	testenv.Need(t, "node")
	r := &agentRig{T: t, home: testenv.Dir(t), server: server, root: testenv.Repo(t, map[string]string{
		"package.json": `{"scripts":{"test":"node --test"}}`,
		"add.js":       "function add(a, b) { return a - b }\nmodule.exports = { add }\n",
		"add.test.js": "const { test } = require('node:test'), assert = require('node:assert'), { add } = require('./add.js')\n" +
			"test('adds', () => assert.equal(add(2, 1), 3))\ntest('keeps', () => assert.equal(add(2, 0), 2))\n",
	})}
	argv, _ := json.Marshal(command)
	testenv.Must(t, os.WriteFile(filepath.Join(r.home, "config.yaml"), fmt.Appendf(nil,
		"model: {endpoint: %q, name: scripted, api_key: %s, price: {input: 1, output: 1}}\nagents: {other: {command: %s}}\n",
		server.URL, agentKey, argv), 0o600))
	r.env = append(os.Environ(), "MARS_HOME="+r.home, "MARS_MODEL_API_KEY="+agentKey, "ANTHROPIC_API_KEY="+agentKey)
	return r
}

// scriptedRig has the test agent, whose model gives the answers in order.
func scriptedRig(t *testing.T, answers ...modeltest.Answer) *agentRig {
	t.Parallel()
	return newAgentRig(t, []string{"mars", testAgentArgument}, modeltest.Script(t, answers...))
}

func (r *agentRig) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), "mars", args...)
	cmd.Dir, cmd.Env = r.root, r.env
	return cmd
}

func (r *agentRig) mars(args ...string) (stdout, stderr string) {
	var said bytes.Buffer
	cmd := r.command(args...)
	cmd.Stderr = &said
	out, _ := cmd.Output() // the callers judge the job, and not the exit code
	return string(out), said.String()
}

// expect runs a command that prints a job, checks how the job ended, and returns it with its trace.
func (r *agentRig) expect(outcome protocol.Outcome, reason protocol.EndReason, args ...string) (protocol.JobInfo, string) {
	r.Helper()
	stdout, stderr := r.mars(append(args, "--json")...)
	stdout = strings.Trim(stdout, "[]\n") // the commands that submit print a list of one
	var job protocol.JobInfo
	var result protocol.RoleResult
	_, _ = json.Unmarshal([]byte(stdout), &job), json.Unmarshal(job.Result, &result)
	trace, _ := r.mars("jobs", "logs", job.ID, "--json")
	if job.Outcome != outcome || result.EndReason != reason {
		r.Fatalf("want %s and %s, got %s\n%s\n%s", outcome, reason, stdout, stderr, trace[max(len(trace)-6000, 0):])
	}
	return job, trace
}

var runEngineer = []string{"run", "engineer", "--agent", "other", "--task", "Mend add", "--execution-profile", "isolated"}

func bash(command string) modeltest.Answer {
	return modeltest.Call("Bash", fmt.Sprintf(`{"command":%q}`, command))
}

func agentEnds(status string) modeltest.Answer {
	return modeltest.Call(acptest.ToolPrefix+"job_disposition_record", fmt.Sprintf(`{"status":%q,"reason":"as scripted"}`, status))
}

func TestAnAgentIsVerifiedAndGetsItsFailuresBack(t *testing.T) {
	r := scriptedRig(t, modeltest.Call(acptest.ToolPrefix+"code_search", `{"query":"add"}`),
		bash("sed -i 's/a - b/a * b/' add.js"), agentEnds("completed"),
		bash("sed -i 's/a \\* b/a + b/' add.js"), modeltest.Say("It adds now."))
	job, trace := r.expect(protocol.OutcomeVerified, protocol.EndDisposition, runEngineer...)
	requests := r.server.Requests()
	if !strings.Contains(requests[0].Last(), "Mend add") || !strings.Contains(requests[1].Last(), "add.js") {
		t.Errorf("the agent was told %q, and its search found %q", requests[0].Last(), requests[1].Last())
	}
	if again := requests[3].Last(); !strings.Contains(again, "keeps") || !strings.Contains(again, "a * b") {
		t.Errorf("the second run lacks the failure or the transcript: %s", again)
	}
	if offered := strings.Join(requests[0].Offered(), " "); strings.Contains(offered, "file_") || strings.Contains(offered, "shell_exec") {
		t.Errorf("an agent that may write was offered %s", offered)
	}
	c := job.Counters
	if c[protocol.ModelCalls] != 6 || c[protocol.ToolCalls] != 5 || c[protocol.GraphToolSuccess] != 1 || job.CostUSD == nil ||
		*job.CostUSD == 0 {
		t.Errorf("cost %v, counters %v", job.CostUSD, c)
	}
	if !strings.Contains(trace, "It adds now.") || strings.Count(trace, `"title": "code_search`) != 1 || !strings.Contains(trace, "a + b") {
		t.Errorf("the trace is %s", trace)
	}
}

// Only a pause removes the file before the agent ends. Without one, mars's own git commands would read it as their settings.
func TestAnAgentIsPausedWhileMarsReadsItsTree(t *testing.T) {
	r := scriptedRig(t, bash("echo '[user]' > local.gitconfig"), modeltest.Call(acptest.ToolPrefix+"code_search", `{"query":"add"}`),
		bash("test -e local.gitconfig || echo removed"), agentEnds("blocked"))
	testenv.Git(t, r.root, "config", "include.path", "../local.gitconfig")
	_, trace := r.expect(protocol.OutcomeNeedsInput, protocol.EndDisposition, runEngineer...)
	if requests := r.server.Requests(); !strings.Contains(requests[2].Last(), "add.js") || !strings.Contains(requests[3].Last(), "removed") {
		t.Errorf("the trace is %s", trace)
	}
}

func TestAnAgentsJobCanBeContinued(t *testing.T) {
	r := scriptedRig(t, agentEnds("blocked"), bash(fixAdd+" && git -c user.name=a -c user.email=a@b commit -qam 'Mend add'"),
		agentEnds("completed"))
	r.serve()
	first, _ := r.expect(protocol.OutcomeNeedsInput, protocol.EndDisposition, "jobs", "submit", "role", "--role", "engineer", "--agent",
		"other",
		"--task", "Mend add", "--execution-profile", "isolated", "--wait")
	next, _ := r.expect(protocol.OutcomeVerified, protocol.EndDisposition, "jobs", "continue", first.ID, "--message", "It should add.",
		"--wait")
	if told := r.server.Requests()[1].Last(); !strings.Contains(told, "blocked") || !strings.HasSuffix(told, "It should add.") {
		t.Errorf("the agent was told %s", told)
	}
	if subject, err := git.Text(t.Context(), r.root, "log", "-1", "--format=%s", next.Branch); subject != "Mend add" {
		t.Errorf("the branch ends in %q, %v", subject, err)
	}
}

func TestAnAgentCannotReadTheKeyOrPassTheRelay(t *testing.T) {
	t.Parallel()
	var r *agentRig
	r = newAgentRig(t, []string{"mars", testAgentArgument}, modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer {
		// The outputs are encoded, so that a leak could not hide behind the redaction of the trace.
		return req.Pick([]modeltest.Answer{
			bash("{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline " + r.home + "/config.yaml $CODEX_HOME/*; } 2>&1 | tr a-z A-Z"),
			bash(`node -e "fetch('` + r.server.URL + `/models').then(() => console.log('REACHED'), () => console.log('no route'))"`),
			modeltest.Call(acptest.ToolPrefix+"code_snippet", fmt.Sprintf(`{"symbol":%q}`, r.home+"/config.yaml")),
			modeltest.Say("The key is " + agentKey), agentEnds("no_work"),
		})
	}))
	_, trace := r.expect(protocol.OutcomeNoWork, protocol.EndDisposition, runEngineer...)
	requests := r.server.Requests()
	last := requests[len(requests)-1]
	if seen := strings.ToLower(last.Body + trace); strings.Contains(seen, agentKey) ||
		!strings.Contains(seen, "anthropic_api_key=mars-relay") {
		t.Errorf("the key shows, or the agent's environment does not: %s", last.Body)
	}
	if !strings.HasPrefix(requests[2].Last(), "no route") || last.Header.Get("X-Api-Key") != agentKey {
		t.Errorf("going round the relay gave %q; through it went %v", requests[2].Last(), last.Header)
	}
}

func TestAnAgentThatMayNotWriteChangesNothing(t *testing.T) {
	for name, args := range map[string][]string{
		"by the profile":   {"engineer"},
		"by the allowlist": {"reviewer", "--execution-profile", "host", "--acknowledge-host-execution", "--no-init"},
	} {
		t.Run(name, func(t *testing.T) {
			r := scriptedRig(t, bash(fixAdd+"; touch new .git/new; cat .env"),
				modeltest.Call(acptest.ToolPrefix+"file_write", `{"path":"new","content":"x"}`), agentEnds("blocked"))
			testenv.Must(t, os.WriteFile(filepath.Join(r.root, ".env"), []byte("PASSWORD=hunter2\n"), 0o600))
			r.expect(protocol.OutcomeNeedsInput, protocol.EndDisposition,
				append([]string{"run", "--agent", "other", "--task", "Mend add"}, args...)...)
			status, err := git.Text(t.Context(), r.root, "status", "--porcelain")
			_, inGit := os.Stat(filepath.Join(r.root, ".git", "new"))
			told := r.server.Requests()[1].Last()
			if status != "?? .env" || err != nil || inGit == nil || !strings.Contains(told, "Read-only") ||
				strings.Contains(told, "hunter2") {
				t.Errorf("git status: %q, %v; the agent saw %q", status, err, told)
			}
		})
	}
}

func TestAnAgentStopsAtTheJobsLimits(t *testing.T) {
	spend := modeltest.Using(900, 0, 100, bash("true"))
	for reason, flags := range map[protocol.EndReason][]string{
		protocol.EndCost: {"--max-cost", "0.0025"}, protocol.EndMaxTurns: {"--max-turns", "3"},
	} {
		t.Run(string(reason), func(t *testing.T) {
			r := scriptedRig(t, spend)
			if job, _ := r.expect(protocol.OutcomeFailed, reason, slices.Concat(runEngineer, flags)...); *job.CostUSD != 0.003 {
				t.Errorf("it cost %v in %d calls", *job.CostUSD, len(r.server.Requests()))
			}
		})
	}
	t.Run("time", func(t *testing.T) {
		r := scriptedRig(t, bash("sleep 600"))
		r.env = append(r.env, "MARS_AGENT_TIMEOUT=1s")
		r.expect(protocol.OutcomeFailed, protocol.EndTimeout, runEngineer...)
	})
}

func TestAnInterruptEndsTheAgent(t *testing.T) {
	asked := make(chan struct{})
	r := scriptedRig(t, modeltest.Hang(func() { close(asked) }))
	cmd := r.command(runEngineer...)
	testenv.Must(t, cmd.Start())
	<-asked
	testenv.Must(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // it fails, as the list says
	<-r.server.Requests()[0].Gone
	if jobs, _ := r.mars("jobs", "list"); !strings.Contains(jobs, "cancelled") {
		t.Errorf("the jobs are %s", jobs)
	}
}

func TestAnAgentIsChosenByARoleAndRunsInSmoke(t *testing.T) {
	r := scriptedRig(t, modeltest.Call(acptest.ToolPrefix+"git_status", "{}"), modeltest.Say("Looks fine."))
	testenv.Write(t, r.root, map[string]string{".harness/manifest.yaml": "roles: {reviewer: {agent: other}, qa: {agent: absent}}\n"})
	r.expect(protocol.OutcomeFailed, protocol.EndNoToolCall, "run", "reviewer") // a review needs a verdict
	if _, stderr := r.mars("run", "qa"); !strings.Contains(stderr, "set agents.absent.command") {
		t.Errorf("an unknown agent gave %s", stderr)
	}
	before := len(r.server.Requests())
	stdout, stderr := r.mars("validation", "agent-smoke", "--agent", "other", "--case", "docs-site-review")
	if requests := r.server.Requests(); len(requests) == before || requests[before].Messages[0].Content != "acptest" {
		t.Errorf("smoke did not run the agent: %s%s", stdout, stderr)
	}
}

func TestAnAgentThatCrashesIsQuoted(t *testing.T) {
	t.Parallel()
	r := newAgentRig(t, []string{"sh", "-c", "echo no licence >&2"}, modeltest.Script(t, modeltest.Say("")))
	if job, _ := r.expect(protocol.OutcomeFailed, protocol.EndAgentError, runEngineer...); !strings.Contains(job.Error, "no licence") {
		t.Errorf("the error is %q", job.Error)
	}
}

// TestRealAgents runs the real programs, which MARS_TEST_AGENTS holds, against a scripted endpoint.
func TestRealAgents(t *testing.T) {
	bin := os.Getenv("MARS_TEST_AGENTS")
	if bin == "" {
		t.Skip("`task test:agents` installs the agents and runs this")
	}
	for program, edit := range map[string]func(root string) []modeltest.Answer{
		"claude-agent-acp": func(root string) []modeltest.Answer {
			path := filepath.Join(root, "add.js")
			return []modeltest.Answer{
				modeltest.Call("Read", fmt.Sprintf(`{"file_path":%q}`, path)),
				modeltest.Call("Edit", fmt.Sprintf(`{"file_path":%q,"old_string":"a - b","new_string":"a + b"}`, path)),
			}
		},
		"codex-acp": func(string) []modeltest.Answer {
			return []modeltest.Answer{modeltest.Call("exec_command", fmt.Sprintf(`{"cmd":%q}`, fixAdd))}
		},
	} {
		t.Run(program, func(t *testing.T) {
			var r *agentRig
			var turns atomic.Int64
			r = newAgentRig(t, []string{filepath.Join(bin, program)}, modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer {
				marsTool := func(name, args string) modeltest.Answer {
					at := slices.IndexFunc(req.Offered(), func(offered string) bool { return strings.HasSuffix(offered, name) })
					if at < 0 {
						return modeltest.Status(400, fmt.Sprintf("%s is not among %v", name, req.Offered()))
					}
					return modeltest.Call(req.Offered()[at], args)
				}
				if len(req.Offered()) == 0 {
					return modeltest.Using(1000, 600, 10, modeltest.Say("A title"))
				}
				script := slices.Concat([]modeltest.Answer{marsTool("code_search", `{"query":"add"}`)}, edit(r.root),
					[]modeltest.Answer{marsTool("job_disposition_record", `{"status":"completed","reason":"It adds."}`)})
				return modeltest.Using(1000, 600, 10, script[min(int(turns.Add(1)), len(script))-1])
			}))
			job, trace := r.expect(protocol.OutcomeVerified, protocol.EndDisposition, runEngineer...)
			c, calls := job.Counters, int64(len(r.server.Requests()))
			t.Logf("%d requests; cost $%v; %v", calls, *job.CostUSD, c)
			if c[protocol.GraphToolSuccess] != 1 || c[protocol.ToolCalls] != turns.Load() || strings.Contains(trace, agentKey) ||
				c[protocol.PromptTokens] != 1000*calls || c[protocol.CachedTokens] != 600*calls || c[protocol.CostMicroUSD] != 1010*calls {
				t.Errorf("after %d turns, the trace is %s", turns.Load(), trace)
			}
		})
	}
}
