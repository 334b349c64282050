// Package setup gives a private clone its dependencies, by running the operator's set-up command.
//
// The command has the network, which an agent lacks. So it only ever runs on the user's own commit,
// never on what an agent has written to a branch. Whatever it leaves in the clone is kept, keyed by
// the command and the files that declare dependencies, and copied into later clones.
package setup

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/gofrs/flock"

	"mars/configs"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
	"mars/tools/sandbox"
	"mars/worker/workspace"
)

// usualInputs match the files in which projects declare their dependencies.
var usualInputs = strings.Fields(`**/go.{mod,sum,work} **/package.json **/*.lock **/*-lock.{json,yaml} **/.npmrc
	**/pyproject.toml **/setup.{py,cfg} **/requirements*.txt **/requirements/*.txt **/Pipfile
	**/Cargo.toml **/pom.xml **/*.gradle **/*.gradle.kts **/Gemfile **/Package.{swift,resolved}`)

// Step is the set-up of one clone.
type Step struct {
	Settings configs.Repo
	// Dir is the clone, and Commit the user's commit, which its HEAD descends from.
	Dir, Commit string
	// Cache is the repo's own folder of results.
	Cache  string
	Runner sandbox.Runner
	Output io.Writer
}

// Run sets the clone up, and reports whether it could use a kept result.
func (s Step) Run(ctx context.Context) (cached bool, err error) {
	key, err := s.key(ctx)
	if err != nil {
		return false, err
	}
	if err := home.MkdirAll(s.Cache); err != nil {
		return false, err
	}
	// Jobs that start together wait for one run, and nobody prunes what another is copying.
	lock := flock.New(s.Cache + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return false, err
	}
	defer lock.Close()
	kept := result{filepath.Join(s.Cache, key)}
	record, err := kept.read()
	if cached = err == nil; cached {
		err = kept.restore(ctx, record, s.Dir)
	} else if record, err = s.execute(ctx, kept); err == nil {
		prune(s.Cache)
	}
	if err != nil {
		return cached, err
	}
	return cached, workspace.KeepOutOfCommits(s.Dir, record.Paths)
}

func (s Step) key(ctx context.Context) (string, error) {
	entries, err := git.Output(ctx, s.Dir, "ls-tree", "-r", "-z", s.Commit)
	if err != nil {
		return "", err
	}
	patterns := s.Settings.Inputs
	if len(patterns) == 0 {
		patterns = usualInputs
	}
	words := strings.Fields(s.Settings.Setup) // a script that the command names is an input too
	sum := sha256.New()
	fmt.Fprintf(sum, "%T %q %q\n", s.Runner, s.Settings.Setup, s.Settings.Env)
	if box, confined := s.Runner.(sandbox.Sandbox); confined { // a result may need what its run put into that cache
		fmt.Fprintln(sum, box.Cache)
	}
	for entry := range strings.SplitSeq(string(entries), "\x00") {
		_, name, _ := strings.Cut(entry, "\t")
		if slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) }) ||
			slices.ContainsFunc(words, func(word string) bool { return path.Clean(word) == name }) {
			fmt.Fprintln(sum, entry)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:12]), nil
}

// execute runs the command at the user's commit, keeps what it made, and puts the tracked files
// back as the job should find them.
func (s Step) execute(ctx context.Context, kept result) (record, error) {
	branch, err := git.Text(ctx, s.Dir, "symbolic-ref", "--short", "HEAD")
	if err == nil {
		err = git.Run(ctx, s.Dir, "checkout", "--quiet", "--detach", s.Commit, "--")
	}
	if err != nil {
		return record{}, err
	}
	outcome, err := s.Runner.Run(ctx, sandbox.Command{Argv: []string{"sh", "-ec", s.Settings.Setup}, Output: s.Output})
	if err = errors.Join(err, ctx.Err()); err != nil {
		return record{}, err
	}
	if outcome.ExitCode != 0 {
		return record{}, failure.New(failure.Refused, "it exited %d", outcome.ExitCode).
			Try("`mars jobs logs` shows its output; it is set under repos in the configuration")
	}
	made, err := git.Output(ctx, s.Dir, "ls-files", "-z", "--others", "--directory", "--no-empty-directory")
	if err != nil {
		return record{}, err
	}
	r := record{Dir: s.Dir, Paths: strings.FieldsFunc(string(made), func(c rune) bool { return c == 0 })}
	if err := kept.save(ctx, r); err != nil {
		return r, err
	}
	return r, git.Run(ctx, s.Dir, "checkout", "--quiet", "--force", branch, "--")
}
