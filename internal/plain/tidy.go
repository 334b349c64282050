package plain

import (
	"bytes"
	"fmt"
	"io"

	"mars/internal/lazy"
)

const (
	// shownRepeats is how often a line is shown in a row before the rest are only counted.
	shownRepeats = 3
	// longestHeldLine bounds the memory that a line without an end can take.
	longestHeldLine = 64 << 10
)

// escapes matches a terminal's control sequences: colours and cursor moves, titles and links, and character sets.
var escapes = lazy.Regexp(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[()][0-9A-Z])`)

// Tidier passes a command's output on as a person would see it on a terminal: without control sequences, with only
// the last state of a line that was redrawn, and with a long run of one line counted instead of shown.
type Tidier struct {
	out        io.Writer
	line, last []byte
	times      int // how often last has come in a row
}

// NewTidier writes to out, which must not fail. Call Flush at the end.
func NewTidier(out io.Writer) *Tidier { return &Tidier{out: out} }

func (t *Tidier) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if t.line = append(t.line, part...); part[len(part)-1] == '\n' || len(t.line) > longestHeldLine {
			t.endLine()
		}
	}
	return len(p), nil
}

// Flush writes what is still held back.
func (t *Tidier) Flush() {
	if len(t.line) > 0 {
		t.endLine()
	}
	t.endRun()
}

func (t *Tidier) endLine() {
	line := t.line
	if bytes.IndexByte(line, 0x1b) >= 0 {
		line = escapes().ReplaceAll(line, nil)
	}
	line = line[bytes.LastIndexByte(bytes.TrimRight(line, "\r\n"), '\r')+1:]
	if !bytes.Equal(line, t.last) || !bytes.HasSuffix(line, []byte("\n")) {
		t.endRun()
		t.last = append(t.last[:0], line...)
	}
	if t.times++; t.times <= shownRepeats {
		_, _ = t.out.Write(line)
	}
	t.line = t.line[:0]
}

func (t *Tidier) endRun() {
	if hidden := t.times - shownRepeats; hidden == 1 {
		_, _ = t.out.Write(t.last)
	} else if hidden > 1 {
		fmt.Fprintf(t.out, "[the line above comes %d more times]\n", hidden)
	}
	t.times = 0
}
