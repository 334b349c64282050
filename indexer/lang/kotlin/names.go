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

func disguiseModifiers(src []byte) []byte {
	src = slices.Clone(src)
	for line := range bytes.Lines(src) {
		line = bytes.TrimLeft(line, " \t")
		end := bytes.IndexAny(line, " .(")
		if end > 0 && isModifier(string(line[:end])) && (line[end] != ' ' || bytes.HasPrefix(line[end:], []byte(" = "))) {
			line[end-1] -= 'a' - 'A'
		}
	}
	return src
}

func nameOf(identifier syntax.Node) string {
	name := strings.Trim(identifier.Text(), "`")
	if last := len(name) - 1; last > 0 && name[last] <= 'Z' && isModifier(name[:last]+strings.ToLower(name[last:])) {
		return strings.ToLower(name)
	}
	return name
}
