// Package docsync reads the header in which a source file names its docs. The header stands in the
// file's top comment, as a block:
//
//	MarsDocSync:
//	docs:
//	- docs/x.md
//
// or inline, as MarsDocSync: ["docs/x.md"]. Any comment syntax will do, a docstring too.
package docsync

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

const marker = "MarsDocSync:"

// HeadBytes is how much of a file Parse looks at, so callers need read no more.
const HeadBytes = 16 << 10

// Doc is one doc that a header names.
type Doc struct {
	Path string // cleaned, with forward slashes, relative to the repo's root
	Line int
}

// Parse returns the docs that the top comment of source names, in order.
func Parse(source []byte) []Doc {
	head := source[:min(len(source), HeadBytes)]
	if !bytes.Contains(head, []byte(marker)) {
		return nil
	}
	lines := topComment(strings.TrimPrefix(string(head), "\ufeff"))
	start := slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(l, marker) })
	if start < 0 {
		return nil
	}
	var docs []Doc
	inList := false
	for i := start; i < len(lines); i++ {
		line := strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(lines[i], marker), "docs:"))
		var items []string
		switch {
		case inList || strings.HasPrefix(line, "["):
			list, _, closed := strings.Cut(strings.TrimPrefix(line, "["), "]")
			items, inList = strings.Split(list, ","), !closed
		case strings.HasPrefix(line, "-"):
			items = []string{line[1:]}
		case line != "" && i == start:
			items = strings.Split(line, ",")
		case line != "", lines[i] == "" && len(docs) > 0:
			return docs
		}
		for _, item := range items {
			if p := cleanPath(item); p != "" {
				docs = append(docs, Doc{Path: p, Line: i + 1})
			}
		}
	}
	return docs
}

func cleanPath(item string) string {
	item, _, _ = strings.Cut(item, "#") // an anchor, or a YAML comment
	item = strings.Trim(item, " \t\"'`")
	if item == "" {
		return ""
	}
	return strings.TrimPrefix(path.Clean(strings.ReplaceAll(item, `\`, "/")), "/")
}

// topComment returns the lines before the first line of code, without their comment marks.
func topComment(text string) []string {
	var lines []string
	closer := "" // what ends the block comment that is open
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if closer == "" {
			var ok bool
			if line, closer, ok = openComment(line); !ok {
				break
			}
		}
		if closer != "" {
			if before, _, closed := strings.Cut(line, closer); closed {
				line, closer = before, ""
			}
			line = strings.TrimLeft(line, "*!")
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

// openComment strips the mark that starts a comment. Lines that must or may precede a top comment
// count as empty; ok is false for other code.
func openComment(line string) (text, closer string, ok bool) {
	for _, b := range [][2]string{{"/*", "*/"}, {"<!--", "-->"}, {`"""`, `"""`}, {`r"""`, `"""`}, {"'''", "'''"}} {
		if rest, found := strings.CutPrefix(line, b[0]); found {
			return rest, b[1], true
		}
	}
	for _, mark := range []string{"//", "#", "--", ";"} {
		if strings.HasPrefix(line, mark) {
			return strings.TrimLeft(line, mark+"!"), "", true
		}
	}
	for _, preamble := range []string{"package ", "<?", "<!", `"use `, "'use "} {
		if strings.HasPrefix(line, preamble) {
			return "", "", true
		}
	}
	return "", "", line == ""
}
