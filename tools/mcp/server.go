// Package mcp offers the tool registry over the Model Context Protocol.
//
// It lists the tools that a caller's gates admit, and passes each call to the registry, as `mars tools run` does. The caller
// is a session in one repo, or a set of repos. Messages are lines of JSON on standard input and output (lines.go), or requests
// over HTTP (http.go). The package install, below this one, sets a client up.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mars/tools"
)

// GraphTools are the tools that ask the code graph. They are all that a client with file tools of its own needs.
var GraphTools = []string{"code_index", "code_search", "code_snippet", "code_trace", "code_impact", "code_map"}

const instructions = "To find your way in the code, start from its graph: code_map for an outline, " +
	"code_search for a symbol, code_snippet for its source, code_trace for its callers, and code_impact for the tests " +
	"and docs that a change touches. Paths are relative to the root of their repository."

// Serve answers one client until in ends or ctx is done. It returns when no call is left running.
func Serve(ctx context.Context, caller tools.Caller, version string, in io.Reader, out io.Writer) error {
	handle := handler(ctx, caller)
	server := newServer(caller, version, handle)
	server.AddReceivingMiddleware(explainRefusals(caller, handle))
	err := server.Run(ctx, newTransport(in, out))
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read JSON-RPC from the MCP client: %w", err)
	}
	return nil
}

func newServer(caller tools.Caller, version string, handle sdk.ToolHandler) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "mars", Version: version}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	for _, t := range caller.Admitted() {
		server.AddTool(describe(t, caller.Schema(t)), handle)
	}
	return server
}

func describe(t *tools.Tool, schema tools.Schema) *sdk.Tool {
	readOnly := t.Access == tools.ReadOnly
	hints := &sdk.ToolAnnotations{ReadOnlyHint: readOnly}
	if readOnly {
		hints.OpenWorldHint = new(false)
	}
	return &sdk.Tool{Name: t.Name, Description: t.Description, InputSchema: schema, Annotations: hints}
}

// handler answers with the text alone. Given structured content too, some
// clients show a model that instead, which no output limit bounds.
func handler(serving context.Context, caller tools.Caller) sdk.ToolHandler {
	return func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(serving, cancel)()
		call, _ := caller.Call(ctx, req.Params.Name, req.Params.Arguments) // the output tells of an error
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: call.Output}}, IsError: call.ExitCode != 0}, nil
	}
}

// explainRefusals sends a call of an unlisted tool to the gates, which say how
// to open them. The SDK would say that there is no such tool.
func explainRefusals(caller tools.Caller, handle sdk.ToolHandler) sdk.Middleware {
	return func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if call, ok := req.(*sdk.CallToolRequest); ok && call.Params != nil {
				if t, err := tools.Lookup(call.Params.Name); err == nil && caller.Check(t) != nil {
					return handle(ctx, call)
				}
			}
			return next(ctx, method, req)
		}
	}
}
