package lsp

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mars/internal/failure"
	"mars/internal/home"
)

// Command is a server to run in a sandbox.
type Command struct {
	Argv []string
	// State is the folder that it starts in, and the only one that it must be able to write.
	State string
	// Reads holds what it must see beside the repo and the programs on PATH.
	Reads []string
}

// Confiner prepares a command, not yet started, that sees the repo read-only.
type Confiner func(Command) (*exec.Cmd, error)

// launch is the start of one server in one project, for its description to complete.
type launch struct {
	Command
	project
	options  *Options
	env      []string
	initial  string // initializationOptions, as JSON
	sections string // a JSON object that answers workspace/configuration, by section
	// built holds the files that the build settings name, where they name each.
	built map[string]bool
	// scratch is the TMPDIR of an unconfined server, which is killed with no chance to tidy up.
	scratch string
}

// folder is the project's absolute path.
func (l *launch) folder() string { return filepath.Join(l.options.Root, l.dir) }

// bare reports whether nothing but its own settings keeps the server from running the repo's code.
func (o *Options) bare() bool { return !o.Trusted && o.Confine == nil }

// admit refuses a server that could run the repo's code with nothing to contain it.
func (o *Options) admit(s *server) error {
	if s.inert || !o.bare() {
		return nil
	}
	return failure.New(failure.Refused, "%s may run the repo's build scripts, and this host has no sandbox for it", s.name).
		Try("install bubblewrap (Linux), or allow that with --execution-profile host --acknowledge-host-execution")
}

// launch works out how to start a project's server.
func (o *Options) launch(ctx context.Context, pr project, program string) (*launch, error) {
	l := &launch{project: pr, options: o, initial: "{}", sections: "{}"}
	l.Argv = slices.Concat([]string{program}, pr.server.command[1:])
	if !slices.Contains(o.searchPath(), filepath.Dir(program)) {
		l.Reads = []string{program}
	}
	l.State = filepath.Join(o.repoState(), digest(pr.server.name+"\x00"+pr.dir))
	if err := errors.Join(home.WriteFile(filepath.Join(o.repoState(), ownerFile), []byte(o.Root)), home.MkdirAll(l.State)); err != nil {
		return nil, fmt.Errorf("make a folder for %s: %w", pr.server.name, err)
	}
	if pr.server.prepare == nil {
		return l, nil
	}
	return l, pr.server.prepare(ctx, l)
}

// command starts in the state folder, where a version manager's shim finds no file of the repo's.
func (l *launch) command() (cmd *exec.Cmd, err error) {
	if l.options.Confine == nil {
		if l.scratch, err = os.MkdirTemp(l.State, "tmp"); err != nil {
			return nil, err
		}
		cmd = exec.Command(l.Argv[0], l.Argv[1:]...)
		cmd.Dir, cmd.Env = l.State, append(l.options.environment(), "TMPDIR="+l.scratch)
	} else if cmd, err = l.options.Confine(l.Command); err != nil {
		return nil, err
	}
	cmd.Env = slices.Concat(cmd.Env, []string{l.options.pathVariable()}, l.env)
	return cmd, nil
}

// removeScratch may fail: what is left goes with the tree's state.
func (l *launch) removeScratch() { _ = os.RemoveAll(l.scratch) }

// environment is the operator's, less mars's own settings, which may hold credentials.
func (o *Options) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "MARS_") })
	return append(env, o.pathVariable())
}

func (o *Options) pathVariable(first ...string) string {
	return "PATH=" + strings.Join(append(first, o.searchPath()...), string(os.PathListSeparator))
}

// searchPath is PATH without the folders that a repo could fill.
func (o *Options) searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !o.mayRun(dir) })
}

func (o *Options) mayRun(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) {
		return false
	}
	_, named := o.relative(path)
	_, inside := o.relative(resolved)
	return o.Trusted || !named && !inside
}

// relative gives an absolute path's name in the repo, if it is in there.
func (o *Options) relative(path string) (string, bool) {
	name, err := filepath.Rel(o.Root, path)
	return name, err == nil && filepath.IsLocal(name)
}

// find gives the first working program of a name, or "". The probe passes over
// stand-ins such as the rust-analyzer that rustup puts on PATH before it is installed.
func (o *Options) find(ctx context.Context, name string, probe ...string) string {
	dirs := o.searchPath()
	if filepath.IsAbs(name) {
		dirs = []string{"/"}
	}
	for _, dir := range dirs {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err == nil && o.mayRun(path) && (probe == nil || o.output(ctx, path, probe...) != "") {
			return path
		}
	}
	return ""
}

// output runs one of the operator's programs away from the repo. It gives "" if that fails.
func (o *Options) output(ctx context.Context, program string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", o.environment(), time.Second
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

// ownerFile names the tree that a folder under StateDir belongs to.
const ownerFile = "root"

func (o *Options) repoState() string { return filepath.Join(o.StateDir, digest(o.Root)) }

// sweepState removes what servers stored for trees that are gone, such as job workspaces.
func (o *Options) sweepState() {
	entries, _ := os.ReadDir(o.StateDir)
	for _, entry := range entries {
		dir := filepath.Join(o.StateDir, entry.Name())
		if owner, err := os.ReadFile(filepath.Join(dir, ownerFile)); err == nil {
			if _, err := os.Stat(string(owner)); errors.Is(err, fs.ErrNotExist) {
				_ = home.RemoveAll(dir) // the next pool tries again
			}
		}
	}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
