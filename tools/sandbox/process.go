package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// ExitNotFound is the code that a shell gives for a missing program.
const ExitNotFound = 127

// Command is one program to run in the root of a workspace. Its standard input is empty.
type Command struct {
	Argv []string
	// Env holds NAME=value entries on top of the runner's environment.
	Env []string
	// Output receives standard output and standard error, in the order written.
	Output io.Writer
}

// Outcome says how a command ended.
type Outcome struct {
	// ExitCode follows the shell: 128+n for signal n, 127 for a missing program.
	ExitCode int
	// Stopped means that the context ended the command.
	Stopped bool
	// Notes tell whoever ran the command what the sandbox undid afterwards.
	Notes []string
}

// Runner runs a command to its end, and ends whatever the command started.
// A command that fails, or that the context stops, is an Outcome and no error.
type Runner interface {
	Run(ctx context.Context, c Command) (Outcome, error)
}

// Host runs commands unconfined, with the user's environment less mars's own settings.
type Host struct {
	Root string
}

// Run implements Runner.
func (h Host) Run(ctx context.Context, c Command) (Outcome, error) {
	cmd := exec.CommandContext(ctx, c.Argv[0], c.Argv[1:]...)
	cmd.Dir = h.Root
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), isMarsSetting), c.Env...)
	code, err := runGroup(cmd, c.Output)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return Outcome{ExitCode: ExitNotFound, Notes: []string{err.Error()}}, nil
	}
	return ended(ctx, code), err
}

func ended(ctx context.Context, code int) Outcome {
	return Outcome{ExitCode: code, Stopped: ctx.Err() != nil && code == 128+int(syscall.SIGKILL)}
}

// isMarsSetting covers every variable that can carry one of mars's credentials.
func isMarsSetting(entry string) bool {
	return strings.HasPrefix(entry, "MARS_") && !strings.HasPrefix(entry, "MARS_HOME=")
}

// ExitCode gives the status that a shell would report for an ended process.
func ExitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// runGroup runs cmd as the leader of a new session and kills its process group
// when it ends. It owns the pipe, so a child that keeps it open delays nothing.
func runGroup(cmd *exec.Cmd, output io.Writer) (int, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return 0, fmt.Errorf("make an output pipe: %w", err)
	}
	defer r.Close()
	cmd.Stdout, cmd.Stderr = w, w
	cmd.SysProcAttr = ownSession()
	err = cmd.Start()
	_ = w.Close()
	if err != nil {
		return 0, err
	}

	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(output, r)
	}()
	err = cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	_ = r.SetReadDeadline(time.Now())
	<-copied
	drain(r, output)

	if cmd.ProcessState == nil {
		return 0, fmt.Errorf("wait for %s: %w", cmd.Path, err)
	}
	return ExitCode(cmd.ProcessState), nil
}

// drain copies what a non-blocking pipe holds now, without waiting for more.
func drain(pipe *os.File, output io.Writer) {
	const largestPipe = 1 << 20
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		buf := make([]byte, 64<<10)
		for total := 0; total < largestPipe; {
			n, _ := syscall.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			_, _ = output.Write(buf[:n])
			total += n
		}
	})
}
