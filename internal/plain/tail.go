package plain

import "strings"

// Tail keeps the last Limit bytes written to it: the end of a command's output, where its error is.
type Tail struct {
	Limit int
	kept  []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(len(t.kept)-t.Limit, 0):]
	return len(p), nil
}

func (t *Tail) String() string { return strings.ToValidUTF8(string(t.kept), "") }
