package agent

import (
	"cmp"
	"math"

	"mars/worker/model"
)

const (
	// BytesPerToken is the estimate until a server has counted. Code averages more, so it errs on the safe side.
	BytesPerToken = 3
	// maxBytesPerToken bounds what a server's count may teach: one that has silently cut a request,
	// or that leaves out cached tokens, reports far too few.
	maxBytesPerToken = 5.0
	// minSampleTokens is the shortest prompt to learn from. A shorter one is mostly the server's own framing.
	minSampleTokens = 500
	// framingBytes is what an API adds around a message, a call or a tool.
	framingBytes = 50
)

// history is a conversation together with what is known of the room for it in the model's context.
type history struct {
	Conversation
	toolBytes int

	// All three are in tokens. room is the most that a request may hold, which leaves some of the window for the reply.
	window, room, maxOutput int
	guessedOutput           bool // neither the operator nor the endpoint gave maxOutput
	bytesPerToken           float64
	counts                  counts
}

func newHistory(job Job, limits model.Info) *history {
	h := &history{
		Conversation: job.From.Clone(), bytesPerToken: BytesPerToken,
		maxOutput: cmp.Or(limits.MaxOutput, limits.ContextSize/4), guessedOutput: limits.MaxOutput == 0,
	}
	for _, tool := range job.Tools {
		h.toolBytes += len(tool.Name) + len(tool.Description) + len(tool.Parameters) + framingBytes
	}
	h.setWindow(limits.ContextSize)
	return h
}

func (h *history) setWindow(window int) { h.window, h.room = window, window-min(h.maxOutput, window/4) }

// replyTokens is the limit on the next reply: the model's own, as far as the context has room for it.
func (h *history) replyTokens() int { return min(h.maxOutput, h.window-h.tokens()) }

// allowLongerReplies doubles a guessed limit on replies, once one has run into it.
func (h *history) allowLongerReplies() {
	if h.guessedOutput {
		h.maxOutput = min(h.maxOutput*2, h.window)
	}
}

// EstimateUsage stands in for the usage of a server that gives none.
func EstimateUsage(promptBytes int, reply model.Message) model.Usage {
	written := size(reply) - framingBytes // the model does not write the frame of its own message
	return model.Usage{PromptTokens: promptBytes / BytesPerToken, CompletionTokens: written / BytesPerToken}
}

func size(messages ...model.Message) (bytes int) {
	for _, m := range messages {
		bytes += len(m.Text) + framingBytes
		for _, call := range m.Calls {
			bytes += len(call.Name) + len(call.Arguments) + framingBytes
		}
		if m.Reasoning != nil {
			bytes += len(m.Reasoning.Data)
		}
	}
	return bytes
}

func (h *history) bytes() int { return h.toolBytes + len(h.System) + size(h.messages()...) }

// tokens estimates the next request.
func (h *history) tokens() int { return int(math.Ceil(float64(h.bytes()) / h.bytesPerToken)) }

func (h *history) fits() bool { return h.tokens() <= h.room }

// roomBytes is the room for a request, in bytes.
func (h *history) roomBytes() int { return int(float64(h.room) * h.bytesPerToken) }

// calibrate learns from the server's count of the request just made. If the counts show that the
// server cuts requests, it returns the most tokens that it has been seen to take.
func (h *history) calibrate(promptTokens int) (window int) {
	ratio := float64(h.bytes()) / float64(max(promptTokens, 1))
	plausible := promptTokens > 0 && ratio <= maxBytesPerToken
	if h.counts.stalled(promptTokens, h.outputBytes(), plausible) {
		return h.counts.window()
	}
	if plausible && promptTokens >= minSampleTokens {
		h.bytesPerToken = max(ratio*0.9, 1) // the margin is for new text that is denser than the old
	}
	return 0
}

func (h *history) outputBytes() (bytes int) {
	for _, m := range h.messages() {
		if m.Role == model.Tool {
			bytes += len(m.Text)
		}
	}
	return bytes
}

// overflowed takes a server's word that the last request was too long. The window always shrinks,
// so trying again comes to an end.
func (h *history) overflowed(stated int) {
	if stated > 0 && stated < h.window {
		h.setWindow(stated)
		return
	}
	// The server may have counted the limit on the reply as well as the request, so the two shrink together.
	h.setWindow(min(h.window, h.tokens()+h.replyTokens()) * 4 / 5)
}
