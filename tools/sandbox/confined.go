package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// confined is one run of bwrap under limits.
type confined struct {
	cmd    *exec.Cmd
	limits Limits
	// memoryDirs are the folders inside that are in memory, and diskDirs the host's folders that the command can write.
	memoryDirs, diskDirs []string
	// mounted, if set, is called with the sandbox's first process once the mounts are in place.
	mounted func(first int)
}

// bwrapInfo is what bwrap writes to --info-fd.
type bwrapInfo struct {
	First int `json:"child-pid"`
}

// statusPipe is the pipe on which bwrap names the sandbox's first process, and the shell inside then writes one line.
type statusPipe struct{ r, w *os.File }

func (p confined) openStatus() (status statusPipe, err error) {
	if status.r, status.w, err = os.Pipe(); err != nil {
		return status, fmt.Errorf("make a status pipe: %w", err)
	}
	p.cmd.ExtraFiles = []*os.File{status.w, status.w}
	return status, nil
}

// await returns the sandbox's first process, or 0 if bwrap made none, and whether the command has started.
func (s statusPipe) await() (first int, started bool) {
	var info bwrapInfo
	decoder := json.NewDecoder(s.r)
	if decoder.Decode(&info) != nil {
		return 0, false // bwrap's output says why
	}
	return info.First, decoder.Decode(&started) == nil && started
}

// run returns only when no process of the sandbox is left, for bwrap itself exits a moment before the kernel has ended the rest.
func (p confined) run(ctx context.Context, c Command) (Outcome, error) {
	status, err := p.openStatus()
	if err != nil {
		return Outcome{}, err
	}
	defer status.r.Close()
	group := newCgroup(p.limits)
	defer group.remove()
	group.enter(p.cmd)

	w := newWatch(p, group)
	watching, stopWatching := context.WithCancel(context.Background())
	defer stopWatching()
	var first int
	var hit *breach
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		var started bool
		if first, started = status.await(); started {
			if p.mounted != nil {
				p.mounted(first)
			}
			hit = w.follow(watching, first)
		}
	}()
	code, err := runGroup(p.cmd, c, func() { _ = status.w.Close() })
	_ = status.w.Close()
	stopWatching()
	// A first process that bwrap's death left stuck in its set-up would keep the pipe open.
	_ = status.r.SetReadDeadline(time.Now().Add(5 * time.Second))
	<-watched
	if err != nil {
		return Outcome{}, fmt.Errorf("start the sandbox: %w", err)
	}
	if first != 0 {
		err = awaitExit(first)
	}
	outcome := ended(ctx, code)
	if hit == nil {
		hit = w.afterwards(code == 128+int(syscall.SIGXFSZ))
	}
	if hit != nil {
		outcome = Outcome{ExitCode: max(code, 1), Limit: hit.setting, Notes: []string{hit.note()}}
	}
	return outcome, err
}

// watchOnceStarted holds a command that someone else is about to start to the limits.
func (p confined) watchOnceStarted() error {
	status, err := p.openStatus()
	if err != nil {
		return err
	}
	w := newWatch(p, nil)
	go func() {
		_ = status.r.SetReadDeadline(time.Now().Add(time.Minute)) // it may never be started
		first, started := status.await()
		if errors.Join(status.r.Close(), status.w.Close()) == nil && started {
			w.follow(context.Background(), first)
		}
	}()
	return nil
}
