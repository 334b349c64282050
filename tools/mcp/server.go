// Package mcp offers one session of the tool registry over the Model Context Protocol.
//
// It lists the tools that the session's gates admit, and passes each call to the session, as `mars tools run` does. Messages
// are lines of JSON on standard input and output.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mars/tools"
)

const instructions = "Tools for one repository. To find your way, start from the code graph: code_map for an outline, " +
	"code_search for a symbol, code_snippet for its source, code_trace for its callers, and code_impact for the tests " +
	"and docs that a change touches. Paths are relative to the repository's root."

// Serve answers one client until in ends or ctx is done. It returns when no call is left running.
func Serve(ctx context.Context, session *tools.Session, version string, in io.Reader, out io.Writer) error {
	server := sdk.NewServer(&sdk.Implementation{Name: "mars", Version: version}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	handle := handler(ctx, session)
	for _, t := range session.Admitted() {
		server.AddTool(describe(t), handle)
	}
	server.AddReceivingMiddleware(explainRefusals(session.Gates, handle))
	err := server.Run(ctx, newTransport(in, out))
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read JSON-RPC from the MCP client: %w", err)
	}
	return nil
}

func describe(t *tools.Tool) *sdk.Tool {
	readOnly := t.Access == tools.ReadOnly
	hints := &sdk.ToolAnnotations{ReadOnlyHint: readOnly}
	if readOnly {
		hints.OpenWorldHint = new(false)
	}
	return &sdk.Tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema(), Annotations: hints}
}

// handler answers with the text alone. Given structured content too, some
// clients show a model that instead, which no output limit bounds.
func handler(serving context.Context, session *tools.Session) sdk.ToolHandler {
	return func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(serving, cancel)()
		call, _ := session.Call(ctx, req.Params.Name, req.Params.Arguments) // the output tells of an error
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: call.Output}}, IsError: call.ExitCode != 0}, nil
	}
}

// explainRefusals sends a call of an unlisted tool to the gates, which say how
// to open them. The SDK would say that there is no such tool.
func explainRefusals(gates tools.Gates, handle sdk.ToolHandler) sdk.Middleware {
	return func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if call, ok := req.(*sdk.CallToolRequest); ok && call.Params != nil {
				if t, err := tools.Lookup(call.Params.Name); err == nil && gates.Check(t) != nil {
					return handle(ctx, call)
				}
			}
			return next(ctx, method, req)
		}
	}
}
