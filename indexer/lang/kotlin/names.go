package kotlin

import (
	"bytes"
	"slices"
	"strings"

	"mars/indexer/lang/syntax"
)

// A modifier is also an ordinary name, but the grammar takes `inline = true` for the start of a
// declaration, and then loses the class around it. Such a name is parsed with its last letter in
// capitals, and restored when it is read.

func isModifier(word string) bool {
	switch word {
	case "abstract", "actual", "annotation", "const", "data", "enum", "expect", "external", "final", "infix", "inline", "inner", "internal",
		"open", "operator", "override", "private", "protected", "public", "sealed", "suspend", "value", "vararg":
		return true
	}
	return false
}

func mendForGrammar(src []byte) []byte {
	src = slices.Clone(src)
	start, classEnd := 0, 0 // of this line, and of the code before it if that ends in a class's name
	for whole := range bytes.Lines(src) {
		line := bytes.TrimSpace(whole)
		end := bytes.IndexAny(line, " .(")
		if end > 0 && isModifier(string(line[:end])) && (line[end] != ' ' || bytes.HasPrefix(line[end:], []byte(" = "))) {
			line[end-1] -= 'a' - 'A'
		}
		if len(line) > 0 && line[0] != '/' && line[0] != '*' {
			const keyword = "constructor("
			if at := bytes.Index(whole, []byte(keyword)); at >= 0 && classEnd > 0 {
				openEarly(src[classEnd : start+at+len(keyword)])
			}
			if classEnd = 0; bytes.Contains(line, []byte("class ")) && !bytes.ContainsAny(line, `({}"/`) {
				classEnd = start + len(bytes.TrimRight(whole, "\r\n"))
			}
		}
		start += len(whole)
	}
	return src
}

// openEarly moves the parenthesis that ends a gap to its start, and keeps only the gap's line ends.
// The grammar does not expect a primary constructor on a line after its class's name.
func openEarly(gap []byte) {
	lines := bytes.Count(gap, []byte("\n"))
	copy(gap, "("+strings.Repeat("\n", lines)+strings.Repeat(" ", len(gap)))
}

func nameOf(identifier syntax.Node) string {
	name := strings.Trim(identifier.Text(), "`")
	if last := len(name) - 1; last > 0 && name[last] <= 'Z' && isModifier(name[:last]+strings.ToLower(name[last:])) {
		return strings.ToLower(name)
	}
	return name
}
