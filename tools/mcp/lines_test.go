package mcp

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

// converse pipes input into a server whose one tool takes so long, and returns what it wrote.
func converse(t *testing.T, input string, takes time.Duration) (output string) {
	synctest.Test(t, func(t *testing.T) {
		server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
		sdk.AddTool(server, &sdk.Tool{Name: "work"}, func(ctx context.Context, _ *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
			select {
			case <-time.After(takes):
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "worked"}}}, nil, nil
			case <-ctx.Done():
				return nil, nil, ctx.Err()
			}
		})
		var out strings.Builder
		_ = server.Run(t.Context(), newTransport(strings.NewReader(input), &out))
		output = out.String()
	})
	return output
}

const work = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"work"}}`

func TestABadLineIsAnsweredAndTheSessionGoesOn(t *testing.T) {
	out := converse(t, "\ufeff"+initialize+"hello\n\n{\"id\": 7}\n"+work+" \r\n", 0)
	for _, want := range []string{`"id":null,"error":{"code":-32700`, `"id":null,"error":{"code":-32600`, "worked"} {
		if strings.Count(out, want) != 1 {
			t.Errorf("want %s once in:\n%s", want, out)
		}
	}
}

func TestOnlyShortCallsOutliveTheInput(t *testing.T) {
	for takes, want := range map[time.Duration]bool{lastAnswers / 2: true, time.Hour: false} {
		if out := converse(t, initialize+work, takes); strings.Contains(out, "worked") != want {
			t.Errorf("a call of %s gave:\n%s", takes, out)
		}
	}
}

func TestABatchIsAnsweredOrRefusedByProtocolVersion(t *testing.T) {
	batch := "[" + strings.TrimSpace(work) + "]\n"
	for version, refusals := range map[string]int{"2025-03-26": 2, "2025-06-18": 3} {
		start := regexp.MustCompile(`\d{4}-\d\d-\d\d`).ReplaceAllString(initialize, version)
		out := converse(t, start+"[]\n[1]\n"+batch, 0)
		if strings.Count(out, `"code":-32600`) != refusals || strings.Contains(out, "worked") != (refusals == 2) {
			t.Errorf("version %s gave:\n%s", version, out)
		}
	}
}
