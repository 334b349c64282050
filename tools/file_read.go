package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

func init() {
	register(Tool{
		Name: "file_read",
		Description: "Read a text file of the repo. Each line follows its number and a tab, which are not part of the file. " +
			"Give start_line and end_line to read only the part you need.",
		Access: ReadOnly,
	}, fileRead)
}

type fileReadArgs struct {
	Path      string `json:"path" required:"true" help:"The file, relative to the repo's root."`
	StartLine int    `json:"start_line" min:"0" help:"The first line to read, from 1."`
	EndLine   int    `json:"end_line" min:"0" help:"The last line to read."`
}

type fileReadResult struct {
	Path       string `json:"path"`
	StartLine  int    `json:"start_line"`
	EndLine    int    `json:"end_line"`
	TotalLines int    `json:"total_lines"`
	Content    string `json:"content"`
	Truncated  bool   `json:"truncated"`

	whole bool
}

func (r fileReadResult) Text() string {
	switch {
	case r.TotalLines == 0:
		return r.Path + " is empty"
	case r.Truncated:
		return fmt.Sprintf("%s\n[truncated after line %d of %d: go on with start_line]", numberLines(r.Content, r.StartLine), r.EndLine,
			r.TotalLines)
	case r.whole:
		return numberLines(r.Content, 1)
	}
	return fmt.Sprintf("%s:%d-%d (of %d lines)\n%s", r.Path, r.StartLine, r.EndLine, r.TotalLines, numberLines(r.Content, r.StartLine))
}

// numberLines puts each line's number and a tab before it.
func numberLines(text string, first int) string {
	var numbered strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintf(&numbered, "%d\t%s", first, line)
		first++
	}
	return numbered.String()
}

func (r fileReadResult) truncated() bool { return r.Truncated }

func (r fileReadResult) exploration() exploration {
	if r.whole {
		return bulkRead
	}
	return narrow
}

func fileRead(ctx context.Context, s *Session, a fileReadArgs) (fileReadResult, error) {
	r := fileReadResult{StartLine: max(a.StartLine, 1), whole: a.StartLine == 0 && a.EndLine == 0}
	if a.EndLine != 0 && a.EndLine < r.StartLine {
		return r, badArgument("end_line", "is before start_line")
	}
	file, name, err := s.openText(ctx, a.Path)
	if err != nil {
		return r, err
	}
	defer file.Close()
	r.Path = name

	var content []byte
	lines := bufio.NewReaderSize(file, 64<<10)
	for atStart := true; err == nil || errors.Is(err, bufio.ErrBufferFull); err = cmp.Or(ctx.Err(), err) {
		var part []byte
		if part, err = lines.ReadSlice('\n'); len(part) == 0 {
			continue
		}
		if atStart {
			r.TotalLines++
		}
		atStart = bytes.HasSuffix(part, []byte("\n"))
		if r.TotalLines >= r.StartLine && (a.EndLine == 0 || r.TotalLines <= a.EndLine) && len(content) <= s.MaxOutputBytes {
			content, r.EndLine = append(content, part...), r.TotalLines
		}
	}
	if !errors.Is(err, io.EOF) {
		return r, fmt.Errorf("read %s: %w", name, err)
	}
	if r.StartLine > max(r.TotalLines, 1) {
		return r, badArgument("start_line", "is past the end: %s has %s", name, count(r.TotalLines, "line", "lines"))
	}
	r.Content = validText(string(content))
	return r.fit(s.MaxOutputBytes), nil
}

// fit cuts the content after a whole line where it can, so that the reader knows where to go on.
func (r fileReadResult) fit(limit int) fileReadResult {
	if len(r.Text()) <= limit {
		return r
	}
	r.Truncated = true
	content := r.Content
	r.Content = ""
	room, kept := limit-len(r.Text()), 0
	r.EndLine = r.StartLine - 1
	for line := range strings.Lines(content) {
		room -= len(strconv.Itoa(r.EndLine+1)) + len("\t")
		if len(line) > room && kept > 0 {
			break
		}
		kept, r.EndLine = kept+len(prefix(line, room)), r.EndLine+1
		if room -= len(line); room <= 0 {
			break
		}
	}
	r.Content = strings.TrimSuffix(content[:kept], "\n")
	return r
}
