package tools

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
)

func init() {
	register(Tool{
		Name: "grep",
		Description: "Search the text of the repo's files, line by line. Binary files are left out, and so are git-ignored ones " +
			"unless glob names them or their folder. For a symbol or its uses, code_search and code_trace are more exact.",
		Access: ReadOnly,
	}, grep)
}

const (
	longestSearchedLine = 16 << 20
	longestShownLine    = 300
)

type grepArgs struct {
	Pattern    string `json:"pattern" required:"true" help:"An RE2 regular expression; start it with (?i) to ignore case."`
	Glob       string `json:"glob" help:"Search only the files that match this glob, or that lie in this folder."`
	Context    int    `json:"context" min:"0" max:"50" help:"Show this many lines before and after each match."`
	MaxMatches int    `json:"max_matches" default:"100" min:"1" max:"10000" help:"Stop after this many lines."`
}

type grepMatch struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
	// Before and After are the lines of context. No line is given twice.
	Before []string `json:"before,omitempty"`
	After  []string `json:"after,omitempty"`
}

type grepResult struct {
	Matches []grepMatch `json:"matches"`
	// More is set when the search stopped at max_matches with more to find.
	More bool `json:"more"`
	// Unread are the files that could not be searched to their end.
	Unread []string `json:"unread"`
	// Files is how many files the glob took.
	Files int `json:"files"`

	withContext bool
}

// touches reports whether next, with its context, begins on the line after this match's.
func (m grepMatch) touches(next grepMatch) bool {
	return m.Path == next.Path && m.Line+len(m.After)+1 == next.Line-len(next.Before)
}

func (r grepResult) Text() string {
	var lines []string
	for i, m := range r.Matches {
		if r.withContext && i > 0 && !r.Matches[i-1].touches(m) {
			lines = append(lines, "--")
		}
		for n, text := range m.Before {
			lines = append(lines, fmt.Sprintf("%s-%d-%s", m.Path, m.Line-len(m.Before)+n, text))
		}
		lines = append(lines, fmt.Sprintf("%s:%d:%s", m.Path, m.Line, m.Text))
		for n, text := range m.After {
			lines = append(lines, fmt.Sprintf("%s-%d-%s", m.Path, m.Line+1+n, text))
		}
	}
	if r.Files == 0 {
		lines = append(lines, "nothing was searched: no file matches the glob. Git-ignored files count only if it starts with their folder")
	} else if len(lines) == 0 {
		lines = append(lines, "no line matches")
	}
	if r.More {
		lines = append(lines, "[more lines match: narrow the search, or raise max_matches]")
	}
	if len(r.Unread) > 0 {
		lines = append(lines, "[could not read: "+strings.Join(r.Unread, ", ")+"]")
	}
	return strings.Join(lines, "\n")
}

func (grepResult) exploration() exploration { return broadSearch }

func grep(ctx context.Context, s *Session, a grepArgs) (grepResult, error) {
	r := grepResult{Matches: []grepMatch{}, Unread: []string{}, withContext: a.Context > 0}
	pattern, err := regexp.Compile(a.Pattern)
	if err != nil {
		return r, badArgument("pattern", "is not RE2: %v", err)
	}
	paths, err := s.filesMatching(ctx, "glob", a.Glob)
	if err != nil {
		return r, err
	}
	r.Files = len(paths)
	buffer := make([]byte, 64<<10)
	for _, path := range paths {
		matches, err := s.grepFile(ctx, path, pattern, a.MaxMatches+1-len(r.Matches), a.Context, buffer)
		if ctx.Err() != nil {
			return r, ctx.Err()
		}
		if err != nil {
			r.Unread = append(r.Unread, path)
		}
		if r.Matches = append(r.Matches, matches...); len(r.Matches) > a.MaxMatches {
			r.Matches, r.More = r.Matches[:a.MaxMatches], true
			break
		}
	}
	return r, nil
}

func (s *Session) grepFile(
	ctx context.Context, path string, pattern *regexp.Regexp, most, around int, buffer []byte,
) ([]grepMatch, error) {
	if info, err := s.files.Lstat(path); err != nil || info.Mode()&os.ModeType != 0 {
		return nil, err // a symlink's target is searched under its own name, or not at all
	}
	file, head, err := s.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if isBinary(head) || s.refuseCredential(ctx, path, head) != nil {
		return nil, nil // not searched, by design
	}
	var matches []grepMatch
	var before []string
	lines := bufio.NewScanner(file)
	lines.Buffer(buffer, longestSearchedLine)
	for n := 1; len(matches) < most && ctx.Err() == nil && lines.Scan(); n++ {
		line := lines.Bytes()
		if n == 1 {
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		switch last := len(matches) - 1; {
		case pattern.Match(line):
			matches, before = append(matches, grepMatch{Path: path, Line: n, Text: excerpt(string(line), pattern), Before: before}), nil
		case last >= 0 && n-matches[last].Line <= around:
			matches[last].After = append(matches[last].After, excerpt(string(line), pattern))
		case around > 0:
			before = append(before[max(len(before)+1-around, 0):], excerpt(string(line), pattern))
		}
	}
	return matches, lines.Err()
}

// excerpt shortens a long line to the part around its first match, or to its start.
func excerpt(line string, pattern *regexp.Regexp) string {
	if len(line) > longestShownLine {
		if at := pattern.FindStringIndex(line); at != nil && at[0] > longestShownLine/3 {
			line = "…" + suffix(line, len(line)-at[0]+longestShownLine/3)
		}
		if len(line) > longestShownLine {
			line = prefix(line, longestShownLine) + "…"
		}
	}
	return validText(line)
}
