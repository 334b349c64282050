package acp

import (
	"context"
	"encoding/json"
	"net"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// serverName is the name under which an agent finds mars's tools.
const serverName = "mars"

// serveTools offers the job's tools over MCP to each connection. It returns when ctx has ended and no call is running.
func serveTools(ctx context.Context, listener net.Listener, progress *progress) {
	server := sdk.NewServer(&sdk.Implementation{Name: serverName, Version: "1"}, nil)
	for _, tool := range progress.job.Tools {
		described := &sdk.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Parameters}
		server.AddTool(described, func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			args := req.Params.Arguments
			if len(args) == 0 || args[0] != '{' {
				args = json.RawMessage("{}")
			}
			out := progress.callTool(ctx, tool.Name, args)
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: out.Text}}, IsError: out.Failed}, nil
		})
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var sessions sync.WaitGroup
	defer sessions.Wait()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		sessions.Go(func() {
			defer conn.Close()
			_ = server.Run(ctx, &sdk.IOTransport{Reader: conn, Writer: conn}) // an agent may hang up as it likes
		})
	}
}
