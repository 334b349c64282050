package plain

import "testing"

func TestTextCannotSteerATerminal(t *testing.T) {
	if got, want := Text("a\x1b[2J\u009b\u202e\rb\r\n\tc\xff"), "a\ufffd[2J\ufffd\ufffd\ufffdb\n\tc\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCutKeepsCharactersWhole(t *testing.T) {
	for limit, want := range []string{"", "a", "a", "aé"} {
		if got, cut := Cut("aé", limit); got != want || cut != (want != "aé") {
			t.Errorf("Cut at %d = %q, %v", limit, got, cut)
		}
	}
}
