package tools

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"mars/internal/failure"
)

func init() {
	register(Tool{
		Name: "file_edit",
		Description: "Replace text in a file: give old and new, or several edits. Each old text must occur exactly once. " +
			"The edits apply in order, all or none, and the rest of the file is left byte for byte.",
		Access: Mutating,
	}, fileEdit)
}

const largestEditedFile = 32 << 20

type fileEditArgs struct {
	Path  string     `json:"path" required:"true" help:"The file, relative to the repo's root."`
	Old   *string    `json:"old" blank:"ok" help:"The exact text to replace, with enough around it to be unique."`
	New   *string    `json:"new" blank:"ok" help:"The text to put in its place."`
	Edits []editArgs `json:"edits" help:"Several replacements, in place of old and new."`
}

type editArgs struct {
	Old string `json:"old" required:"true" blank:"ok" help:"The exact text to replace."`
	New string `json:"new" required:"true" blank:"ok" help:"The text to put in its place."`
}

// list gives the call's edits, however they were written.
func (a fileEditArgs) list() ([]editArgs, error) {
	edits := a.Edits
	switch single := a.Old != nil && *a.Old != ""; {
	case len(edits) > 0 && single:
		return nil, badArgument("edits", `cannot be given with "old"`)
	case len(edits) == 0 && a.Old == nil:
		return nil, badArgument("old", `or "edits" is required`)
	case len(edits) == 0 && a.New == nil:
		return nil, badArgument("new", "is required")
	case len(edits) == 0:
		edits = []editArgs{{*a.Old, *a.New}}
	}
	if slices.ContainsFunc(edits, func(edit editArgs) bool { return edit.Old == "" }) {
		return nil, badArgument("old", "must not be empty; file_write makes a new file")
	}
	return edits, nil
}

type fileEditResult struct {
	Path string `json:"path"`
	// Line is where the first edit began, and Lines where each did when it was made.
	Line  int   `json:"line"`
	Lines []int `json:"lines"`
	syntaxWarning
}

func (r fileEditResult) Text() string {
	lines := make([]string, len(r.Lines))
	for i, line := range r.Lines {
		lines[i] = strconv.Itoa(line)
	}
	return fmt.Sprintf("edited %s:%s%s", r.Path, strings.Join(lines, ", "), r.note())
}

func fileEdit(ctx context.Context, s *Session, a fileEditArgs) (fileEditResult, error) {
	edits, err := a.list()
	if err != nil {
		return fileEditResult{}, err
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
	r, edited := fileEditResult{Path: name}, string(content)
	for i, edit := range edits {
		if edited, r.Line, err = replaceOnce(edited, edit.Old, edit.New); err != nil && len(edits) > 1 {
			return r, fmt.Errorf("%s is unchanged: edit %d: %w", name, i+1, err)
		} else if err != nil {
			return r, fmt.Errorf("%s: %w", name, err)
		}
		r.Lines = append(r.Lines, r.Line)
	}
	own := s.wrote(name)
	if err = s.save(name, []byte(edited)); err == nil && own {
		s.authored.Store(name, s.stamp(name))
	}
	r.Line, r.syntaxWarning = r.Lines[0], warnOfSyntax(ctx, name, content, []byte(edited))
	return r, err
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
		return "", 0, notInFile(content, old)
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

// notInFile is the error for a text that a file lacks. It quotes the lines that come nearest, so that the
// caller can correct itself without another read.
func notInFile(content, old string) error {
	refusal := failure.New(failure.Refused, `"old" does not occur`)
	line, text := nearestLines(content, old)
	if line == 0 {
		return refusal.Try("read the lines again, and copy them exactly, white space included")
	}
	return refusal.Try("copy the text exactly, white space included. The nearest, at line %d, is %s", line, strconv.Quote(text))
}

// nearestLines finds the run of lines, as long as old, that has the most words in common with it. The line is 0
// if no run is at least half alike. A window slides over the file once, so the time is linear.
func nearestLines(content, old string) (line int, text string) {
	const longestQuote = 2000
	words := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	wanted, missing := words(old), map[string]int{}
	for _, word := range wanted {
		missing[word]++
	}
	lines, height := strings.Split(content, "\n"), strings.Count(strings.Trim(old, "\r\n"), "\n")+1
	shared, inWindow, best := 0, 0, 0.0
	for end := range lines {
		for _, word := range words(lines[end]) {
			inWindow++
			if missing[word]--; missing[word] >= 0 {
				shared++
			}
		}
		if end >= height {
			for _, word := range words(lines[end-height]) {
				inWindow--
				if missing[word]++; missing[word] > 0 {
					shared--
				}
			}
		}
		if likeness := 2 * float64(shared) / float64(max(len(wanted)+inWindow, 1)); likeness >= 0.5 && likeness > best {
			best, line = likeness, max(end-height+1, 0)+1
		}
	}
	if line == 0 {
		return 0, ""
	}
	return line, prefix(strings.Join(lines[line-1:min(line-1+height, len(lines))], "\n"), longestQuote)
}
