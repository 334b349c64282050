package tools

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"mars/internal/git"
)

func init() {
	register(Tool{
		Name:        "git_log",
		Description: "List the latest commits of the current branch, newest first.",
		Access:      ReadOnly,
	}, gitLog)
}

type gitLogArgs struct {
	pathsArgs
	Limit int `json:"limit" default:"20" min:"1" max:"2000" help:"The most commits to list."`
}

type loggedCommit struct {
	Commit  string `json:"commit"`
	Date    string `json:"date"`
	Author  string `json:"author"`
	Subject string `json:"subject"`
}

func (c loggedCommit) line() string {
	return fmt.Sprintf("%.10s %s %s: %s", c.Commit, c.Date, c.Author, c.Subject)
}

type gitLogResult struct {
	Commits []loggedCommit `json:"commits"`
	More    bool           `json:"more"`
}

func (r gitLogResult) Text() string {
	var lines []string
	for _, c := range r.Commits {
		lines = append(lines, c.line())
	}
	if len(lines) == 0 {
		return "no commits"
	}
	if r.More {
		lines = append(lines, "[there are older commits: raise limit]")
	}
	return strings.Join(lines, "\n")
}

func gitLog(ctx context.Context, s *Session, a gitLogArgs) (gitLogResult, error) {
	r := gitLogResult{Commits: []loggedCommit{}}
	if _, err := git.Commit(ctx, s.Root, "HEAD"); errors.Is(err, git.ErrNoCommit) {
		return r, s.needCheckout(ctx)
	}
	var out strings.Builder
	err := s.readGit(ctx, &out, a.Paths, "log", "-z", "--format=%H%x00%as%x00%an%x00%s", "--max-count="+strconv.Itoa(a.Limit+1), "HEAD")
	for f := strings.Split(out.String(), "\x00"); len(f) >= 4; f = f[4:] {
		r.Commits = append(r.Commits, loggedCommit{f[0], f[1], f[2], f[3]})
	}
	if r.More = len(r.Commits) > a.Limit; r.More {
		r.Commits = r.Commits[:a.Limit]
	}
	return r, err
}
