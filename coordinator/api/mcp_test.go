package api_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mars/cmd/mars/app/servetest"
	"mars/internal/testenv"
	"mars/protocol"
)

type bearerToken string

func (token bearerToken) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(req)
}

// mcpClient is the official SDK's client, connected to a server.
type mcpClient struct {
	*sdk.ClientSession
	t *testing.T
}

func connectMCP(t *testing.T, s *servetest.Server, token string) mcpClient {
	transport := &sdk.StreamableClientTransport{Endpoint: s.URL + "/mcp", HTTPClient: &http.Client{Transport: bearerToken(token)}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	testenv.Must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return mcpClient{session, t}
}

func (c mcpClient) call(tool, args string) (text string, failed bool) {
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	if err != nil {
		return err.Error(), true
	}
	return result.Content[0].(*sdk.TextContent).Text, result.IsError
}

// listing returns the tools with their schemas, as JSON.
func (c mcpClient) listing() string {
	list, err := c.ListTools(c.t.Context(), nil)
	testenv.Must(c.t, err)
	for _, tool := range list.Tools {
		if !tool.Annotations.ReadOnlyHint {
			c.t.Errorf("%s is offered, and is not read-only", tool.Name)
		}
	}
	text, err := json.Marshal(list.Tools)
	testenv.Must(c.t, err)
	return string(text)
}

func TestMCPShowsATokenItsOwnReposOnly(t *testing.T) {
	t.Parallel()
	s := servetest.Start(t)
	calc, payroll := s.IndexAs("calc", servetest.Project), s.IndexAs("payroll", servetest.ProjectUser)

	everyone := connectMCP(t, s, s.Token)
	if list := everyone.listing(); !strings.Contains(list, "calc, payroll") {
		t.Errorf("the tools do not offer both repos: %s", list)
	}
	for _, c := range [][3]string{
		{"code_snippet", `{"repo": "payroll", "symbol": "Salary"}`, "calc.Add(base, bonus)"},
		{"code_trace", `{"symbol": "Add"}`, "Salary"},
		{"code_impact", `{"paths": ["calc.go"]}`, "pay_test.go"},
		{"git_show", `{"repo": "calc", "file": "double.go"}`, "func Double"},
	} {
		if text, failed := everyone.call(c[0], c[1]); failed || !strings.Contains(text, c[2]) {
			t.Errorf("%s %s gave %q", c[0], c[1], text)
		}
	}

	token, err := s.CreateToken(t.Context(), protocol.TokenRequest{Name: "calc", Right: protocol.RightRead, Repos: []string{calc.RepoID}})
	testenv.Must(t, err)
	limited := connectMCP(t, s, token.Secret)
	seen := limited.listing()
	for _, c := range [][2]string{
		{"code_trace", `{"symbol": "Add"}`}, {"code_trace", `{"symbol": "Add", "repo": "*"}`}, {"code_map", `{"repo": "*"}`},
		{"code_search", `{"query": "add bonus", "repo": "*"}`}, {"code_impact", `{"paths": ["calc.go"], "repo": "*"}`},
	} {
		text, failed := limited.call(c[0], c[1])
		if seen += text; failed || !strings.Contains(text, "calc.go") {
			t.Errorf("%s %s gave %q", c[0], c[1], text)
		}
	}
	if strings.Contains(seen, "payroll") || strings.Contains(seen, "Salary") {
		t.Errorf("a token for calc saw the other repo:\n%s", seen)
	}
	unknown, _ := limited.call("git_log", `{"repo": "nowhere"}`)
	for _, name := range []string{"payroll", payroll.RepoID, payroll.Repo} {
		text, failed := limited.call("git_log", `{"repo": "`+name+`"}`)
		if !failed || !strings.HasPrefix(text, "error: no served repo") || !strings.HasSuffix(text, unknown[strings.Index(unknown, ";"):]) {
			t.Errorf("the repo %s gave %q, and one that does not exist %q", name, text, unknown)
		}
	}

	_, err = s.RevokeToken(t.Context(), token.Name)
	testenv.Must(t, err)
	if text, failed := limited.call("code_map", `{}`); !failed {
		t.Errorf("a revoked token got %q", text)
	}
}

func TestMCPOverHTTPOnlyReadsWhatTheRepoShares(t *testing.T) {
	t.Parallel()
	s := servetest.Start(t)
	root := testenv.Repo(t, servetest.Project)
	testenv.Write(t, root, map[string]string{".gitignore": "local.md\n", "local.md": "# The operator's notes\n"})
	s.Index(root)
	before, admin := testenv.Snapshot(t, root), connectMCP(t, s, s.Token)
	for _, c := range [][2]string{
		{"file_write", `{"path": "new", "content": ""}`}, {"shell_exec", `{"shell_command": "touch new"}`},
		{"file_read", `{"path": "local.md"}`}, {"git_show", `{"file": "local.md"}`}, {"git_blame", `{"path": "local.md"}`},
		{"code_snippet", `{"symbol": "local.md:1"}`}, {"code_index", `{"full": true}`},
	} {
		if text, failed := admin.call(c[0], c[1]); strings.Contains(text, "operator's notes") || !failed && c[0] != "code_snippet" {
			t.Errorf("%s gave %q", c[0], text)
		}
	}
	if after := testenv.Snapshot(t, root); len(after) != len(before) {
		t.Errorf("the repo had %d files, and has %d", len(before), len(after))
	}

	const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize",` +
		`"params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	for _, c := range []struct {
		header, value string
		want          int
	}{
		{"Host", "mars.example.com", http.StatusOK},
		{"Authorization", "", http.StatusUnauthorized},
		{"Origin", "https://elsewhere.example", http.StatusForbidden},
	} {
		got := send(t, s, "POST /mcp", initialize,
			"Content-Type", "application/json", "Accept", "application/json, text/event-stream", c.header, c.value)
		if got.status != c.want {
			t.Errorf("%s %q: status %d, %s", c.header, c.value, got.status, got.body)
		}
	}
}
