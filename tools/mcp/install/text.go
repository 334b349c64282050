package install

import "strings"

// blanks is white space in JSON and in TOML.
const blanks = " \t\r\n"

// lineEnding returns the one that the text's first line has.
func lineEnding(text string) string {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// lineEnd returns where the line that holds offset ends, before its line ending.
func lineEnd(text string, offset int) int {
	if n := strings.IndexAny(text[offset:], "\r\n"); n >= 0 {
		return offset + n
	}
	return len(text)
}

// indentAt returns the white space that starts the line which holds offset.
func indentAt(text string, offset int) string {
	line := text[lineStart(text, offset):offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// beforeBlanks moves an offset back over white space.
func beforeBlanks(text string, offset int) int { return len(strings.TrimRight(text[:offset], blanks)) }

func splice(text string, start, end int, with string) string { return text[:start] + with + text[end:] }
