package role

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"mars/configs"
	"mars/configs/roles"
	"mars/internal/failure"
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
	Checkpoint func(agent.Checkpoint)
}

// chosenModel is the model of a job. Its ContextSize is always set.
type chosenModel struct {
	configs.Model
	client *model.Client
	limits model.Info
	// program is the agent that runs the role. It has no Command for mars's own loop.
	program configs.AgentProgram
}

// chooseModel finds the job's agent and model, and asks the endpoint for the model's limits. With an
// error, the result still serves to preview a prompt.
func (j *job) chooseModel(ctx context.Context) (chosen chosenModel, err error) {
	chosen.Model, chosen.program, err = j.Config.RoleModel(j.role.Model, cmp.Or(j.spec.Agent, j.role.Agent))
	if err == nil && (j.maxCost() > 0 || j.NeedsPrice) && !chosen.Price.Known() {
		err = failure.New(failure.Refused, "a cost limit or budget.daily_usd cannot be kept, because the model's price is unknown").
			Try("set model.price.input and model.price.output, or those of the role's tier, in dollars for a million tokens")
	}
	if _, preview := j.reporter.(unreported); err == nil && !preview {
		chosen.client = model.New(chosen.Model)
		chosen.limits = chosen.client.Limits(ctx)
	}
	chosen.ContextSize = cmp.Or(chosen.limits.ContextSize, chosen.AssumedContextSize())
	return chosen, err
}

func (j *job) maxCost() float64 { return lower(j.Config.Agent.MaxCost.Or(0), j.spec.MaxCostUSD) }

// startAgent returns the job's agent, which the caller must close.
func (j *job) startAgent(ctx context.Context, start agentStart) (roleAgent, error) {
	j.trace(protocol.Event{Type: protocol.EventPrompt, Title: "system prompt", Text: start.From.System})
	j.trace(protocol.Event{Type: protocol.EventPrompt, Title: "task", Text: start.From.Task})
	j.reporter.Progress(protocol.Progress{Stage: j.role.Name, Total: j.maxTurns()})
	meter := &agent.Meter{Price: j.model.Price, Spent: start.Spent, Trace: j.trace, Limits: agent.Limits{
		Turns: j.maxTurns(), Tokens: lower(j.Config.Agent.Budget, j.spec.Budget), MicroUSD: protocol.MicroUSD(j.maxCost()),
		Time: lower(j.Config.Agent.Timeout, time.Duration(j.spec.TimeoutMS)*time.Millisecond),
	}}
	work := agent.Job{From: start.From, Meter: meter, Call: j.call, EndTool: roles.DispositionTool, Checkpoint: start.Checkpoint}
	for _, tool := range j.session.Admitted() {
		schema, _ := json.Marshal(tool.Schema()) // plain fields
		work.Tools = append(work.Tools, model.ToolDefinition{Name: tool.Name, Description: tool.Description, Parameters: schema})
	}
	if j.model.program.Command != nil {
		return j.startProgram(ctx, work)
	}
	meter.Watch(j.model.client)
	return agent.NewLoop(work, j.model.client, j.model.limits), nil
}

// lower returns the lower of two limits, of which 0 is none.
func lower[N int | float64 | time.Duration](own, asked N) N {
	if asked > 0 && (own == 0 || asked < own) {
		return asked
	}
	return own
}

func (j *job) call(ctx context.Context, name string, args json.RawMessage) agent.Output {
	tool, err := tools.Lookup(name)
	if err != nil || j.spec.WithoutGraph && isGraphTool(name) {
		return agent.Output{Failed: true,
			Text: fmt.Sprintf("error: there is no tool %q. The tools are %s.", name, strings.Join(j.offered(), ", "))}
	}
	call, _ := j.session.Call(ctx, name, args) // its output tells the model of any error
	if j.session.Check(tool) != nil {
		j.counters[protocol.ToolRefusals]++
	} else if tool.Access != tools.ReadOnly && !call.Untouched {
		j.filesSaved.Store(false)
	}
	failed := call.ExitCode != 0
	return agent.Output{Text: j.Config.Model.Redact(call.Output), Failed: failed, Ends: name == roles.DispositionTool && !failed}
}
