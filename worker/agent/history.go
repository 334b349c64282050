package agent

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"mars/internal/plain"
	"mars/worker/model"
)

const (
	// BytesPerToken is the estimate until a server has counted. Code averages more, so it errs on the safe side.
	BytesPerToken = 3
	// sparsest bounds what a server's count may teach: one that has silently cut a request, or that
	// leaves out cached tokens, reports far too few.
	sparsest = 5.0
	// keptOutput is how much of an old tool output stays.
	keptOutput = 200
	// keptCalls is how many calls of dropped turns stay listed.
	keptCalls = 12
)

// history keeps a conversation inside the model's context. The system prompt and the task always stay.
type history struct {
	Conversation
	toolBytes int

	room, maxOutput int // tokens for the request, and for the reply
	bytesPerToken   float64
	counts          counts
}

func newHistory(l Loop) *history {
	return &history{
		Conversation: l.From.Clone(), toolBytes: len(l.Tools),
		room: l.ContextSize - l.MaxOutput, maxOutput: l.MaxOutput, bytesPerToken: BytesPerToken,
	}
}

func (h *history) add(t Turn) { h.Turns = append(h.Turns, t) }

func (h *history) messages() []model.Message {
	messages := h.opening()
	for _, t := range h.Turns {
		messages = append(messages, t...)
	}
	return messages
}

func (h *history) opening() []model.Message {
	task := h.Task
	if len(h.Dropped) > 0 {
		task += fmt.Sprintf("\n\n[mars: your earliest turns were dropped to save room, with %d calls. Their changes to files remain. The last of them:\n%s]",
			len(h.Dropped), strings.Join(h.Dropped[max(len(h.Dropped)-keptCalls, 0):], "\n"))
	}
	return []model.Message{{Role: model.System, Content: model.Text(h.System)}, {Role: model.User, Content: model.Text(task)}}
}

func size(messages ...model.Message) (bytes int) {
	for _, m := range messages {
		text := m.Content
		m.Content = ""
		rest, _ := json.Marshal(m) // its raw parts were parsed from JSON
		bytes += len(text) + len(rest)
	}
	return bytes
}

func (h *history) bytes() int { return h.toolBytes + size(h.messages()...) }

func (h *history) estimate(bytes int) int { return int(math.Ceil(float64(bytes) / h.bytesPerToken)) }

// tokens estimates the next request.
func (h *history) tokens() int { return h.estimate(h.bytes()) }

// calibrate learns from the server's count of the request just made. If the counts show that the
// server cuts requests, it returns the most tokens that it has been seen to take.
func (h *history) calibrate(promptTokens int) (window int) {
	ratio := float64(h.bytes()) / float64(max(promptTokens, 1))
	plausible := promptTokens > 0 && ratio <= sparsest
	if h.counts.stalled(promptTokens, h.outputBytes(), plausible) {
		return h.counts.window()
	}
	if plausible {
		h.bytesPerToken = max(ratio*0.9, 1) // the margin is for new text that is denser than the old
	}
	return 0
}

func (h *history) outputBytes() (bytes int) {
	for _, m := range h.messages() {
		if m.Role == model.Tool {
			bytes += len(m.Content)
		}
	}
	return bytes
}

// overflowed takes a server's word that the last request was too long. The room always shrinks, so
// trying again comes to an end.
func (h *history) overflowed(window int) {
	refused := h.tokens()
	if window > 0 && window < h.room+h.maxOutput {
		h.maxOutput = max(min(h.maxOutput, window/4), 1)
		h.room = window - h.maxOutput
		return
	}
	h.room = min(h.room, refused*4/5)
}

// fit shortens the conversation if it is over the room, and reports whether it now fits. It then
// frees more than it must, because each change makes the server read the whole conversation again.
func (h *history) fit() bool {
	if h.tokens() <= h.room {
		return true
	}
	if len(h.Turns) == 0 {
		return false
	}
	h.counts.last = 0 // the next count may well be lower
	room, fixed := int(float64(h.room)*h.bytesPerToken), h.toolBytes+size(h.opening()...)
	excess := h.bytes() - (fixed + (room-fixed)*2/3)
	for _, t := range h.Turns[:len(h.Turns)-1] {
		if excess > 0 {
			excess -= t.shorten(keptOutput, "dropped to save room; call the tool again if you need it")
		}
	}
	for over := h.tokens() > h.room; over && len(h.Turns) > 1 && excess > 0; {
		excess -= h.dropOldest()
	}
	// The newest output is what the model is waiting for, so it loses only what it must.
	newest := h.Turns[len(h.Turns)-1]
	for keep := room; h.tokens() > h.room && keep > keptOutput; {
		keep = keep * 4 / 5
		newest.shorten(keep, "cut to fit the context; ask for a smaller part")
	}
	for h.tokens() > h.room && len(h.Turns) > 0 {
		h.dropOldest()
	}
	if h.tokens() > h.room {
		h.Dropped = nil
	}
	return h.tokens() <= h.room
}

// shorten cuts the turn's tool outputs to keep bytes and a note, and returns the bytes saved.
func (t Turn) shorten(keep int, why string) (saved int) {
	note := "\n[mars: the rest of this output was " + why + "]"
	for i, m := range t {
		if m.Role == model.Tool && len(m.Content) > keep+len(note) {
			head, _ := plain.Cut(string(m.Content), keep)
			t[i].Content = model.Text(head + note)
			saved += len(m.Content) - len(t[i].Content)
		}
	}
	return saved
}

// dropOldest returns the bytes saved.
func (h *history) dropOldest() int {
	oldest := h.Turns[0]
	h.Turns = h.Turns[1:]
	for _, call := range oldest[0].ToolCalls {
		h.Dropped = append(h.Dropped, describeCall(call.Function.Name, string(call.Function.Arguments)))
	}
	return size(oldest...)
}
