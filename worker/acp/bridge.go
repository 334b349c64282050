package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"

	"mars/tools/sandbox"
)

// BridgeCommand is the hidden command of the mars binary that runs Bridge.
const BridgeCommand = "agent-bridge"

const (
	bridgeRun, bridgeTools   = "run", "tools"
	relaySocket, toolsSocket = "relay", "tools"
)

// Bridge is the part of mars that runs inside an agent's sandbox, where it connects what an agent
// expects to the worker's sockets. It holds no secret, and returns the exit code for its process.
//
//	run SOCKET COMMAND…   runs the agent, and forwards a port on loopback to the relay
//	tools SOCKET          connects the standard input and output to the tool server
func Bridge(ctx context.Context, args []string) (int, error) {
	switch {
	case len(args) > 2 && args[0] == bridgeRun:
		return runAgent(ctx, args[1], args[2:])
	case len(args) == 2 && args[0] == bridgeTools:
		return 0, connect(ctx, args[1], os.Stdin, os.Stdout)
	}
	return 0, errors.New("mars runs this command itself, for an agent")
}

func runAgent(ctx context.Context, socket string, argv []string) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, fmt.Errorf("listen for the agent's model calls: %w", err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_ = connect(ctx, socket, conn, conn) // the agent sees a broken connection
			}()
		}
	}()
	marks, err := prepareAgent("http://" + listener.Addr().String())
	if err != nil {
		return 0, fmt.Errorf("configure the agent: %w", err)
	}
	fill := func(texts []string) (filled []string) {
		for _, text := range texts {
			filled = append(filled, marks.Replace(text))
		}
		return filled
	}
	cmd := exec.CommandContext(ctx, argv[0], fill(argv[1:])...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = fill(os.Environ()), os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	return sandbox.ExitCode(cmd.ProcessState), nil
}

// connect copies in to a socket and the socket to out, until the socket's server hangs up.
func connect(ctx context.Context, socket string, in io.Reader, out io.Writer) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		_, _ = io.Copy(conn, in)
		_ = conn.(*net.UnixConn).CloseWrite() // the server hangs up when it has answered
	}()
	_, err = io.Copy(out, conn)
	return err
}
