package agent

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"mars/internal/plain"
	"mars/protocol"
	"mars/worker/model"
)

// Conversation is all that a job needs to go on from where it stopped. It is stored as JSON. Every
// Conversation that this package hands out is complete: each tool call in it has its answer.
type Conversation struct {
	System string `json:"system"`
	Task   string `json:"task"`
	// Summary stands for the turns that no longer fit the model's context.
	Summary string `json:"summary,omitempty"`
	Turns   []Turn `json:"turns,omitempty"`
	// Messages lists what the user has said since the task. A summary repeats the last few word for word.
	Messages []string `json:"messages,omitempty"`
	// TurnsUsed is how many of the job's turns have been taken.
	TurnsUsed int `json:"turns_used,omitempty"`
	// Disposition holds the arguments of the call that ended the conversation, until a user message
	// opens it again. An agent that resumes such a conversation repeats that call and asks no model.
	Disposition json.RawMessage `json:"disposition,omitempty"`
}

// Turn is one reply of the model and the messages that answer it, or one message of the user.
type Turn []model.Message

// Continued returns the conversation as a new job starts it: with a further message, and no turn used.
// Whoever continues it may have narrower rights, so it no longer names the users in other repos.
func (c Conversation) Continued(message string) Conversation {
	c = c.Clone()
	if task := protocol.WithoutUsers(c.Task); task != c.Task {
		c.Task = task
		c.dropReasoning() // it was signed for the old text
	}
	c.Tell(message)
	c.TurnsUsed = 0
	return c
}

// Tell adds a message of the user.
func (c *Conversation) Tell(message string) {
	c.Turns = append(c.Turns, Turn{{Role: model.User, Text: message}})
	c.Messages, c.Disposition = append(c.Messages, message), nil
}

// Clone returns a copy that later turns leave as it is.
func (c Conversation) Clone() Conversation {
	c.Messages, c.Turns = slices.Clone(c.Messages), slices.Clone(c.Turns)
	for i, turn := range c.Turns {
		c.Turns[i] = slices.Clone(turn)
	}
	return c
}

const summaryHeading = "[mars: your earlier turns were summarised to save room. Their changes to files remain.]"

// opening is the task with all that stands for the summarised turns.
func (c Conversation) opening() string {
	if c.Summary == "" {
		return c.Task
	}
	return c.Task + "\n\n" + summaryHeading + "\n" + c.Summary
}

// messages returns the conversation as a model gets it. User messages in a row become one, since
// many chat templates insist that the user and the model take turns.
func (c Conversation) messages() []model.Message {
	messages := []model.Message{{Role: model.User, Text: c.opening()}}
	for _, m := range slices.Concat(c.Turns...) {
		if last := &messages[len(messages)-1]; m.Role == model.User && last.Role == model.User {
			last.Text += "\n\n" + m.Text
		} else {
			messages = append(messages, m)
		}
	}
	return messages
}

func (c Conversation) holdsReasoning() bool {
	return slices.ContainsFunc(c.Turns, func(turn Turn) bool { return turn[0].Reasoning != nil })
}

// dropReasoning reports whether there was any.
func (c *Conversation) dropReasoning() bool {
	held := c.holdsReasoning()
	for _, turn := range c.Turns {
		turn[0].Reasoning = nil
	}
	return held
}

// Transcript writes the summary and the turns as plain text of at most room bytes. To fit, the
// longest texts are cut first, and then the oldest turns are left out.
func (c Conversation) Transcript(room int) string {
	var entries []string
	for _, m := range slices.Concat(c.Turns...) {
		label := map[model.Role]string{model.User: "User: ", model.Assistant: "Agent: ", model.Tool: "Output: "}[m.Role]
		if m.Text != "" {
			entries = append(entries, label+m.Text)
		}
		for _, call := range m.Calls {
			entries = append(entries, "Agent calls "+call.Name+" "+call.Arguments)
		}
	}
	const between = "\n\n"
	summary := shorten(c.Summary, room/3, cutToFit) + between
	length := math.MaxInt
	for keep := max(room, keptOutput); length > room && keep >= keptOutput; keep = keep * 4 / 5 {
		length = len(summary)
		for i := range entries {
			entries[i] = shorten(entries[i], keep, cutToFit)
			length += len(entries[i]) + len(between)
		}
	}
	for ; length > room && len(entries) > 1; entries = entries[1:] {
		length -= len(entries[0]) + len(between)
	}
	text, _ := plain.Cut(strings.TrimSpace(summary+strings.Join(entries, between)), max(room, 0))
	return text
}

// Checkpoint is an agent's state at a moment from which it can resume. Its receiver may keep it.
type Checkpoint struct {
	Conversation Conversation
	// Counters are this attempt's totals so far.
	Counters protocol.Counters
	// AfterTools says that tools have run since the last checkpoint, so the files may have changed.
	AfterTools bool
}
