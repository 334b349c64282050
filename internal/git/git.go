// Package git runs the git command line on repos that are not trusted.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// settings stop git from running programs that a repo names, and from writing when asked to read.
// Diff drivers have no such setting: pass --no-ext-diff and --no-textconv to diff, log and show.
var settings = []string{
	"--no-optional-locks", "--no-pager",
	"-c", "core.hooksPath=" + os.DevNull,
	"-c", "core.fsmonitor=false",
	"-c", "core.quotePath=false",
	"-c", "diff.autoRefreshIndex=false",
	"-c", "gc.auto=0",
	"-c", "maintenance.auto=false",
	"-c", "protocol.ext.allow=never",
	"-c", "log.showSignature=false",
	"-c", "color.ui=false",
}

// locators are the variables that would point git at another repo than the one asked for. They
// are set whenever mars is started from a git hook.
var locators = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_EXTERNAL_DIFF",
}

// Command prepares git to run in dir, with no standard input and no prompts.
func Command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(settings, args)...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(locators, name)
	})
	cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// Error is a git command that failed.
type Error struct {
	Subcommand string
	Stderr     string
	Err        error
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s: %v", e.Subcommand, e.Err)
	}
	return fmt.Sprintf("git %s: %s", e.Subcommand, e.Stderr)
}

func (e *Error) Unwrap() error { return e.Err }

// Repo runs git in one folder, with the same variables and options each time.
type Repo struct {
	Dir string
	// Env holds NAME=value entries, and Options what goes before the subcommand.
	Env, Options []string
}

// Offline returns a Repo in which git never fetches. A partial clone would otherwise fetch each object that it
// lacks, with the commands in its own settings, and write it into the repo.
func Offline(dir string) Repo {
	return Repo{Dir: dir, Env: []string{"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "GIT_NO_REPLACE_OBJECTS=1"}}
}

// WithEnv returns a copy of r with more variables.
func (r Repo) WithEnv(entries ...string) Repo {
	r.Env = slices.Concat(r.Env, entries)
	return r
}

// Stream runs git between stdin and stdout, either of which may be nil.
func (r Repo) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := Command(ctx, r.Dir, slices.Concat(r.Options, args)...)
	cmd.Env = append(cmd.Env, r.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	if err := cmd.Run(); err != nil {
		return &Error{subcommand(args), strings.TrimSpace(stderr.String()), errors.Join(ctx.Err(), err)}
	}
	return nil
}

func subcommand(args []string) string {
	for len(args) > 2 && args[0] == "-c" {
		args = args[2:]
	}
	return args[0]
}

// Feed gives git its input and returns what it printed, without the white space around it.
func (r Repo) Feed(ctx context.Context, input string, args ...string) (string, error) {
	var stdout strings.Builder
	err := r.Stream(ctx, strings.NewReader(input), &stdout, args...)
	return strings.TrimSpace(stdout.String()), err
}

// Text is Feed with no input.
func (r Repo) Text(ctx context.Context, args ...string) (string, error) {
	return r.Feed(ctx, "", args...)
}

// Run runs git for its effect.
func (r Repo) Run(ctx context.Context, args ...string) error { return r.Stream(ctx, nil, nil, args...) }

// Records runs a command that was given -z: its input and its output are records that each end with a NUL.
func (r Repo) Records(ctx context.Context, input []string, args ...string) ([]string, error) {
	var stdout strings.Builder
	if err := r.Stream(ctx, strings.NewReader(terminated(input, "\x00")), &stdout, args...); err != nil || stdout.Len() == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(stdout.String(), "\x00"), "\x00"), nil
}

// Lines joins items into input that git reads line by line.
func Lines(items []string) string { return terminated(items, "\n") }

func terminated(items []string, end string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, end) + end
}

// Stream runs git in dir between stdin and stdout, either of which may be nil.
func Stream(ctx context.Context, dir string, stdin io.Reader, stdout io.Writer, args ...string) error {
	return Repo{Dir: dir}.Stream(ctx, stdin, stdout, args...)
}

// Output runs git in dir and returns what it printed.
func Output(ctx context.Context, dir string, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	err := Stream(ctx, dir, nil, &stdout, args...)
	return stdout.Bytes(), err
}

// Text is Output without the white space around it.
func Text(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := Output(ctx, dir, args...)
	return strings.TrimSpace(string(out)), err
}

// Run runs git in dir for its effect.
func Run(ctx context.Context, dir string, args ...string) error {
	return Stream(ctx, dir, nil, nil, args...)
}

// ErrNoCommit means that a revision names no commit, as HEAD does in a repo that has none yet.
var ErrNoCommit = errors.New("no such commit")

// Commit resolves a revision, which may come from a user, to a commit id.
func Commit(ctx context.Context, dir, rev string) (string, error) {
	id, err := Text(ctx, dir, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", fmt.Errorf("%q: %w", rev, ErrNoCommit)
	}
	return id, err
}
