package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// lastAnswers is how long open requests may still be answered once the input has ended, as it does
// at once under `cat requests | mars mcp serve`. It is shorter than clients wait before they send SIGTERM.
const lastAnswers = time.Second

// lines stands between the client and the SDK, which would end the session at the first line that it
// cannot read, and drop every open request when the input ends.
type lines struct {
	mu  sync.Mutex
	out io.Writer
	// open counts requests less answers. The server sends nothing but answers.
	open int
	// batches is whether the client asked for a protocol version that has them.
	batches bool
	// answered is signalled when no request is open any more.
	answered chan struct{}
}

func newTransport(in io.Reader, out io.Writer) sdk.Transport {
	l := &lines{out: out}
	readable, sink := io.Pipe()
	go func() { sink.CloseWithError(l.forward(in, sink)) }()
	return &sdk.IOTransport{Reader: readable, Writer: l}
}

// forward passes messages on, and answers any other line with an error.
func (l *lines) forward(in io.Reader, sink io.Writer) error {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(nil, sdk.DefaultMaxLineLength)
	for scanner.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\ufeff")))
		if len(line) == 0 || !l.admit(line) {
			continue
		}
		if _, err := fmt.Fprintf(sink, "%s\n", line); err != nil {
			return err
		}
	}
	l.awaitAnswers()
	if err := scanner.Err(); err != nil {
		return fmt.Errorf("a message may have up to %d MiB: %w", sdk.DefaultMaxLineLength>>20, err)
	}
	return nil
}

func (l *lines) admit(line []byte) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !json.Valid(line) {
		l.refuse(jsonrpc.CodeParseError, "the line is not JSON; send one message a line")
		return false
	}
	if line[0] == '[' {
		return l.admitBatch(line)
	}
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		l.refuse(jsonrpc.CodeInvalidRequest, "the line is not a JSON-RPC 2.0 message")
		return false
	}
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		l.open++
		var params sdk.InitializeParams
		if request.Method == "initialize" && json.Unmarshal(request.Params, &params) == nil {
			l.batches = params.ProtocolVersion == "2024-11-05" || params.ProtocolVersion == "2025-03-26"
		}
	}
	return true
}

func (l *lines) admitBatch(line []byte) bool {
	var batch []json.RawMessage
	_ = json.Unmarshal(line, &batch) // it is a valid array
	unreadable := func(item json.RawMessage) bool {
		_, err := jsonrpc.DecodeMessage(item)
		return err != nil
	}
	if !l.batches || len(batch) == 0 || slices.ContainsFunc(batch, unreadable) {
		l.refuse(jsonrpc.CodeInvalidRequest, "the line is not a batch that this protocol version allows; send one message a line")
		return false
	}
	l.open++ // it gets one answer
	return true
}

// refuse answers with a null id, as JSON-RPC asks where none could be read.
func (l *lines) refuse(code int, reason string) {
	fmt.Fprintf(l.out, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`+"\n", code, reason)
}

func (l *lines) awaitAnswers() {
	l.mu.Lock()
	waiting, answered := l.open > 0, make(chan struct{}, 1)
	l.answered = answered
	l.mu.Unlock()
	if waiting {
		select {
		case <-answered:
		case <-time.After(lastAnswers):
		}
	}
}

// Write sends one message of the SDK's.
func (l *lines) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n, err := l.out.Write(data)
	if l.open--; l.open == 0 {
		select {
		case l.answered <- struct{}{}:
		default:
		}
	}
	return n, err
}

// Close leaves the output open: it is the process's stdout.
func (*lines) Close() error { return nil }
