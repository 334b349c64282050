// Package acp runs a role with another agent program, such as Claude Code or Codex, that speaks the
// Agent Client Protocol on its standard input and output.
//
//	sandbox, no network                      │ worker
//	                                         │
//	agent ── stdio, ACP ─────────────────────┼─► prompts, messages, tool calls
//	  ├─ HTTP on loopback ─► bridge ─ socket ┼─► relay: checks, adds the key, counts ─► the model
//	  └─ stdio, MCP ───────► bridge ─ socket ┼─► mars's tools, behind the job's gates
//
// The agent is not trusted. The sandbox decides what it can change, and the relay what it can spend;
// nothing depends on what it reports.
//
// Each run is a new process with a new session, because the sandbox hands over an agent's commits only
// once it has ended. A later run gets the conversation so far as a transcript in its prompt. That one
// mechanism serves verification, `jobs continue` and a job that resumes on another worker.
package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"mars/configs"
	"mars/internal/failure"
	"mars/protocol"
	"mars/tools/sandbox"
	"mars/worker/agent"
)

// Options say which program to run, and how.
type Options struct {
	Program configs.AgentProgram
	// Model is where the relay sends the agent's calls. Its ContextSize must be set.
	Model configs.Model
	// Mars is the mars binary, which serves as the bridge.
	Mars string
	Root string
	// Runner returns what runs the agent's command, given the host paths that it must be able to read.
	Runner func(readable []string) sandbox.Runner
	// Wrap, if set, rewrites the agent's command line inside the sandbox.
	Wrap func(argv []string) []string
	// MayWrite says that the agent may edit files and run commands. The Runner must enforce it.
	MayWrite bool
	// Verified says that mars tests the role's claim to be done. An agent that stops without a
	// disposition, even after a reminder, is then taken to make that claim.
	Verified bool
}

// Agent is another program in the place of mars's own loop.
type Agent struct {
	job          agent.Job
	options      Options
	conversation agent.Conversation
}

// New returns an agent. It starts no process until it runs.
func New(job agent.Job, options Options) *Agent { return &Agent{job, options, job.From.Clone()} }

// Run adds message, if there is one, and lets the agent work until it records a disposition or a limit is reached.
func (a *Agent) Run(ctx context.Context, message string) agent.Ending {
	ctx, stopClock := a.job.Meter.Timed(ctx)
	defer stopClock()
	stop := a.job.Begin(ctx, &a.conversation, message)
	if stop.Reason == "" {
		stop = a.job.Meter.Check(a.conversation.TurnsUsed)
	}
	if stop.Reason == "" {
		stop = a.run(ctx)
	}
	return a.job.Meter.Ending(stop, a.conversation)
}

// Close does nothing, since each run ends its own process.
func (a *Agent) Close() error { return nil }

func (a *Agent) run(ctx context.Context) agent.Stop {
	progress, prompt := newProgress(a.job, &a.conversation), a.prompt()
	process, err := launch(ctx, a.options, progress)
	if err != nil {
		return agent.Stop{Reason: protocol.EndAgentError, Err: err}
	}
	stopWatching := context.AfterFunc(ctx, func() { progress.stop(agent.Interrupted(ctx)) })
	defer stopWatching()

	err = a.converse(ctx, process, progress, prompt)
	for _, note := range process.end() {
		progress.job.Meter.Notice("the sandbox: "+note, "")
	}
	if err != nil {
		progress.stop(process.explain(err))
	}
	return progress.finish()
}

// converse prompts the agent until the run is stopped. Its error is a fault of the agent's program.
func (a *Agent) converse(ctx context.Context, process *process, progress *progress, prompt string) error {
	session, err := openSession(process, progress, a.options)
	if err != nil {
		return err
	}
	for reminders := 0; ; reminders++ {
		reason, err := session.prompt(prompt)
		progress.endPrompt()
		switch {
		case progress.isStopped():
			return nil
		case err != nil:
			return err
		case reason == "refusal":
			progress.stop(agent.Declined("the agent reports a refusal"))
		case reminders == 1 && a.options.Verified && reason == "end_turn":
			a.claimCompletion(ctx, progress)
		case reminders == agent.MaxIdleReplies:
			err := failure.New(failure.Refused, "the agent stopped %d times without recording a disposition", reminders+1)
			progress.stop(agent.Stop{Reason: protocol.EndNoToolCall, Err: err.Try("check that the agent can use MCP servers")})
		}
		if progress.endPrompt(); progress.isStopped() {
			return nil
		}
		prompt = fmt.Sprintf("The job is not over until you call the tool %s of the MCP server %s. "+
			"Finish the work if any is left, then call it.",
			a.job.EndTool, serverName)
		progress.remind(prompt)
	}
}

func (a *Agent) claimCompletion(ctx context.Context, progress *progress) {
	progress.job.Meter.Notice("the agent stopped without a disposition, which is taken as its claim to be done", "")
	args, _ := json.Marshal(protocol.Disposition{ // plain fields
		Status: protocol.DispositionCompleted, Reason: cmp.Or(progress.lastWords(), "the agent gave no reason"),
	})
	progress.callTool(ctx, a.job.EndTool, args)
}

// prompt holds the system prompt too, since the protocol has no place for one.
func (a *Agent) prompt() string {
	var names []string
	for _, tool := range a.job.Tools {
		names = append(names, tool.Name)
	}
	rest := "The repo is read-only to your own tools. Skip any step that needs another tool, such as a commit."
	if a.options.MayWrite {
		rest = "Where these instructions name any other tool, use your own tools to read, edit, run commands and commit."
	}
	parts := []string{
		a.conversation.System,
		fmt.Sprintf("## YOUR TOOLS\nThe MCP server %s has these tools: %s. %s", serverName, strings.Join(names, ", "), rest),
		a.conversation.Task,
	}
	// A quarter of the context leaves the agent room to work.
	if transcript := a.conversation.Transcript(a.options.Model.ContextSize * agent.BytesPerToken / 4); transcript != "" {
		parts = append(parts, "## THE CONVERSATION SO FAR\nYou are the agent in it. Its changes to files remain. "+
			"Go on from its end.\n\n"+transcript)
	}
	return strings.Join(parts, "\n\n")
}
