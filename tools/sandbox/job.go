package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"

	"mars/internal/failure"
	"mars/internal/home"
)

// Job holds what lasts from one sandboxed command to the next: /tmp, the writes to the cache, and servers with
// the loopback on which they listen. Nothing of it reaches another Job. It makes no file until a command needs one.
type Job struct {
	mu      sync.Mutex
	scratch *home.Scratch
	servers []*Process
	// namespaces keep the shared loopback alive, and nsenter is the command line that joins it.
	namespaces []*os.File
	nsenter    []string
	// cacheCopied is used on hosts that cannot make overlays. It means that the Job has all the shared cache's files.
	cacheCopied bool

	writer   writer
	surveyor surveyor
}

// NewJob returns a Job, which the caller must close.
func NewJob() *Job { return &Job{} }

// Close ends the servers and deletes the files. No other command may be running.
func (j *Job) Close() (err error) {
	j.mu.Lock()
	servers := j.servers
	j.mu.Unlock()
	for _, server := range servers {
		server.Stop()
	}
	j.surveyor.close()
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, namespace := range j.namespaces {
		err = errors.Join(err, namespace.Close())
	}
	if j.scratch != nil {
		err = errors.Join(err, j.scratch.Remove())
	}
	j.scratch, j.servers, j.namespaces, j.nsenter, j.cacheCopied = nil, nil, nil, nil, false
	return err
}

// dir returns the Job's folder, which it makes under parent.
func (j *Job) dir(parent string) (dir string, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.scratch == nil {
		if j.scratch, err = home.NewScratch(cmp.Or(parent, os.TempDir()), "mars-job-"+rand.Text()); err != nil {
			return "", err
		}
	}
	return j.scratch.Dir, nil
}

func (j *Job) addServer(server *Process) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.servers = append(j.servers, server)
}

// joinLoopback returns what goes before bwrap for a command to share the Job's loopback. It is nil until a server has started.
func (j *Job) joinLoopback() []string {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.nsenter)
}

// shareLoopback makes the network namespace that the Job's commands join from now on. It has only a loopback.
// Commands that have the host's network need none.
func (j *Job) shareLoopback(ctx context.Context, hostNetwork bool) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if hostNetwork || j.nsenter != nil {
		return nil
	}
	bwrap, err := findBubblewrap()
	if err != nil {
		return err
	}
	nsenter, err := exec.LookPath("nsenter")
	if err != nil {
		return failure.New(failure.Refused, "a server in the sandbox needs nsenter, which is not on PATH").Try("install util-linux")
	}
	// bwrap makes the namespaces and waits. They outlive it, because mars opens them meanwhile.
	maker := exec.CommandContext(ctx, bwrap, "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "--info-fd", "1",
		"--", "/bin/sh", "-c", "echo true >&2; read line")
	input, inputErr := maker.StdinPipe()
	info, infoErr := maker.StdoutPipe()
	ready, readyErr := maker.StderrPipe()
	if err := errors.Join(inputErr, infoErr, readyErr); err != nil {
		return err
	}
	if err := maker.Start(); err != nil {
		return err
	}
	defer func() { _, _ = input.Close(), maker.Wait() }() // it exits 1 at the end of its input
	var started bwrapInfo
	if line, _ := bufio.NewReader(ready).ReadString('\n'); line != "true\n" || json.NewDecoder(info).Decode(&started) != nil {
		return fmt.Errorf("make the job's loopback: %s", line)
	}
	argv := []string{nsenter, "--preserve-credentials"}
	for _, kind := range []string{"user", "net"} {
		namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/%s", started.First, kind))
		if err != nil {
			return fmt.Errorf("make the job's loopback: %w", err)
		}
		j.namespaces = append(j.namespaces, namespace)
		argv = append(argv, fmt.Sprintf("--%s=/proc/%d/fd/%d", kind, os.Getpid(), namespace.Fd()))
	}
	j.nsenter = append(argv, "--")
	return nil
}
