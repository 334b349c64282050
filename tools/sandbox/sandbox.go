package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"mars/configs"
	"mars/internal/home"
)

// Sandbox confines commands to one workspace. It is a plain value: copy it and
// change a field to run one command with, say, the network.
type Sandbox struct {
	// Root is the workspace's real path. It has the same path inside.
	Root string
	// ReadOnlyRoot keeps commands from writing the workspace.
	ReadOnlyRoot bool
	// Job holds what lasts from one command to the next. Without one, /tmp and the writes to the cache end with the command.
	Job *Job
	// Cache is the host folder that the repo's jobs share, made if need be. A command sees it at CacheDir, but what
	// it writes there stays with its Job.
	Cache string
	// FillsCache lets commands write Cache itself. Set it only for a command that no agent has had a hand in.
	FillsCache bool
	// Scratch is the host folder for mars's own files during a command; the system's by default.
	Scratch string
	// Network shares the host's network.
	Network bool
	// Limits bound each command.
	Limits Limits
	// ReadOnly and Writable are more host paths, each mounted at its own path. A Unix socket may be among them.
	ReadOnly, Writable []string
	// Hidden paths stay out of sight even inside a mounted folder: the mars home.
	Hidden []string
	// Env holds NAME=value entries, or a NAME whose value is taken from the host.
	Env []string
	// HideSecrets keeps the workspace's credential files, git logins and stashes from commands.
	HideSecrets bool
	// Own, if set, reports whether the caller itself wrote a file, which then holds no secret from it.
	Own func(name string) bool
	// SeenList, if set, is the host file that remembers which credential files commands made themselves.
	SeenList string
	// History, if set, is the host folder that keeps the copy of the history that commands see under HideSecrets.
	History string
}

// New returns the sandbox that the operator's settings give a workspace. Its
// cache is the repo's, whichever clone of the repo the workspace is.
func New(h home.Home, cfg configs.Sandbox, repoID, root string) Sandbox {
	return Sandbox{
		Root:     root,
		Cache:    filepath.Join(h.Cache("toolchains"), repoID),
		Scratch:  h.Cache("sandbox-scratch"),
		Network:  cfg.Network,
		Limits:   limitsOf(cfg),
		Hidden:   []string{h.Dir},
		Env:      slices.Clone(cfg.Env),
		ReadOnly: slices.Clone(cfg.ReadOnly),

		HideSecrets: !cfg.AllowCredentialFiles,
		SeenList:    filepath.Join(h.RepoDir(repoID), "sandbox-seen"),
		History:     filepath.Join(h.Cache("sandbox-history"), repoID),
	}
}

// Run implements Runner.
func (s Sandbox) Run(ctx context.Context, c Command) (Outcome, error) {
	return s.run(ctx, c, nil)
}

// Start implements Starter. Until the process ends, other commands that may write the workspace wait for their turn.
func (s Sandbox) Start(ctx context.Context, c Command) *Process {
	return start(ctx, func(ctx context.Context) (Outcome, error) { return s.Run(ctx, c) })
}

// Serve implements Starter. The server shares the Job's /tmp and loopback with the commands that follow, and ends with the Job.
//
// It runs while mars prepares the workspace for those commands, so it must not be able to move things there. It gets a layer
// of its own over the workspace, which is thrown away. Where the host cannot make one, the workspace is read-only.
func (s Sandbox) Serve(ctx context.Context, c Command) (*Process, error) {
	if s.Job == nil {
		return nil, errors.New("a server needs a job to belong to")
	}
	if err := s.Job.shareLoopback(ctx, s.Network); err != nil {
		return nil, err
	}
	started := make(chan struct{})
	server := start(context.WithoutCancel(ctx), func(ctx context.Context) (Outcome, error) {
		return s.run(ctx, c, func() { close(started) })
	})
	s.Job.addServer(server)
	select {
	case <-started:
		return server, nil
	case <-server.Done():
		_, err := server.Wait()
		return server, err
	case <-ctx.Done():
		server.Stop()
		return nil, ctx.Err()
	}
}

