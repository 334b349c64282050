package plain

import (
	"strings"
	"testing"
)

func TestTidier(t *testing.T) {
	for in, want := range map[string]string{
		"\x1b[31;1mFAIL\x1b[0m a\x1b(B\n":                   "FAIL a\n",
		"\x1b]8;;file:///a\x1b\\link\x1b]8;;\x07\n":         "link\n",
		"10%\r50%\r100%\r\nnext\r\nend":                     "100%\r\nnext\r\nend",
		strings.Repeat("a\n", 4) + "b\n":                    strings.Repeat("a\n", 4) + "b\n",
		strings.Repeat("a\n", 50) + "b\n":                   "a\na\na\n[the line above comes 47 more times]\nb\n",
		strings.Repeat("\x1b[2mwait\n", 9):                  "wait\nwait\nwait\n[the line above comes 6 more times]\n",
		strings.Repeat("x", 6*longestHeldLine) + "\nlast\n": strings.Repeat("x", 6*longestHeldLine) + "\nlast\n",
	} {
		var got strings.Builder
		tidier := NewTidier(&got)
		for i := range len(in) {
			_, _ = tidier.Write([]byte{in[i]})
		}
		if tidier.Flush(); got.String() != want {
			t.Errorf("%.60q gave %.60q", in, got.String())
		}
	}
}
