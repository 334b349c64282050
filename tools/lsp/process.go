package lsp

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"mars/internal/plain"
)

const (
	// writeLimit is how long a server may leave its input unread before it counts as dead.
	writeLimit = time.Minute
	// drainLimit is how long a child that has left the group may keep a dead server's standard error open.
	drainLimit = 5 * time.Second
)

// process is a running server, as a stream.
//
// It lives in the process group of a guard: a shell that waits for the end of a pipe
// and then kills the group. The kernel closes that pipe however mars ends, so neither
// a server nor its children outlive mars, on any Unix.
type process struct {
	cmd, guard      *exec.Cmd
	in, out, errOut *os.File
	stderr          plain.Tail
	exited          chan struct{}
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, guard: exec.Command("/bin/sh", "-c", "read _; kill -s KILL 0"), exited: make(chan struct{})}
	p.stderr.Limit = 16 << 10
	p.guard.Dir, p.guard.Env, p.guard.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := p.guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := p.guard.Start(); err != nil {
		return nil, err
	}
	endGroup := func() {
		_ = lifeline.Close()
		_ = p.guard.Wait() // it always dies of its own signal
	}
	if err := p.start(); err != nil {
		endGroup()
		p.closePipes()
		return nil, err
	}
	var draining sync.WaitGroup
	draining.Go(func() { _, _ = io.Copy(&p.stderr, p.errOut) })
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // lastWords reports the outcome
		endGroup()
		_ = p.errOut.SetReadDeadline(time.Now().Add(drainLimit))
		draining.Wait()
	}()
	return p, nil
}

func (p *process) start() error {
	stdin, in, inErr := os.Pipe()
	out, stdout, outErr := os.Pipe()
	errOut, stderr, errOutErr := os.Pipe()
	p.in, p.out, p.errOut = in, out, errOut
	defer stdin.Close()
	defer stdout.Close()
	defer stderr.Close()
	if err := errors.Join(inErr, outErr, errOutErr); err != nil {
		return err
	}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = stdin, stdout, stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.guard.Process.Pid}
	return p.cmd.Start()
}

func (p *process) Read(data []byte) (int, error) { return p.out.Read(data) }

func (p *process) Write(data []byte) (int, error) {
	_ = p.in.SetWriteDeadline(time.Now().Add(writeLimit)) // on a closed pipe, the write fails too
	return p.in.Write(data)
}

// Close kills the server and returns when it is gone. Nothing is lost by that: all that
// a server writes is a cache. It may be called again, and from several goroutines.
func (p *process) Close() error {
	_ = p.cmd.Process.Kill()
	<-p.exited
	p.closePipes()
	return nil
}

func (p *process) closePipes() { _, _, _ = p.in.Close(), p.out.Close(), p.errOut.Close() }

// lastWords says how the process ended. It is for after Close.
func (p *process) lastWords() string {
	words := p.cmd.ProcessState.String()
	if said := lastLines(p.stderr.String()); said != "" {
		words += ": " + said
	}
	return words
}

// lastLines gives the last few lines, but for indented ones: a stack trace would crowd out its cause.
func lastLines(output string) string {
	const few = 4
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool {
		return line == "" || line[0] == ' ' || line[0] == '\t'
	})
	text, _ := plain.Cut(plain.Line(strings.Join(lines[max(len(lines)-few, 0):], " ")), 600)
	return text
}
