package acp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"mars/internal/failure"
	"mars/internal/plain"
	"mars/protocol"
	"mars/tools/sandbox"
	"mars/worker/agent"
)

// maxConnections, to each of the two servers, bounds the memory that an agent can make the worker use.
const maxConnections = 16

// process is a running agent, with the relay and the tool server that serve it.
type process struct {
	name    string
	sockets string // the folder of both servers' sockets
	stdin   io.WriteCloser
	stdout  io.ReadCloser
	// disconnected, once a session has set it, is closed when the agent's last message has been handled.
	disconnected <-chan struct{}

	cancel  context.CancelFunc
	running sync.WaitGroup
	// These are complete once running is done.
	stderr  plain.Tail
	outcome sandbox.Outcome
	err     error
}

// launch starts the agent. It runs until end is called, so that it can be asked to stop before it is killed.
func launch(ctx context.Context, o Options, progress *progress) (_ *process, err error) {
	argv, readable, err := locate(o.Program.Command)
	if err != nil {
		return nil, err
	}
	p := &process{name: filepath.Base(o.Program.Command[0]), stderr: plain.Tail{Limit: 4 << 10}}
	// Not under the mars home: the path of a socket may have only about a hundred bytes.
	if p.sockets, err = os.MkdirTemp("", "mars-agent-"); err != nil {
		return nil, fmt.Errorf("make a folder for the agent's sockets: %w", err)
	}
	ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
	token := "mars-relay-" + rand.Text()
	if err := p.serve(ctx, newRelay(ctx, token, o.Model, progress), progress); err != nil {
		p.end()
		return nil, err
	}
	input, stdin, err := os.Pipe()
	if err != nil {
		p.end()
		return nil, fmt.Errorf("make the agent's input: %w", err)
	}
	stdout, output := io.Pipe()
	p.stdin, p.stdout = stdin, stdout
	if o.Wrap != nil {
		argv = o.Wrap(argv)
	}
	command := sandbox.Command{
		Argv:  slices.Concat([]string{o.Mars, BridgeCommand, bridgeRun, filepath.Join(p.sockets, relaySocket)}, argv),
		Env:   environment(o, token, p.stateDir()),
		Input: input, Output: output, Errors: &p.stderr,
	}
	runner := o.Runner(slices.Concat(readable, o.Program.Mounts, []string{o.Mars, p.sockets}))
	p.running.Go(func() {
		p.outcome, p.err = runner.Run(ctx, command)
		_, _ = input.Close(), output.Close() // only so that the session sees the end
	})
	return p, nil
}

func (p *process) serve(ctx context.Context, relay *relay, progress *progress) error {
	var config net.ListenConfig
	tools, err := config.Listen(ctx, "unix", filepath.Join(p.sockets, toolsSocket))
	if err != nil {
		return fmt.Errorf("serve the agent's tools: %w", err)
	}
	p.running.Go(func() { serveTools(ctx, netutil.LimitListener(tools, maxConnections), progress) })

	calls, err := config.Listen(ctx, "unix", filepath.Join(p.sockets, relaySocket))
	if err != nil {
		return fmt.Errorf("serve the agent's relay: %w", err)
	}
	server := &http.Server{
		Handler: relay, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
	}
	// An idle connection would take a busy one's place.
	server.SetKeepAlivesEnabled(false)
	p.running.Go(func() { _ = server.Serve(netutil.LimitListener(calls, maxConnections)) }) // it ends only by the shutdown below
	p.running.Go(func() {
		<-ctx.Done()
		// Every handler ends with ctx. Waiting for them lets a call that was cut short be counted.
		waiting, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelGrace)
		defer cancel()
		_, _ = server.Shutdown(waiting), server.Close()
	})
	return nil
}

// toolsArgs are the arguments with which the mars binary is the agent's MCP server.
func (p *process) toolsArgs() []string {
	return []string{BridgeCommand, bridgeTools, filepath.Join(p.sockets, toolsSocket)}
}

// end kills the agent and all that it started, and returns what the sandbox undid afterwards.
func (p *process) end() []string {
	p.cancel()
	if p.stdin != nil {
		_, _ = p.stdin.Close(), p.stdout.Close()
	}
	p.running.Wait()
	if p.disconnected != nil {
		<-p.disconnected
	}
	_, _ = os.RemoveAll(p.sockets), os.RemoveAll(p.stateDir()) // at worst a temporary folder stays
	return p.outcome.Notes
}

// stateDir is the agent's own folder. In a sandbox it lies in the private /tmp, and never reaches the host's.
func (p *process) stateDir() string { return filepath.Join("/tmp", filepath.Base(p.sockets)+"-state") }

// explain words the failure of an agent that has ended.
func (p *process) explain(err error) agent.Stop {
	if p.err != nil {
		return agent.Stop{Reason: protocol.EndAgentError, Err: p.err}
	}
	if said := strings.TrimSpace(p.stderr.String()); said != "" {
		err = fmt.Errorf("%w; its last words: %s", err, plain.Line(said[max(len(said)-600, 0):]))
	}
	return agent.Stop{Reason: protocol.EndAgentError, Err: failure.New(failure.Refused, "the agent %s failed: %w", p.name, err).
		Try("check that its command starts an ACP agent, and that its mounts hold all that it needs")}
}

// locate returns the command as the sandbox can run it, and the paths that it needs there: the files
// that the command names, or the whole node_modules folder that holds one of them.
func locate(command []string) (argv, readable []string, err error) {
	argv = slices.Clone(command)
	if argv[0], err = exec.LookPath(command[0]); err != nil || !filepath.IsAbs(argv[0]) {
		return nil, nil, failure.New(failure.NotFound, "the agent's program %s is not installed on this host: %w", command[0],
			errors.Unwrap(err)).
			Try("install it, or give its absolute path")
	}
	for i, arg := range argv {
		resolved, err := filepath.EvalSymlinks(arg)
		if info, statErr := os.Stat(resolved); !filepath.IsAbs(arg) || err != nil || statErr != nil || !info.Mode().IsRegular() {
			continue
		}
		above, _, isPackage := strings.Cut(resolved, "/node_modules/")
		if isPackage {
			readable = append(readable, above+"/node_modules")
		} else {
			readable = append(readable, resolved)
		}
		// A link on PATH with another name than its target, such as a version manager's, acts by that name.
		if isPackage || filepath.Base(resolved) == filepath.Base(arg) || filepath.IsAbs(command[i]) {
			argv[i] = resolved
		}
	}
	return argv, readable, nil
}
