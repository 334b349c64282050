package tools

import (
	"context"
	"fmt"
	"strings"
)

func init() {
	register(Tool{
		Name:        "git_status",
		Description: "Show the current branch, and the files that are staged, changed or untracked.",
		Access:      ReadOnly,
	}, gitStatus)
}

type changedFile struct {
	Path string `json:"path"`
	// Status is git's two letters: the index, then the work tree.
	Status string `json:"status"`
}

type gitStatusResult struct {
	Branch string        `json:"branch"`
	Clean  bool          `json:"clean"`
	Files  []changedFile `json:"files"`
}

func (r gitStatusResult) Text() string {
	var text strings.Builder
	if r.Branch == "" {
		text.WriteString("on no branch")
	} else {
		text.WriteString("on branch " + r.Branch)
	}
	if r.Clean {
		text.WriteString("\nno changes")
	}
	for _, f := range r.Files {
		fmt.Fprintf(&text, "\n%s %s", f.Status, f.Path)
	}
	return text.String()
}

func gitStatus(ctx context.Context, s *Session, a pathsArgs) (r gitStatusResult, err error) {
	var out strings.Builder
	// To see whether a submodule is dirty, git would run inside it, under its settings.
	err = s.readGit(ctx, &out, a.Paths, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
	if err != nil {
		return r, err
	}
	r.Files = []changedFile{}
	for entry := range strings.SplitSeq(out.String(), "\x00") {
		if len(entry) > 3 {
			r.Files = append(r.Files, changedFile{entry[3:], entry[:2]})
		}
	}
	r.Clean = len(r.Files) == 0
	r.Branch, err = s.currentBranch(ctx)
	return r, err
}
