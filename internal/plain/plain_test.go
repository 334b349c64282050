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

func TestWithoutPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"read 'http://u:a/b@c@example.com/x.git' failed": "read 'http://example.com/x.git' failed",
		"https://token@example.com/x":                    "https://example.com/x",
		"https://example.com/@team/x":                    "https://example.com/@team/x",
		"ssh://git@example.com/x":                        "ssh://git@example.com/x",
	} {
		if got := WithoutPasswords(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
