package agent

import (
	"context"
	"encoding/json"

	"mars/protocol"
	"mars/worker/model"
)

// Output is what one tool call gave.
type Output struct {
	Text   string
	Failed bool
	Ends   bool // the call ended the job
}

// Job is what any agent is given, be it the Loop or another program.
type Job struct {
	// From is where the conversation starts: a system prompt and a task, or a saved conversation.
	From  Conversation
	Meter *Meter
	// Tools are on offer, and Call runs one of them. EndTool names the one that ends the job.
	Tools   []model.ToolDefinition
	Call    func(ctx context.Context, name string, args json.RawMessage) Output
	EndTool string
	// Checkpoint, if set, is called after each reply is counted, and after each turn's tools.
	Checkpoint func(Checkpoint)
}

// Save passes a conversation to the job's Checkpoint.
func (j Job) Save(conversation Conversation, afterTools bool) {
	if j.Checkpoint != nil {
		j.Checkpoint(Checkpoint{conversation.Clone(), j.Meter.Counters(), afterTools})
	}
}

// Begin starts a run: it adds message, if there is one. If the conversation has ended, it records
// the disposition again and returns that Stop. Otherwise the Stop is empty.
func (j Job) Begin(ctx context.Context, conversation *Conversation, message string) Stop {
	if message != "" {
		conversation.Tell(message)
		j.Save(*conversation, false)
	}
	if args := conversation.Disposition; args != nil && j.Call(ctx, j.EndTool, args).Ends {
		return Stop{Reason: protocol.EndDisposition}
	}
	conversation.Disposition = nil
	return Stop{}
}