// run runs a command to its end. serving, if set, makes it a server, and is called once its mounts are in place.
func (s Sandbox) run(ctx context.Context, c Command, serving func()) (Outcome, error) {
	bwrap, err := findBubblewrap()
	if err != nil {
		return Outcome{}, err
	}
	if s.Job == nil {
		s.Job = NewJob()
		defer s.Job.Close()
	}
	view, err := s.view()
	if err != nil {
		return Outcome{}, err
	}
	s.warmGoCache(ctx, c)
	// Locking the folder itself writes nothing, and holds across processes.
	turn := flock.New(s.Root, flock.SetFlag(os.O_RDONLY))
	if _, err := turn.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return Outcome{}, fmt.Errorf("wait for the other sandboxed command in %s: %w", s.Root, err)
	}
	defer turn.Close()

	writes := serving == nil && !s.ReadOnlyRoot
	w, err := s.openWorkspace(ctx, writes)
	if err != nil {
		return Outcome{}, fmt.Errorf("prepare the sandbox: %w", err)
	}
	defer w.close()
	if view, err = s.withJob(bwrap, view, w, serving != nil); err != nil {
		return Outcome{}, fmt.Errorf("prepare the sandbox: %w", err)
	}
	process := confined{cmd: s.command(ctx, bwrap, view, s.Root, c), limits: s.Limits, memoryDirs: view.inMemory()}
	process.diskDirs = append([]string{s.Job.scratch.Dir, w.scratch.Dir}, s.Writable...)
	if s.FillsCache {
		process.diskDirs = append(process.diskDirs, s.Cache)
	}
	var outcome Outcome
	if writes {
		process.diskDirs = append(process.diskDirs, s.Root)
		outcome, err = s.Job.writer.run(ctx, process, w, c)
	} else {
		process.mounted = func(int) {
			_ = turn.Close()
			if serving != nil {
				serving()
			}
		}
		outcome, err = process.run(ctx, c)
	}
	if outcome.ExitCode != 0 && len(w.covered) > 0 {
		outcome.Notes = append(outcome.Notes, w.coveredNote())
	}
	return outcome, err
}

// withJob completes a command's view with the workspace, the cache and the Job's /tmp.
func (s Sandbox) withJob(bwrap string, view mounts, w *workspace, server bool) (mounts, error) {
	dir, err := s.Job.dir(s.Scratch)
	if err != nil {
		return nil, err
	}
	root := writable(s.Root)
	if !w.writes {
		root = readOnly(s.Root)
	}
	if server && !s.ReadOnlyRoot && canOverlay(bwrap, dir) {
		if root, err = overlay(s.Root, filepath.Join(w.scratch.Dir, "root"), s.Root); err != nil {
			return nil, err
		}
	}
	ownLayer := ""
	if !w.writes {
		ownLayer = filepath.Join(w.scratch.Dir, "cache")
	}
	cache, err := s.cacheMount(bwrap, ownLayer)
	if err != nil {
		return nil, err
	}
	return slices.Concat(view, mounts{root, cache}, w.mounts).hiding(s.Hidden).withTmp(filepath.Join(dir, "tmp"))
}

// Reader returns a command, not yet started, that sees the workspace read-only
// and starts in dir. It is for long-lived processes such as language servers:
// the caller attaches pipes, and killing it ends everything that it started.
func (s Sandbox) Reader(ctx context.Context, dir string, argv ...string) (*exec.Cmd, error) {
	bwrap, err := findBubblewrap()
	if err != nil {
		return nil, err
	}
	view, err := s.view()
	if err != nil {
		return nil, err
	}
	cache, written := private(CacheDir), slices.Clone(s.Writable)
	if s.Job != nil {
		jobDir, err := s.Job.dir(s.Scratch)
		if err != nil {
			return nil, err
		}
		layer, err := os.MkdirTemp(jobDir, "reader")
		if err != nil {
			return nil, err
		}
		if cache, err = s.cacheMount(bwrap, layer); err != nil {
			return nil, err
		}
		written = append(written, layer)
	}
	s.Job = nil // it has no part in the Job's loopback
	view = append(view, cache, readOnly(s.Root)).hiding(s.Hidden)
	cmd := s.command(ctx, bwrap, view, dir, Command{Argv: argv, Env: []string{"PWD=" + dir}})
	return cmd, confined{cmd: cmd, limits: s.Limits, memoryDirs: view.inMemory(), diskDirs: written}.watchOnceStarted()
}

// command builds bwrap's command line. It writes the id of the sandbox's first process to descriptor 3, and the
// shell inside writes to descriptor 4 once the mounts are in place.
func (s Sandbox) command(ctx context.Context, bwrap string, view mounts, dir string, c Command) *exec.Cmd {
	var joinLoopback []string
	if !s.Network {
		joinLoopback = s.Job.joinLoopback()
	}
	argv := slices.Concat(s.Limits.lowPriority(), joinLoopback, []string{bwrap, "--info-fd", "3", "--chdir", dir}, confinement)
	if s.Network || joinLoopback != nil {
		argv = append(argv, "--share-net")
	}
	// The shell also looks the program up, and gives 127 when there is none.
	script := "echo true >&4; exec 4>&-; " + s.Limits.script() + `exec "$@"`
	argv = slices.Concat(argv, view.args(), []string{"--remount-ro", "/", "--", "/bin/sh", "-c", script, "sandbox"}, c.Argv)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	// bwrap gets no more than the command does: its environment shows in /proc/1.
	cmd.Env = append(s.environment(), c.Env...)
	return cmd
}
