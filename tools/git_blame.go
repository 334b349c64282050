package tools

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

func init() {
	register(Tool{
		Name:        "git_blame",
		Description: "Show which commit last changed each of a file's lines. git_show then says why.",
		Access:      ReadOnly,
	}, gitBlame)
}

const blamedLines = 200

type gitBlameArgs struct {
	Path      string `json:"path" required:"true" help:"The file, relative to the repo's root."`
	StartLine int    `json:"start_line" default:"1" min:"1" help:"The first line."`
	EndLine   int    `json:"end_line" min:"0" help:"The last line; without it, 200 lines are shown."`
}

// blamedRun is lines in a row that one commit wrote. Commit is empty for lines that are not committed.
type blamedRun struct {
	loggedCommit
	StartLine int    `json:"start_line"`
	Content   string `json:"content"`
}

type gitBlameResult struct {
	Runs []blamedRun `json:"runs"`
}

func (r gitBlameResult) Text() string {
	var text strings.Builder
	for _, run := range r.Runs {
		if run.Commit == "" {
			text.WriteString("not committed\n")
		} else {
			text.WriteString(run.line() + "\n")
		}
		text.WriteString(numberLines(run.Content, run.StartLine))
	}
	return text.String()
}

func gitBlame(ctx context.Context, s *Session, a gitBlameArgs) (gitBlameResult, error) {
	r := gitBlameResult{Runs: []blamedRun{}}
	if a.EndLine == 0 {
		a.EndLine = a.StartLine + blamedLines - 1
	} else if a.EndLine < a.StartLine {
		return r, badArgument("end_line", "is before start_line")
	}
	if err := s.needCheckout(ctx); err != nil {
		return r, err
	}
	file, name, err := s.openText(ctx, a.Path)
	if err != nil {
		return r, err
	}
	_ = file.Close() // it was opened only to see that the caller may read it
	var out strings.Builder
	// The repo's settings could name any file on the host as its list of revisions, which git quotes in its error.
	err = s.streamGit(ctx, &out, "blame", "--line-porcelain", "--no-textconv", "--no-ignore-revs-file",
		fmt.Sprintf("-L%d,%d", a.StartLine, a.EndLine), "--", name)
	r.read(out.String(), a.StartLine)
	return r, err
}

// read takes in git's --line-porcelain format: for each line the commit's id, headers, and the line after a tab.
func (r *gitBlameResult) read(porcelain string, line int) {
	var commit loggedCommit
	for row := range strings.Lines(porcelain) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(row, "\n"), " "); {
		case row[0] == '\t':
			if strings.Trim(commit.Commit, "0") == "" {
				commit = loggedCommit{}
			}
			if len(r.Runs) == 0 || r.Runs[len(r.Runs)-1].Commit != commit.Commit {
				r.Runs = append(r.Runs, blamedRun{loggedCommit: commit, StartLine: line})
			}
			r.Runs[len(r.Runs)-1].Content += validText(row[1:])
			commit, line = loggedCommit{}, line+1
		case commit.Commit == "":
			commit.Commit = key
		case key == "author":
			commit.Author = value
		case key == "author-time":
			seconds, _ := strconv.ParseInt(value, 10, 64) // git wrote it
			commit.Date = time.Unix(seconds, 0).UTC().Format(time.DateOnly)
		case key == "summary":
			commit.Subject = value
		}
	}
}
