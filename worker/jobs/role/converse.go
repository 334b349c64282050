package role

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"mars/configs/roles"
	"mars/protocol"
	"mars/tools"
	"mars/worker/agent"
	"mars/worker/model"
)

// roleAgent does a role's work: it is mars's own loop, or another agent program.
type roleAgent interface {
	// Run adds message to the conversation, unless it is empty, and goes on until the role records a
	// disposition or a limit is reached. It may be called again. The job's limits hold for all calls together.
	Run(ctx context.Context, message string) agent.Ending
	Close() error
}

// agentStart says where an agent starts, and who hears of its progress.
type agentStart struct {
	// From is a system prompt and a task, or a saved conversation.
	From agent.Conversation
	// Spent holds the counters of the job's earlier attempts, which count towards its limits.
	Spent      protocol.Counters
	Checkpoint func(agent.Checkpoint) // may be nil
}

func (j *job) converse(ctx context.Context, prompt Prompt) agent.Ending {
	a, err := j.startAgent(ctx, agentStart{From: agent.Conversation{System: prompt.System, Task: prompt.Task}})
	if err != nil {
		return agent.Ending{Reason: protocol.EndModelError, Err: err}
	}
	defer a.Close()
	return a.Run(ctx, "")
}

// startAgent returns the job's agent, which the caller must close.
func (j *job) startAgent(_ context.Context, start agentStart) (roleAgent, error) {
	j.trace(protocol.Event{Type: protocol.EventPrompt, Title: "system prompt", Text: start.From.System})
	j.trace(protocol.Event{Type: protocol.EventPrompt, Title: "task", Text: start.From.Task})
	j.reporter.Progress(protocol.Progress{Stage: j.role.Name, Total: j.maxTurns()})
	client := model.New(j.model)
	client.OnRetry = func(cause error, pause time.Duration) {
		j.trace(protocol.Event{Type: protocol.EventNotice, Title: fmt.Sprintf("trying again in %s: %v", pause.Round(time.Millisecond), cause)})
	}
	var offered []tools.Definition
	for _, tool := range j.session.Admitted() {
		offered = append(offered, tool.Definition())
	}
	definitions, _ := json.Marshal(offered) // plain fields
	loop := agent.Loop{
		Model: client, Tools: definitions, Call: j.call, EndTool: roles.DispositionTool, Trace: j.trace,
		From: start.From, Spent: start.Spent, Checkpoint: start.Checkpoint,
		MaxTurns: j.maxTurns(), Budget: lower(j.Config.Agent.Budget, j.spec.Budget),
		ContextSize: j.model.ContextSize, MaxOutput: j.model.MaxOutputTokens,
	}
	return &timedAgent{loop.Start(), lower(j.Config.Agent.Timeout, time.Duration(j.spec.TimeoutMS)*time.Millisecond)}, nil
}

// timedAgent shares the job's time among its runs.
type timedAgent struct {
	roleAgent
	left time.Duration
}

func (t *timedAgent) Run(ctx context.Context, message string) agent.Ending {
	ctx, cancel := context.WithTimeout(ctx, t.left)
	defer cancel()
	defer func(started time.Time) { t.left -= time.Since(started) }(time.Now())
	return t.roleAgent.Run(ctx, message)
}

// lower returns the lower of two limits, of which 0 is none.
func lower[N int | time.Duration](own, asked N) N {
	if asked > 0 && (own == 0 || asked < own) {
		return asked
	}
	return own
}

func (j *job) call(ctx context.Context, name string, args json.RawMessage) agent.Output {
	tool, err := tools.Lookup(name)
	switch {
	case err != nil || j.spec.WithoutGraph && isGraphTool(name):
		return agent.Output{Failed: true, Text: fmt.Sprintf("error: there is no tool %q. The tools are %s.", name, strings.Join(j.offered(), ", "))}
	case j.session.Check(tool) != nil:
		j.counters[protocol.ToolRefusals]++
	}
	call, _ := j.session.Call(ctx, name, args) // its output tells the model of any error
	failed := call.ExitCode != 0
	return agent.Output{Text: j.Config.Model.Redact(call.Output), Failed: failed, Ends: name == roles.DispositionTool && !failed}
}
