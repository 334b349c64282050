package tools

import (
	"context"
	"fmt"
	"slices"

	"mars/internal/git"
)

func init() {
	register(Tool{
		Name: "git_commit",
		Description: "Stage and commit the given paths, or all changes. " +
			"Untracked credential files are left out, and so are large new files that you do not name. No hook runs.",
		Access:  Mutating,
		Timeout: 2 * gitTimeout,
	}, gitCommit)
}

type gitCommitArgs struct {
	Message string   `json:"message" required:"true" help:"The commit message."`
	Paths   []string `json:"paths" help:"Commit only these files or folders."`
}

type gitCommitResult struct {
	processResult
	Commit string `json:"commit,omitempty"`
}

func gitCommit(ctx context.Context, s *Session, a gitCommitArgs) (r gitCommitResult, err error) {
	specs, err := s.pathspecs(ctx, a.Paths)
	if err != nil {
		return r, err
	}
	untracked, err := s.untracked(ctx, specs)
	if err != nil {
		return r, err
	}
	var notes []string
	if spared := s.stillSpared(a.Paths); len(spared) > 0 {
		for _, name := range spared {
			specs = append(specs, ":(exclude,literal)"+name)
		}
		notes = append(notes, fmt.Sprintf("left out what was uncommitted before this job began (%s, such as %s)",
			count(len(spared), "path", "paths"), spared[0]))
	}
	add := slices.Concat([]string{"add", "--all"}, specs)
	for _, name := range untracked {
		if s.holdsCredential(ctx, name) {
			add = append(add, ":(exclude,literal)"+name)
			notes = append(notes, "left out "+name+", which looks like a credential file")
		}
	}
	large, err := git.Offline(s.Root).LargeFiles(ctx, untracked)
	if err != nil {
		return r, err
	}
	for _, name := range large {
		if !slices.Contains(specs, ":(literal)"+name) {
			add = append(add, ":(exclude,literal)"+name)
			notes = append(notes, fmt.Sprintf("left out %s, which is new and larger than %d MB; name it in paths to commit it",
				name, git.LargeFileMB))
		}
	}
	if r.processResult, err = s.changeGit(ctx, s.runner(), add...); err != nil || r.Code != 0 {
		return r, err
	}
	commit := slices.Concat([]string{"commit", "--cleanup=whitespace", "--message=" + a.Message}, specs)
	r.processResult, err = s.changeGit(ctx, s.runner(), commit...)
	if r.Notes = append(r.Notes, notes...); err == nil && r.Code == 0 {
		r.Commit, err = git.Commit(ctx, s.Root, "HEAD")
	}
	return r, err
}

func (s *Session) holdsCredential(ctx context.Context, name string) bool {
	file, head, err := s.open(name)
	if err == nil {
		_ = file.Close()
	}
	return s.refuseCredential(ctx, name, head) != nil
}
