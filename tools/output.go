package tools

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"mars/internal/plain"
)

// DefaultMaxOutputBytes bounds the text of one call.
const DefaultMaxOutputBytes = 64 << 10

// cut makes text valid UTF-8 of at most limit bytes, the notice of the cut included.
// Only a limit too small for the shortest notice is exceeded.
func cut(text string, limit int) (string, bool) {
	text = validText(text)
	if len(text) <= limit {
		return text, false
	}
	notice := fmt.Sprintf("\n[truncated: the output has %d bytes, and the limit is %d]", len(text), limit)
	if 2*len(notice) > limit {
		notice = "[truncated]"
	}
	return prefix(text, limit-len(notice)) + notice, true
}

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// prefix returns at most n bytes of text, ending at a character boundary.
func prefix(text string, n int) string {
	text, _ = plain.Cut(text, max(n, 0))
	return text
}

// suffix returns at most the last n bytes of text, starting at a character boundary.
func suffix(text string, n int) string {
	start := max(len(text)-max(n, 0), 0)
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return text[start:]
}

// capture keeps both ends of a stream in bounded memory: a command says what it
// is doing at the start, and what went wrong at the end.
type capture struct {
	limit      int
	head, tail []byte
	total      int
}

func (c *capture) Write(p []byte) (int, error) {
	c.total += len(p)
	c.head = append(c.head, p[:min(len(p), c.limit-len(c.head))]...)
	c.tail = append(c.tail, p...)
	if len(c.tail)/2 > c.limit {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-c.limit:]...)
	}
	return len(p), nil
}

// text gives the stream in at most room bytes, without its middle if need be.
func (c *capture) text(room int) (string, bool) {
	head := validText(string(c.head))
	if c.total == len(c.head) && len(head) <= room {
		return head, false
	}
	notice := fmt.Sprintf("\n[truncated: the middle of %d bytes is left out]\n", c.total)
	half := (room - len(notice)) / 2
	return prefix(head, half) + notice + suffix(validText(string(c.tail)), half), true
}

// count writes "1 file" or "2 files".
func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
