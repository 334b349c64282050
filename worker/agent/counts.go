package agent

const (
	// noticeableBytes of new tool output cannot leave a prompt's count of tokens where it was.
	noticeableBytes = 1000
	// stallsToBelieve keeps one odd count from shrinking the context for the rest of the job.
	stallsToBelieve = 2
)

// counts finds a server whose context is smaller than configured, and which drops the start of a
// long conversation, the task with it, without an error. The sign is a count of prompt tokens that
// stops growing while the conversation grows.
type counts struct {
	first, last, most int // tokens
	lastOutput        int // bytes
	stalls            int
	asked, trusted    bool
}

// stalled notes one request, and reports whether its count failed to grow.
func (c *counts) stalled(tokens, outputBytes int, plausible bool) bool {
	if !c.asked {
		c.asked, c.trusted, c.first = true, plausible, tokens
	}
	// A count far below the first is that of a server which leaves cached tokens out.
	stalled := c.trusted && outputBytes >= c.lastOutput+noticeableBytes && tokens <= c.last && tokens >= c.first*2/3
	if stalled {
		c.stalls++
	}
	c.last, c.most, c.lastOutput = tokens, max(c.most, tokens), outputBytes
	return stalled
}

// window returns the most tokens that the server has taken, once enough counts have stalled.
func (c *counts) window() int {
	if c.stalls < stallsToBelieve {
		return 0
	}
	c.stalls = 0
	return c.most
}
