package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
)

// writer is the command of a Job that can write the workspace now. There is one at most, since such commands take turns.
// A server is not one, because its writes go to a layer of its own.
type writer struct {
	// mu is held while the command is being started or cleared up after, and while it is paused.
	mu sync.Mutex
	// first is the sandbox's first process. It is 0 if no such command runs.
	first     int
	workspace *workspace
	// notes say what was undone during pauses.
	notes []string
}

// run runs a command that writes the workspace, and clears up after it, even if the command was cancelled.
func (w *writer) run(ctx context.Context, process confined, space *workspace, c Command) (Outcome, error) {
	w.mu.Lock()
	allowPauses := sync.OnceFunc(w.mu.Unlock)
	process.mounted = func(first int) {
		w.first, w.workspace = first, space
		allowPauses()
	}
	outcome, err := process.run(ctx, c)
	allowPauses() // the command may never have started

	w.mu.Lock()
	defer w.mu.Unlock()
	notes, untouched, clearErr := space.clearUp(context.WithoutCancel(ctx))
	outcome.Untouched = untouched
	outcome.Notes = append(append(outcome.Notes, w.notes...), notes...)
	w.first, w.workspace, w.notes = 0, nil, nil
	return outcome, errors.Join(err, clearErr)
}

// Paused calls work while no command of the Job can change the workspace.
//
// Whatever mars does in the workspace during a long command, such as an agent, must go through it. mars and git check a
// path before they open it, and a running command could swap a folder for a symlink to the host's files in between.
// work must not run a command of the Job. If the command cannot be paused, work is not called.
func (j *Job) Paused(ctx context.Context, work func()) error {
	w := &j.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.first == 0 {
		work()
		return nil
	}
	resume, err := pauseProcesses(ctx, w.first)
	if err != nil {
		return fmt.Errorf("pause the sandbox: %w", err)
	}
	defer resume()
	root, err := os.OpenRoot(w.workspace.root)
	if err != nil {
		return err
	}
	defer root.Close()
	// The command may have made a file that git's configuration includes, and work may run git.
	notes, err := w.workspace.restoreUnmountable(root)
	if w.notes = append(w.notes, notes...); err != nil {
		return fmt.Errorf("put the protected files back: %w", err)
	}
	work()
	return nil
}
