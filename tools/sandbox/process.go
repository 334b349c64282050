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

// Command is one program to run in the root of a workspace.
type Command struct {
	Argv []string
	// Env holds NAME=value entries on top of the runner's environment.
	Env []string
	// Input is the standard input, which is empty without it.
	Input io.Reader
	// Output receives standard output and standard error, in the order written.
	Output io.Writer
	// Errors, if set, receives standard error instead.
	Errors io.Writer
}

// Outcome says how a command ended.
type Outcome struct {
	// ExitCode follows the shell: 128+n for signal n, 127 for a missing program.
	ExitCode int
	// Stopped means that the context ended the command.
	Stopped bool
	// Limit names the setting whose limit the command went over, such as sandbox.memory_mb.
	Limit string
	// Notes tell whoever ran the command which limit it hit, and what the sandbox undid afterwards.
	Notes []string
	// Untouched means that the workspace's files, refs and index are known to be as they were before the command.
	Untouched bool
}

// Runner runs a command to its end, and ends whatever the command started.
// A command that fails, or that the context stops, is an Outcome and no error.
type Runner interface {
	Run(ctx context.Context, c Command) (Outcome, error)
}

// Starter is a Runner that can also leave a command running.
type Starter interface {
	Runner
	// Start is Run in the background.
	Start(ctx context.Context, c Command) *Process
	// Serve starts a server, which later commands can reach on the loopback. It outlives ctx.
	Serve(ctx context.Context, c Command) (*Process, error)
}

// Process is a command that runs in the background.
type Process struct {
	cancel  context.CancelFunc
	done    chan struct{}
	outcome Outcome
	err     error
}

func start(ctx context.Context, run func(context.Context) (Outcome, error)) *Process {
	ctx, cancel := context.WithCancel(ctx)
	p := &Process{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer cancel()
		p.outcome, p.err = run(ctx)
	}()
	return p
}

// Done is closed once the command has ended and its output is written.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns what Run would have.
func (p *Process) Wait() (Outcome, error) {
	<-p.done
	return p.outcome, p.err
}

// Stop ends the command and whatever it started, and waits for that.
func (p *Process) Stop() {
	p.cancel()
	<-p.done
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
	code, err := runGroup(cmd, c, nil)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return Outcome{ExitCode: ExitNotFound, Notes: []string{err.Error()}}, nil
	}
	return ended(ctx, code), err
}

// Start implements Starter.
func (h Host) Start(ctx context.Context, c Command) *Process {
	return start(ctx, func(ctx context.Context) (Outcome, error) { return h.Run(ctx, c) })
}

// Serve implements Starter. The caller must stop the server.
func (h Host) Serve(ctx context.Context, c Command) (*Process, error) {
	return h.Start(context.WithoutCancel(ctx), c), nil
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

// runGroup runs cmd as the leader of a new session and kills its process group when it ends.
// It owns the pipes, so a child that keeps one open delays nothing. started, if set, is called once cmd runs.
func runGroup(cmd *exec.Cmd, c Command, started func()) (int, error) {
	output, finishOutput, err := pipeTo(c.Output)
	if err != nil {
		return 0, err
	}
	defer finishOutput()
	cmd.Stdout, cmd.Stderr = output, output
	if c.Errors != nil {
		errorOutput, finishErrors, err := pipeTo(c.Errors)
		if err != nil {
			return 0, err
		}
		defer finishErrors()
		cmd.Stderr = errorOutput
	}
	if c.Input != nil {
		input, err := cmd.StdinPipe()
		if err != nil {
			return 0, err
		}
		go func() {
			_, _ = io.Copy(input, c.Input) // fails once the command has ended
			_ = input.Close()
		}()
	}
	cmd.SysProcAttr = ownSession()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	if started != nil {
		started()
	}
	err = cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	if cmd.ProcessState == nil {
		return 0, fmt.Errorf("wait for %s: %w", cmd.Path, err)
	}
	return ExitCode(cmd.ProcessState), nil
}

// pipeTo returns a pipe whose content is copied to output. finish copies what is left in it, and closes it.
func pipeTo(output io.Writer) (w *os.File, finish func(), err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, fmt.Errorf("make an output pipe: %w", err)
	}
	if output == nil {
		output = io.Discard
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(output, r)
	}()
	return w, func() {
		_ = w.Close()
		_ = r.SetReadDeadline(time.Now())
		<-copied
		drain(r, output)
		_ = r.Close()
	}, nil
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
