package lsp

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"mars/internal/failure"
)

const maxFileBytes = 8 << 20

// source is a file's text as a server gets it: valid UTF-8, with no byte-order mark.
type source struct {
	text string
	// lines are the lines as mars counts them, without their ends. A lone CR ends one only in a file that has no LF.
	lines []string
	// ownStarts and serverStarts are set for a text with a lone CR, on which mars and a server may disagree.
	// They hold the offset of each line, in UTF-16 code units.
	ownStarts, serverStarts []int

	hadBOM, hadBadBytes bool
}

// oddLineEnds end a line for TypeScript, but not for the protocol or for mars.
var oddLineEnds = strings.NewReplacer("\u2028", " ", "\u2029", " ")

// readSource reads a file that lies under dir, even with its symlinks followed.
func readSource(dir, name string) (source, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return source{}, err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe must not hang the call
	if err != nil {
		return source{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return source{}, err
	}
	if len(data) > maxFileBytes {
		return source{}, failure.New(failure.Refused, "%s is over %d MiB, the limit for language servers", name, maxFileBytes>>20)
	}
	text, hadBOM := strings.CutPrefix(string(bytes.Runes(data)), "\uFEFF") // each bad byte becomes one character
	text = oddLineEnds.Replace(text)
	lineEnd := "\n"
	if !strings.Contains(text, "\n") {
		lineEnd = "\r"
	}
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), lineEnd)
	return source{text: text, lines: lines, hadBOM: hadBOM, hadBadBytes: !utf8.Valid(data)}, nil
}

// forServer prepares a source for one server. The protocol says that a lone CR ends a line, and most servers agree.
// Those get an LF in its place, which leaves them no room for doubt.
func (s source) forServer(onlyLFEndsLines bool) source {
	if strings.Count(s.text, "\r") == strings.Count(s.text, "\r\n") {
		return s
	}
	withLF := strings.NewReplacer("\r\n", "\r\n", "\r", "\n").Replace(s.text)
	if s.ownStarts = lineStarts(s.text); !strings.Contains(s.text, "\n") {
		s.ownStarts = lineStarts(withLF)
	}
	if !onlyLFEndsLines {
		s.text = withLF
	}
	s.serverStarts = lineStarts(s.text)
	return s
}

func lineStarts(text string) []int {
	starts, offset := []int{0}, 0
	for _, r := range text {
		if offset += utf16.RuneLen(r); r == '\n' {
			starts = append(starts, offset)
		}
	}
	return starts
}

// own turns a server's position into the same one among the lines that mars counts.
func (s source) own(at position) position { return renumber(at, s.serverStarts, s.ownStarts) }

func renumber(at position, from, to []int) position {
	if at.Line < 0 || at.Line >= len(from) || at.Character < 0 {
		return at
	}
	offset := from[at.Line] + at.Character
	next, _ := slices.BinarySearch(to, offset+1)
	return position{next - 1, offset - to[next-1]}
}

// line gives a line by its number from 0, or "" where there is none.
func (s source) line(n int) string {
	if n < 0 || n >= len(s.lines) {
		return ""
	}
	return s.lines[n]
}

// position converts a line and a column in characters, both from 1, into a server's position.
func (s source) position(line, column int) (position, error) {
	if line < 1 || line > len(s.lines) {
		return position{}, fmt.Errorf("there is no line %d", line)
	}
	characters := []rune(s.lines[line-1])
	if column < 1 || column > len(characters)+1 {
		return position{}, fmt.Errorf("line %d has %d characters, so no column %d", line, len(characters), column)
	}
	return renumber(position{line - 1, len(utf16.Encode(characters[:column-1]))}, s.ownStarts, s.serverStarts), nil
}

// column is the inverse of position. Past the text that is known, a code unit counts as a character.
func (s source) column(at position) int {
	at = s.own(at)
	column, units := 1, at.Character
	for _, r := range s.line(at.Line) {
		if units <= 0 {
			break
		}
		column, units = column+1, units-utf16.RuneLen(r)
	}
	return column + max(units, 0)
}

// wordAt gives the identifier that holds a position or ends at it.
func (s source) wordAt(at position) string {
	characters := []rune(s.line(s.own(at).Line))
	start := min(s.column(at)-1, len(characters))
	end := start
	for start > 0 && inWord(characters[start-1]) {
		start--
	}
	for end < len(characters) && inWord(characters[end]) {
		end++
	}
	return string(characters[start:end])
}

// Columns lists where name stands in line as a whole identifier, in characters from 1.
func Columns(line, name string) []int {
	var columns []int
	for from, column := 0, 1; name != ""; {
		i := strings.Index(line[from:], name)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(name)
		before, _ := utf8.DecodeLastRuneInString(line[:start])
		after, _ := utf8.DecodeRuneInString(line[end:])
		if !inWord(before) && !inWord(after) {
			columns = append(columns, column+utf8.RuneCountInString(line[from:start]))
		}
		from, column = end, column+utf8.RuneCountInString(line[from:end])
	}
	return columns
}

func inWord(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}
