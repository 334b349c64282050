package testenv

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// Redis is a real Redis server that keeps nothing across a restart.
type Redis struct {
	URL  string
	t    testing.TB
	port string
	cmd  *exec.Cmd
}

// StartRedis starts a server that lasts until the test ends.
func StartRedis(t testing.TB) *Redis {
	t.Helper()
	r := &Redis{t: t, port: strconv.Itoa(ReservePort(t))}
	r.URL = "redis://127.0.0.1:" + r.port
	r.Start()
	t.Cleanup(r.Kill)
	return r
}

// Start starts the server again after Kill, and returns when it takes connections.
func (r *Redis) Start() {
	r.t.Helper()
	r.cmd = exec.Command(Need(r.t, "redis-server"), "--bind", "127.0.0.1", "--port", r.port, "--save", "", "--dir", r.t.TempDir())
	out, err := r.cmd.StdoutPipe()
	Must(r.t, err)
	Must(r.t, r.cmd.Start())
	var log strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); log.WriteString(lines.Text() + "\n") {
		if strings.Contains(lines.Text(), "Ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return
		}
	}
	r.t.Fatalf("redis-server did not start:\n%s", log.String())
}

// Signal sends the server a signal, such as SIGSTOP to make it hang.
func (r *Redis) Signal(signal os.Signal) { Must(r.t, r.cmd.Process.Signal(signal)) }

// Kill ends the server at once.
func (r *Redis) Kill() {
	_ = r.cmd.Process.Kill() // it may be dead already
	_ = r.cmd.Wait()
}
