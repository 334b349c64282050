package change

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const devNull = "/dev/null"

// ErrNotADiff is returned for text in which no file's change is found.
var ErrNotADiff = errors.New("no file header found: pass a unified diff, as `git diff` prints it")

// Parse reads a unified diff, from git or from diff -u. Text between the files is passed over.
func Parse(diff string) ([]File, error) {
	p := parser{lines: splitLines(diff)}
	for p.next < len(p.lines) {
		if err := p.step(); err != nil {
			return nil, fmt.Errorf("line %d of the diff: %w", p.next, err)
		}
	}
	p.flush()
	if len(p.files) == 0 && strings.TrimSpace(diff) != "" {
		return nil, ErrNotADiff
	}
	return Merge(p.files), nil
}

type parser struct {
	lines []string
	next  int
	files []File
	entry entry
}

// entry is the file being read.
type entry struct {
	from, to       string
	added, deleted bool
	renamed, named bool // named: its ---/+++ lines have been read
	hunks          []Hunk
}

func (p *parser) step() error {
	line := p.lines[p.next]
	p.next++
	word, rest, _ := strings.Cut(line, " ")
	switch {
	case strings.HasPrefix(line, "diff --git "):
		p.flush()
		p.entry.from, p.entry.to = gitPaths(strings.TrimPrefix(rest, "--git "))
	case word == "---" && p.next < len(p.lines) && strings.HasPrefix(p.lines[p.next], "+++ "):
		p.name(headerPath(rest), headerPath(p.lines[p.next][len("+++ "):]))
		p.next++
	case word == "@@":
		return p.hunk(rest)
	case p.entry.to != "" && !p.entry.named:
		p.entry.describe(line)
	}
	return nil
}

// describe reads one of git's extended header lines.
func (e *entry) describe(line string) {
	if name, ok := strings.CutPrefix(line, "rename from "); ok {
		e.from, e.renamed = unquote(name), true
	} else if name, ok := strings.CutPrefix(line, "rename to "); ok {
		e.to = unquote(name)
	} else if name, ok := strings.CutPrefix(line, "copy to "); ok {
		e.to, e.added = unquote(name), true
	}
	e.added = e.added || strings.HasPrefix(line, "new file mode")
	e.deleted = e.deleted || strings.HasPrefix(line, "deleted file mode")
}

// name reads a ---/+++ pair, which starts a file unless git's own header just did.
func (p *parser) name(from, to string) {
	if p.entry.named {
		p.flush()
	}
	e := &p.entry
	e.named = true
	e.added, e.deleted = e.added || from == devNull, e.deleted || to == devNull
	switch {
	case e.to != "":
	case e.deleted:
		e.to = strings.TrimPrefix(from, "a/")
	case e.added || strings.HasPrefix(from, "a/"):
		e.to = strings.TrimPrefix(to, "b/")
	default:
		e.to = to
	}
}

func (p *parser) flush() {
	e := p.entry
	p.entry = entry{}
	switch {
	case e.to == "":
	case e.renamed && e.from != "":
		p.files = append(p.files, File{Path: e.from, Deleted: true}, File{Path: e.to, Added: true})
	default:
		p.files = append(p.files, File{Path: e.to, Added: e.added, Deleted: e.deleted, Hunks: e.hunks})
	}
}

// hunk reads a hunk by its counts, so that a removed line such as "-- x" is not taken for a header.
func (p *parser) hunk(header string) error {
	fields := strings.Fields(header)
	if !p.entry.named || len(fields) < 2 {
		return errors.New("a hunk needs `--- a/PATH` and `+++ b/PATH` above it, and the form `@@ -1,2 +1,3 @@`")
	}
	oldStart, oldLeft, okOld := span(fields[0], "-")
	newStart, newLeft, okNew := span(fields[1], "+")
	if !okOld || !okNew {
		return fmt.Errorf("%q is not of the form `@@ -1,2 +1,3 @@`", "@@ "+header)
	}
	h := Hunk{OldStart: oldStart, NewStart: newStart}
	for ; (oldLeft > 0 || newLeft > 0) && p.next < len(p.lines); p.next++ {
		line := p.lines[p.next]
		if line == "" {
			line = " " // editors strip the space of an empty context line
		}
		op := line[0]
		if op == '\\' {
			continue
		}
		if op != ' ' && op != '-' && op != '+' {
			break
		}
		if op != '+' {
			oldLeft--
		}
		if op != '-' {
			newLeft--
		}
		h.Lines = append(h.Lines, Line{Op: op, Text: bare(line[1:])})
	}
	p.entry.hunks = append(p.entry.hunks, h)
	return nil
}

// span reads "-12,3" as the number of lines before the span, and its length.
func span(field, sign string) (before, length int, ok bool) {
	field, ok = strings.CutPrefix(field, sign)
	first, count, hasCount := strings.Cut(field, ",")
	if !hasCount {
		count = "1"
	}
	start, errStart := strconv.Atoi(first)
	length, errLength := strconv.Atoi(count)
	if length > 0 {
		start-- // an empty span names the line before it
	}
	return start, length, ok && errStart == nil && errLength == nil && start >= 0 && length >= 0
}

// gitPaths splits "a/x b/x". Both name one file unless a rename header follows, which then decides.
func gitPaths(pair string) (from, to string) {
	half := len(pair) / 2
	from, to = unquote(pair[:half]), unquote(strings.TrimPrefix(pair[half:], " "))
	if from != to { // any prefixes, as diff.mnemonicPrefix varies them
		_, from, _ = strings.Cut(from, "/")
		if _, rest, ok := strings.Cut(to, "/"); ok {
			to = rest
		}
	}
	return from, to
}

func headerPath(field string) string {
	field, _, _ = strings.Cut(field, "\t")
	return strings.TrimPrefix(unquote(field), "./")
}

// unquote undoes git's C-style quoting of unusual paths.
func unquote(name string) string {
	if strings.HasPrefix(name, `"`) {
		if plain, err := strconv.Unquote(name); err == nil {
			return plain
		}
	}
	return name
}
