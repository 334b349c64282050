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

func (j *job) converse(ctx context.Context, prompt Prompt) agent.Ending {
	j.trace(protocol.Event{Type: protocol.EventPrompt, Title: "system prompt", Text: prompt.System})
	j.trace(protocol.Event{Type: protocol.EventPrompt, Title: "task", Text: prompt.Task})
	j.reporter.Progress(protocol.Progress{Stage: j.role.Name, Total: j.maxTurns()})
	ctx, cancel := context.WithTimeout(ctx, lower(j.Config.Agent.Timeout, time.Duration(j.spec.TimeoutMS)*time.Millisecond))
	defer cancel()
	client := model.New(j.model)
	client.OnRetry = func(cause error, pause time.Duration) {
		j.trace(protocol.Event{Type: protocol.EventNotice, Title: fmt.Sprintf("trying again in %s: %v", pause.Round(time.Millisecond), cause)})
	}
	var offered []tools.Definition
	for _, tool := range j.session.Admitted() {
		offered = append(offered, tool.Definition())
	}
	definitions, _ := json.Marshal(offered) // plain fields
	return agent.Loop{
		Model: client, Tools: definitions, Call: j.call, EndTool: roles.DispositionTool, Trace: j.trace, System: prompt.System, Task: prompt.Task,
		MaxTurns: j.maxTurns(), Budget: lower(j.Config.Agent.Budget, j.spec.Budget),
		ContextSize: j.model.ContextSize, MaxOutput: j.model.MaxOutputTokens,
	}.Run(ctx)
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
	return agent.Output{Text: j.Config.Model.Redact(call.Output), Failed: call.ExitCode != 0, Ends: j.session.Disposition() != nil}
}
