// Package script runs script jobs: a shell command changes a private clone, and the change is verified as a role's is.
//
// The repo's set-up command runs first. If the script fails, none of its change is kept.
package script

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"mars/configs"
	"mars/indexer/graphs"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/plain"
	"mars/protocol"
	"mars/tools"
	"mars/tools/sandbox"
	"mars/worker"
	"mars/worker/jobs/verify"
	"mars/worker/setup"
)

const outputBytes = 16 << 10

// Executor runs script jobs with this host's settings.
type Executor struct {
	Home   home.Home
	Config *configs.Config
}

// Execute returns no work if the command fails: half of a scripted change is of no use.
func (e Executor) Execute(ctx context.Context, task *worker.Task) (protocol.Result, error) {
	job := task.Job
	if job.Profile == protocol.ProfileObserver || job.NeedsTree {
		return protocol.Result{}, failure.New(failure.Refused,
			"a script runs only in a private clone, under the isolated or the host profile")
	}
	task.Progress(protocol.Progress{Stage: "cloning"})
	clone, err := task.Checkout(ctx)
	if err != nil {
		return protocol.Result{}, err
	}
	site := setup.Site{Home: e.Home, Config: e.Config, Repo: job.Repo, Profile: job.Profile}
	task.Progress(protocol.Progress{Stage: "running the script"})
	output := &plain.Tail{Limit: outputBytes}
	exitCode, err := run(ctx, site, clone.Dir, job, output)
	title := fmt.Sprint("the script exited ", exitCode)
	if err != nil {
		title = failure.Line(err)
	}
	task.Trace(protocol.Event{Type: protocol.EventScript, Title: title, Text: output.String()})
	if err != nil {
		return protocol.Result{}, err
	} else if exitCode != 0 {
		reason := strings.TrimSuffix(title+": "+lastLine(output.String()), ": ")
		return protocol.Result{Body: body(protocol.ScriptResult{ExitCode: exitCode})}, errors.New(reason)
	}

	result := protocol.ScriptResult{}
	result.LeftOut, _ = clone.LeftOut(ctx) // the work itself does not depend on this list
	work, err := task.ReturnWork(clone, cmp.Or(job.Script.Message, "Run the script of job "+job.ID))
	if err != nil {
		return protocol.Result{}, err
	}
	if work == nil || work.Head == job.Commit {
		reason := "the script changed nothing"
		if len(result.LeftOut) > 0 {
			reason += fmt.Sprintf(" that is committed (%s: %s)", result.LeftOut[0].Path, result.LeftOut[0].Reason)
		}
		return protocol.Result{Body: body(result), Work: work, Outcome: protocol.OutcomeNoWork, Reason: reason}, nil
	}
	task.Progress(protocol.Progress{Stage: "verifying"})
	defer graphs.Evict(e.Home, e.Config.CodeIntel) // the views of earlier jobs' clones
	verifier := verify.Verifier{Site: site, Trace: task.Trace}
	verdict, err := verifier.Verify(ctx, verify.Change{Source: clone, Base: job.Commit, Head: work.Head})
	if verdict.Outcome == protocol.OutcomeNoChange {
		verdict.Outcome, verdict.Reason = protocol.OutcomeUnverified, "it changed only tickets or decisions, which no test covers"
	} else if verdict.Outcome.Failed() {
		err = errors.New(verdict.Reason)
	}
	result.Verification = verdict.Verification
	return protocol.Result{Body: body(result), Work: work, Outcome: verdict.Outcome, Reason: verdict.Reason}, err
}

// run gives the clone its dependencies, and then runs the command.
func run(ctx context.Context, site setup.Site, dir string, job protocol.Job, output *plain.Tail) (exitCode int, err error) {
	if _, err := site.Install(ctx, dir, job.Commit, output); err != nil {
		return 0, err
	}
	var runner sandbox.Runner = site.Sandbox(dir)
	if site.Profile == protocol.ProfileHost {
		runner = sandbox.Host{Root: dir}
	}
	limited, cancel := context.WithTimeout(ctx, site.Config.Agent.Timeout)
	defer cancel()
	ended, err := runner.Run(limited, sandbox.Command{Argv: tools.InProject(dir, []string{"sh", "-c", job.Script.Command}), Output: output})
	for _, note := range ended.Notes {
		fmt.Fprintln(output, note)
	}
	if ended.Stopped {
		err = cmp.Or(ctx.Err(), fmt.Errorf("the script was stopped after %s (agent.timeout)", site.Config.Agent.Timeout))
	}
	return ended.ExitCode, err
}

func lastLine(output string) string {
	output = strings.TrimSpace(output)
	line, _ := plain.Cut(plain.Line(output[strings.LastIndex(output, "\n")+1:]), 200)
	return line
}

func body(result protocol.ScriptResult) json.RawMessage {
	encoded, _ := json.Marshal(result) // plain fields
	return encoded
}
