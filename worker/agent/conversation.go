package agent

import (
	"encoding/json"
	"slices"

	"mars/protocol"
	"mars/worker/model"
)

// Conversation is all that a job needs to go on from where it stopped. It is stored as JSON. Every
// Conversation that this package hands out is complete: each tool call in it has its answer.
type Conversation struct {
	System string `json:"system"`
	Task   string `json:"task"`
	// Dropped lists the calls of the turns that no longer fit.
	Dropped []string `json:"dropped,omitempty"`
	Turns   []Turn   `json:"turns,omitempty"`
	// TurnsUsed is how many of the job's turns have been taken.
	TurnsUsed int `json:"turns_used,omitempty"`
	// Disposition holds the arguments of the call that ended the conversation, until a user message
	// opens it again. An agent that resumes such a conversation repeats that call and asks no model.
	Disposition json.RawMessage `json:"disposition,omitempty"`
}

// Turn is one reply of the model and the messages that answer it, or one message of the user.
type Turn []model.Message

// Continued returns the conversation as a new job starts it: with a further message, and no turn used.
func (c Conversation) Continued(message string) Conversation {
	c = c.Clone()
	c.Tell(message)
	c.TurnsUsed = 0
	return c
}

// Tell adds a message of the user.
func (c *Conversation) Tell(message string) {
	c.Turns = append(c.Turns, Turn{{Role: model.User, Content: model.Text(message)}})
	c.Disposition = nil
}

// Clone returns a copy that later turns leave as it is.
func (c Conversation) Clone() Conversation {
	c.Dropped, c.Turns = slices.Clone(c.Dropped), slices.Clone(c.Turns)
	for i, turn := range c.Turns {
		c.Turns[i] = slices.Clone(turn)
	}
	return c
}

// Checkpoint is an agent's state at a moment from which it can resume. Its receiver may keep it.
type Checkpoint struct {
	Conversation Conversation
	// Counters are this attempt's totals so far.
	Counters protocol.Counters
	// AfterTools says that tools have run since the last checkpoint, so the files may have changed.
	AfterTools bool
}
