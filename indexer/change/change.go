// Package change says what changed in a tree, down to the line.
//
// A change comes from git or from a unified diff that the caller holds. Either way only the hunks are
// kept: with the file as it is now, they give the other version, so a
// patch that is not applied yet works as well as one that is.
package change

import (
	"slices"
	"strings"
)

// File is the change to one path. A rename is a deletion and an addition.
type File struct {
	Path    string
	Added   bool
	Deleted bool
	// Hunks is empty when the lines are unknown: a binary or untracked file, or a bare path.
	Hunks []Hunk
}

// Hunk is one run of a unified diff.
type Hunk struct {
	// OldStart and NewStart count the lines that precede the hunk in each version.
	OldStart, NewStart int
	Lines              []Line
}

// Line is a line of a hunk, without its line ending.
type Line struct {
	Op   byte // ' ', '-' or '+'
	Text string
}

// Version is one side of a change.
type Version struct {
	Lines []string
	// Changed holds the 1-based numbers of the lines that the other version lacks, ascending.
	Changed []int
}

// Source returns the version's text.
func (v Version) Source() []byte { return []byte(strings.Join(v.Lines, "\n") + "\n") }

// Versions returns the file as it is and as it is on the other side of the change: the old version
// when the change is applied, the new one when it is not. ok is false when the hunks fit neither.
func (f File) Versions(current []byte) (here, other Version, ok bool) {
	if len(f.Hunks) == 0 {
		return here, other, false
	}
	lines := splitLines(string(current))
	// A deletion with no context fits anywhere as "applied", so a deleted file that still exists goes first.
	if !f.Deleted || len(lines) == 0 {
		if here, other, ok = f.replay(lines, '+'); ok {
			return here, other, true
		}
	}
	return f.replay(lines, '-')
}

// replay derives the other version from lines, which must hold the hunks' context and their own lines.
func (f File) replay(lines []string, own byte) (here, other Version, ok bool) {
	here.Lines = lines
	next := 0
	for _, h := range f.Hunks {
		start := h.NewStart
		if own == '-' {
			start = h.OldStart
		}
		if start < next || start > len(lines) {
			return here, other, false
		}
		other.Lines = append(other.Lines, lines[next:start]...)
		next = start
		for _, l := range h.Lines {
			if l.Op == ' ' || l.Op == own {
				if next == len(lines) || lines[next] != l.Text {
					return here, other, false
				}
				next++
			}
			if l.Op == own {
				here.Changed = append(here.Changed, next)
				continue
			}
			other.Lines = append(other.Lines, l.Text)
			if l.Op != ' ' {
				other.Changed = append(other.Changed, len(other.Lines))
			}
		}
	}
	other.Lines = append(other.Lines, lines[next:]...)
	return here, other, true
}

func splitLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, bare(line))
	}
	return lines
}

// bare drops what git and editors add or remove unseen: the line ending and a byte-order mark.
func bare(line string) string {
	return strings.TrimPrefix(strings.TrimRight(line, "\r\n"), "\ufeff")
}

// Merge sorts files by path and folds the entries of one path into one whose lines are unknown, since
// hunks of successive patches count lines in different versions.
func Merge(files []File) []File {
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	var merged []File
	for _, f := range files {
		if n := len(merged); n > 0 && merged[n-1].Path == f.Path {
			merged[n-1] = File{Path: f.Path, Deleted: f.Deleted}
			continue
		}
		merged = append(merged, f)
	}
	return merged
}
