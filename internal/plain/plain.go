// Package plain keeps text from repos and models harmless and bounded on its way to a terminal.
//
// Its functions replace the control characters with which text could steer a terminal, cut text between whole characters,
// and take passwords out of URLs.
package plain

import (
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"mars/internal/lazy"
)

// Text replaces the characters that would steer a terminal. Newlines and tabs stay.
func Text(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// Line is Text on one line, for table cells and messages.
func Line(s string) string { return Text(strings.Join(strings.Fields(s), " ")) }

// Cut returns at most limit bytes of s, ending at a character boundary, and whether it cut any.
func Cut(s string, limit int) (string, bool) {
	if len(s) <= limit {
		return s, false
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit], true
}

// Writer passes each write through Text. A write must hold whole characters.
func Writer(w io.Writer) io.Writer { return writer{w} }

type writer struct{ out io.Writer }

func (w writer) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.out, Text(string(p)))
	return len(p), err
}

// WithoutPasswords drops the user and password from each HTTP URL in s, even one that does not parse.
func WithoutPasswords(s string) string { return userInfo().ReplaceAllString(s, "$1") }

var userInfo = lazy.Regexp(`(?i)(https?://)(?:[^\s/:@]*:\S*|[^\s/@]*)@`)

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
