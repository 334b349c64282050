package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"mars/configs"
	"mars/internal/failure"
	"mars/internal/home"
)

// CacheDir is where a confined process finds Sandbox.Cache. It is the same
// everywhere, so that what a set-up command builds there can be reused.
const CacheDir = "/var/cache/mars"

// Sandbox confines commands to one workspace. It is a plain value: copy it and
// change a field to run one command with, say, the network.
type Sandbox struct {
	// Root is the workspace's real path. It has the same path inside.
	Root string
	// Cache is a host folder that outlives the command, made if need be.
	// Without one, the cache ends with the command.
	Cache string
	// Scratch is the host folder for mars's own files during a command; the system's by default.
	Scratch string
	// Network shares the host's network.
	Network bool
	// ReadOnly and Writable are more host paths, each mounted at its own path.
	ReadOnly, Writable []string
	// Hidden paths stay out of sight even inside a mounted folder: the mars home.
	Hidden []string
	// Env holds NAME=value entries, or a NAME whose value is taken from the host.
	Env []string
	// HideSecrets keeps the workspace's credential files and git logins from commands that may write.
	HideSecrets bool
	// Own, if set, reports whether the caller itself wrote a file, which then holds no secret from it.
	Own func(name string) bool
	// SeenList, if set, is the host file that remembers which credential files commands made themselves.
	SeenList string
}

// New returns the sandbox that the operator's settings give a workspace. Its
// cache is the repo's, whichever clone of the repo the workspace is.
func New(h home.Home, cfg configs.Sandbox, repoID, root string) Sandbox {
	return Sandbox{
		Root:     root,
		Cache:    filepath.Join(h.Cache("sandbox"), repoID),
		Scratch:  h.Cache("sandbox-scratch"),
		Network:  cfg.Network,
		Hidden:   []string{h.Dir},
		Env:      slices.Clone(cfg.Env),
		ReadOnly: slices.Clone(cfg.ReadOnly),

		HideSecrets: !cfg.AllowCredentialFiles,
		SeenList:    filepath.Join(h.RepoDir(repoID), "sandbox-seen"),
	}
}

// Available reports whether this host can sandbox, and if not, what to do.
func Available() error {
	_, err := findBubblewrap()
	return err
}

func findBubblewrap() (string, error) {
	const orHost = ", or give up the sandbox with --execution-profile host --acknowledge-host-execution"
	if runtime.GOOS != "linux" {
		return "", failure.New(failure.Refused, "the isolated profile needs Linux").Try("run this on a Linux host with bubblewrap" + orHost)
	}
	path, err := exec.LookPath("bwrap")
	if err != nil {
		return "", failure.New(failure.Refused, "the isolated profile needs bubblewrap, and bwrap is not on PATH").
			Try("install bubblewrap (apt install bubblewrap)" + orHost)
	}
	if _, ok := working.Load(path); ok {
		return path, nil
	}
	probe := slices.Concat(confinement, systemMounts().args(), []string{"--", "/bin/sh", "-c", ":"})
	if out, err := exec.CommandContext(context.Background(), path, probe...).CombinedOutput(); err != nil {
		return "", failure.New(failure.Refused, "bubblewrap cannot make a sandbox here (%v): %s", err, bytes.TrimSpace(out)).
			Try("allow unprivileged user namespaces on this host" + orHost)
	}
	working.Store(path, true)
	return path, nil
}

// working holds the bwrap programs that have passed the probe.
var working sync.Map

var confinement = []string{"--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent"}

// Run implements Runner. The command may write the workspace.
func (s Sandbox) Run(ctx context.Context, c Command) (Outcome, error) {
	bwrap, err := findBubblewrap()
	if err != nil {
		return Outcome{}, err
	}
	view, err := s.view()
	if err != nil {
		return Outcome{}, err
	}
	// Locking the folder itself writes nothing, and holds across processes.
	turn := flock.New(s.Root, flock.SetFlag(os.O_RDONLY))
	if _, err := turn.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return Outcome{}, fmt.Errorf("wait for the other sandboxed command in %s: %w", s.Root, err)
	}
	defer turn.Close()

	w, err := s.openWorkspace(ctx)
	if err != nil {
		return Outcome{}, fmt.Errorf("prepare the sandbox: %w", err)
	}
	defer w.close()
	code, runErr := runConfined(s.command(ctx, bwrap, append(view, w.mounts...), c), c)
	outcome := ended(ctx, code)
	// Clearing up is owed even when the command was cancelled.
	outcome.Notes, err = w.settle(context.WithoutCancel(ctx))
	if code != 0 && len(w.covered) > 0 {
		outcome.Notes = append(outcome.Notes, w.coveredNote())
	}
	return outcome, errors.Join(runErr, err)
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
	cmd := s.command(ctx, bwrap, append(view, readOnly(s.Root)), Command{Argv: argv})
	cmd.Dir = dir
	cmd.Env = append(cmd.Env, "PWD="+dir)
	cmd.Args = slices.Insert(cmd.Args, 1, "--chdir", dir)
	return cmd, nil
}

func (s Sandbox) command(ctx context.Context, bwrap string, view mounts, c Command) *exec.Cmd {
	args := slices.Clone(confinement)
	if s.Network {
		args = append(args, "--share-net")
	}
	args = append(args, view.hiding(s.Hidden).args()...)
	// The shell only looks the program up, and gives 127 when there is none.
	args = append(args, "--remount-ro", "/", "--", "/bin/sh", "-c", `exec "$@"`, "sandbox")
	cmd := exec.CommandContext(ctx, bwrap, append(args, c.Argv...)...)
	cmd.Dir = s.Root
	// bwrap gets no more than the command does: its environment shows in /proc/1.
	cmd.Env = append(s.environment(), c.Env...)
	return cmd
}

// runConfined returns only when no process of the sandbox is left, for bwrap
// itself exits a moment before the kernel has ended the rest.
func runConfined(cmd *exec.Cmd, c Command) (int, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return 0, fmt.Errorf("make a status pipe: %w", err)
	}
	defer r.Close()
	cmd.ExtraFiles = []*os.File{w}
	cmd.Args = slices.Insert(cmd.Args, 1, "--info-fd", "3", "--chdir", cmd.Dir)
	code, err := runGroup(cmd, c.Output)
	_ = w.Close()
	if err != nil {
		return 0, fmt.Errorf("start the sandbox: %w", err)
	}
	var status strings.Builder
	drain(r, &status)
	var info struct {
		First int `json:"child-pid"`
	}
	if json.Unmarshal([]byte(status.String()), &info) != nil {
		return code, nil // bwrap ended before it let anything start; its output says why
	}
	return code, awaitExit(info.First)
}
