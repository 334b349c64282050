package tools

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mars/internal/failure"
	"mars/internal/git"
	"mars/tools/sandbox"
)

const gitTimeout = 5 * time.Minute

// pathsArgs are the arguments of the git tools that read.
type pathsArgs struct {
	Paths []string `json:"paths" help:"Only these files or folders."`
}

func (s *Session) needCheckout(ctx context.Context) error {
	if !isCheckout(s.Root) {
		return failure.New(failure.Refused, "%s is not a git repository", s.Root).Try("run `git init` there")
	}
	top, err := git.Text(ctx, s.Root, "rev-parse", "--show-toplevel")
	if err == nil && !strings.EqualFold(top, strings.TrimSpace(s.Root)) {
		return failure.New(failure.Refused, "git's work tree for this repo is %s, outside it", top).Try("unset core.worktree")
	}
	return err
}

// pathspecs ends a git command with the caller's paths, each inside the repo
// and taken literally, so that none can be an option or a pattern.
func (s *Session) pathspecs(ctx context.Context, paths []string) ([]string, error) {
	specs := []string{"--"}
	for _, path := range paths {
		name := filepath.Clean(strings.TrimPrefix(path, s.Root+"/"))
		if path == s.Root {
			name = "."
		}
		if !filepath.IsLocal(name) {
			return nil, badArgument("paths", "names %s, which is outside the repo", path)
		}
		specs = append(specs, ":(literal)"+name)
	}
	return specs, s.needCheckout(ctx)
}

// readGit runs a git command that only reads. It needs no sandbox, since it runs no program that the repo names.
func (s *Session) readGit(ctx context.Context, out io.Writer, paths []string, args ...string) error {
	specs, err := s.pathspecs(ctx, paths)
	if err != nil {
		return err
	}
	return s.streamGit(ctx, out, slices.Concat(args, specs)...)
}

// streamGit is readGit for a whole command line, whose paths the caller has checked.
func (s *Session) streamGit(ctx context.Context, out io.Writer, args ...string) error {
	unfiltered, err := git.WithoutRepoFilters(ctx, s.Root)
	if err != nil {
		return err
	}
	// A partial clone would fetch what it lacks, with the commands in its settings.
	for _, protocol := range []string{"", "file.", "ssh.", "git.", "http.", "https."} {
		unfiltered = append(unfiltered, "-c", "protocol."+protocol+"allow=never")
	}
	return git.Stream(ctx, s.Root, nil, out, slices.Concat(unfiltered, args)...)
}

// changeGit runs a git command that writes, under the caller's profile. It runs no hook.
func (s *Session) changeGit(ctx context.Context, runner sandbox.Runner, args ...string) (processResult, error) {
	argv := []string{"git", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c",
		"maintenance.auto=false"}
	if git.Run(ctx, s.Root, "config", "user.email") != nil {
		argv = append(argv, "-c", "user.email=mars@localhost")
	}
	if git.Run(ctx, s.Root, "config", "user.name") != nil {
		argv = append(argv, "-c", "user.name=mars")
	}
	if box, confined := runner.(sandbox.Sandbox); confined {
		// These command lines are mars's own and print no secret, while a push may need the repo's login.
		box.HideSecrets = false
		box.Job, box.Cache = nil, "" // git needs neither, and mounting the cache takes time
		runner = box
	}
	return s.execute(ctx, runner, gitTimeout, sandbox.Command{Argv: append(argv, args...), Env: []string{"GIT_TERMINAL_PROMPT=0"}})
}

// checkBranchName admits only names that git could not read as anything else.
func (s *Session) checkBranchName(ctx context.Context, argument, name string) error {
	if strings.HasPrefix(name, "-") || name == "HEAD" || name == "@" || git.Run(ctx, s.Root, "check-ref-format", "refs/heads/"+name) != nil {
		return badArgument(argument, "is not a valid branch name")
	}
	return nil
}

// currentBranch is empty on a detached HEAD.
func (s *Session) currentBranch(ctx context.Context) (string, error) {
	return git.Text(ctx, s.Root, "branch", "--show-current")
}
