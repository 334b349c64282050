package tools

import (
	"context"
	"errors"

	"mars/internal/git"
)

func init() {
	register(Tool{
		Name:        "git_show",
		Description: "Show a commit: its author, its message and its diff. With file, show that file as the commit has it.",
		Access:      ReadOnly,
	}, gitShow)
}

type gitShowArgs struct {
	pathsArgs
	Commit string `json:"commit" default:"HEAD" help:"A commit, branch or tag."`
	File   string `json:"file" help:"A file to show whole, in place of the diff."`
}

type gitShowResult struct {
	Commit    string `json:"commit"`
	Content   string `json:"content"`
	Truncated bool   `json:"truncated"`
}

func (r gitShowResult) Text() string    { return r.Content }
func (r gitShowResult) truncated() bool { return r.Truncated }

func gitShow(ctx context.Context, s *Session, a gitShowArgs) (r gitShowResult, err error) {
	if r.Commit, err = s.commitInHistory(ctx, "commit", a.Commit); err != nil {
		return r, err
	}
	shown := &capture{limit: s.MaxOutputBytes}
	if a.File == "" {
		err = s.readGit(ctx, shown, a.Paths, "show", "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short",
			"--format=medium", "--diff-merges=first-parent", "--stat", "--patch", r.Commit)
	} else if a.File, err = s.locate(a.File); err == nil {
		err = s.streamGit(ctx, shown, "cat-file", "blob", r.Commit+":"+a.File)
	}
	r.Content, r.Truncated = shown.text(s.MaxOutputBytes)
	return r, err
}

// commitInHistory resolves a revision that a branch, a tag or HEAD reaches. A stash is not one, and may hold a person's
// untracked credential files.
func (s *Session) commitInHistory(ctx context.Context, argument, revision string) (string, error) {
	if err := s.needCheckout(ctx); err != nil {
		return "", err
	}
	commit, err := git.Commit(ctx, s.Root, revision)
	if errors.Is(err, git.ErrNoCommit) {
		return "", badArgument(argument, "names no commit")
	} else if err != nil {
		return "", err
	}
	unreached, err := git.Text(ctx, s.Root, "rev-list", "--max-count=1", commit, "--not", "HEAD", "--branches", "--tags", "--remotes", "--")
	if unreached != "" {
		return "", badArgument(argument, "is on no branch or tag")
	}
	return commit, err
}
