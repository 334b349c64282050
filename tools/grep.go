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
		Name:        "grep",
		Description: "Search the text of the repo's files, line by line. Git-ignored and binary files are left out. For a symbol or its uses, code_search and code_trace are more exact.",
		Access:      ReadOnly,
	}, grep)
}

const (
	longestSearchedLine = 16 << 20
	longestShownLine    = 300
)

type grepArgs struct {
	Pattern    string `json:"pattern" required:"true" help:"An RE2 regular expression; start it with (?i) to ignore case."`
	Glob       string `json:"glob" help:"Search only the files that match this glob, or that lie in this folder."`
	MaxMatches int    `json:"max_matches" default:"100" min:"1" max:"10000" help:"Stop after this many lines."`
}

type grepMatch struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

type grepResult struct {
	Matches []grepMatch `json:"matches"`
	// More is set when the search stopped at max_matches with more to find.
	More bool `json:"more"`
	// Unread are the files that could not be searched to their end.
	Unread []string `json:"unread"`
}

func (r grepResult) Text() string {
	var lines []string
	for _, m := range r.Matches {
		lines = append(lines, fmt.Sprintf("%s:%d:%s", m.Path, m.Line, m.Text))
	}
	if len(lines) == 0 {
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
	r := grepResult{Matches: []grepMatch{}, Unread: []string{}}
	pattern, err := regexp.Compile(a.Pattern)
	if err != nil {
		return r, badArgument("pattern", "is not RE2: %v", err)
	}
	paths, err := s.filesMatching(ctx, "glob", a.Glob)
	if err != nil {
		return r, err
	}
	buffer := make([]byte, 64<<10)
	for _, path := range paths {
		matches, err := s.grepFile(ctx, path, pattern, a.MaxMatches+1-len(r.Matches), buffer)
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

func (s *Session) grepFile(ctx context.Context, path string, pattern *regexp.Regexp, most int, buffer []byte) ([]grepMatch, error) {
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
	lines := bufio.NewScanner(file)
	lines.Buffer(buffer, longestSearchedLine)
	for n := 1; len(matches) < most && ctx.Err() == nil && lines.Scan(); n++ {
		line := lines.Bytes()
		if n == 1 {
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		if pattern.Match(line) {
			matches = append(matches, grepMatch{path, n, excerpt(string(line), pattern)})
		}
	}
	return matches, lines.Err()
}

// excerpt shortens a long line to the part around its first match.
func excerpt(line string, pattern *regexp.Regexp) string {
	if len(line) > longestShownLine {
		if start := pattern.FindStringIndex(line)[0] - longestShownLine/3; start > 0 {
			line = "…" + suffix(line, len(line)-start)
		}
		if len(line) > longestShownLine {
			line = prefix(line, longestShownLine) + "…"
		}
	}
	return validText(line)
}
