package tools

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"mars/internal/failure"
)

func init() {
	register(Tool{
		Name:        "file_edit",
		Description: "Replace one piece of text in a file. The text must occur exactly once; the rest of the file is left byte for byte.",
		Access:      Mutating,
	}, fileEdit)
}

const largestEditedFile = 32 << 20

type fileEditArgs struct {
	Path string `json:"path" required:"true" help:"The file, relative to the repo's root."`
	Old  string `json:"old" required:"true" blank:"ok" help:"The exact text to replace, with enough around it to be unique."`
	New  string `json:"new" required:"true" blank:"ok" help:"The text to put in its place."`
}

type fileEditResult struct {
	Path string `json:"path"`
	Line int    `json:"line"`
}

func (r fileEditResult) Text() string { return fmt.Sprintf("edited %s:%d", r.Path, r.Line) }

func fileEdit(ctx context.Context, s *Session, a fileEditArgs) (fileEditResult, error) {
	if a.Old == "" {
		return fileEditResult{}, badArgument("old", "must not be empty; file_write makes a new file")
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	name, err := s.writable(ctx, a.Path)
	if err != nil {
		return fileEditResult{}, err
	}
	file, _, err := s.openText(ctx, name)
	if err != nil {
		return fileEditResult{}, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, largestEditedFile+1))
	if err != nil {
		return fileEditResult{}, fmt.Errorf("read %s: %w", name, err)
	}
	if len(content) > largestEditedFile {
		return fileEditResult{}, failure.New(failure.Refused, "%s is larger than 32 MiB", name).Try("edit it with shell_exec")
	}
	edited, line, err := replaceOnce(string(content), a.Old, a.New)
	if err != nil {
		return fileEditResult{}, fmt.Errorf("%s: %w", name, err)
	}
	own := s.wrote(name)
	if err = s.save(name, []byte(edited)); err == nil && own {
		s.authored.Store(name, s.stamp(name))
	}
	return fileEditResult{name, line}, err
}

// replaceOnce takes LF and CRLF for the same, since a model cannot see which a
// file has. New lines end as the line that they go into does.
func replaceOnce(content, old, replacement string) (edited string, line int, err error) {
	toLF := strings.NewReplacer("\r\n", "\n")
	pattern, err := regexp.Compile(strings.ReplaceAll(regexp.QuoteMeta(toLF.Replace(old)), "\n", `\r?\n`))
	if err != nil {
		return "", 0, badArgument("old", "is too long")
	}
	lineAt := func(offset int) int { return 1 + strings.Count(content[:offset], "\n") }
	at := pattern.FindStringIndex(content)
	if at == nil {
		return "", 0, failure.New(failure.Refused, `"old" does not occur`).Try("read the lines again, and copy them exactly, white space included")
	}
	next := at[0] + 1
	if strings.HasPrefix(content[at[0]:], "\r\n") {
		next++
	}
	if again := pattern.FindStringIndex(content[next:]); again != nil {
		return "", 0, failure.New(failure.Refused, `"old" occurs more than once, at lines %d and %d`, lineAt(at[0]), lineAt(next+again[0])).
			Try("include more of the lines around it")
	}
	lineEnd := strings.LastIndexByte(content, '\n')
	if i := strings.IndexByte(content[at[0]:], '\n'); i >= 0 {
		lineEnd = at[0] + i
	}
	if lineEnd > 0 && content[lineEnd-1] == '\r' {
		replacement = strings.ReplaceAll(toLF.Replace(replacement), "\n", "\r\n")
	}
	return content[:at[0]] + replacement + content[at[1]:], lineAt(at[0]), nil
}
