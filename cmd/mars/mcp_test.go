package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mars/internal/repo"
	"mars/internal/testenv"
	"mars/tools"
)

var hostFlags = []string{"--execution-profile", "host", "--acknowledge-host-execution", "--trust", "contributor"}

func connectMCP(t *testing.T, root string, flags ...string) *sdk.ClientSession {
	t.Helper()
	t.Setenv("MARS_HOME", testenv.Dir(t))
	transport := &sdk.CommandTransport{Command: exec.Command("mars", append([]string{"mcp", "serve", "--repo", root}, flags...)...)}
	client, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, client.Close()) })
	return client
}

func callMCP(ctx context.Context, client *sdk.ClientSession, tool, args string) (text string, failed bool) {
	result, err := client.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	if err != nil {
		return err.Error(), true
	}
	return result.Content[0].(*sdk.TextContent).Text, result.IsError
}

func TestMCPListsWhatTheGatesAdmit(t *testing.T) {
	root := testenv.Repo(t, nil)
	for want, flags := range map[string][]string{
		"grep(read-only)":            {"--allowlist", "grep,file_write,git_push"},
		"file_write grep(read-only)": append([]string{"--allowlist", "grep, file_write,git_push"}, hostFlags...),
		"":                           {"--allowlist", ""},
	} {
		client := connectMCP(t, root, flags...)
		list, err := client.ListTools(t.Context(), nil)
		testenv.Must(t, err)
		var got []string
		for _, tool := range list.Tools {
			got = append(got, tool.Name+map[bool]string{true: "(read-only)"}[tool.Annotations.ReadOnlyHint])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%v lists %v", flags, got)
		}
		if text, failed := callMCP(t.Context(), client, "git_push", `{}`); !failed || !strings.Contains(text, "--trust autonomous") {
			t.Errorf("an unlisted tool gave %q", text)
		}
	}
}

func TestMCPAndTheCommandLineAgree(t *testing.T) {
	root := testenv.Repo(t, map[string]string{"a.go": "package a\n\n// é\nfunc One() { Two() }\n\nfunc Two() {}\n", "go.mod": "module a\n"})
	client := connectMCP(t, root, "--max-output-bytes", "200")
	for tool, args := range map[string]string{
		"file_read": `{"path": "a.go", "start_line": "3"}`, "grep": `{"pattern": "func", "max_matches": "10"}`, "git_log": `{}`,
		"code_search": `{"query": "Two", "limit": "10"}`, "code_trace": `{"symbol": "Two"}`,
	} {
		out, err := exec.Command("mars", "tools", "run", tool, "--repo", root, "--args-json", args, "--max-output-bytes", "200", "--json").Output()
		testenv.Must(t, err)
		var cli struct{ Output string }
		testenv.Must(t, json.Unmarshal(out, &cli))
		if text, failed := callMCP(t.Context(), client, tool, args); failed || text != cli.Output {
			t.Errorf("%s: MCP gave %q, the command line %q", tool, text, cli.Output)
		}
	}
	if text, failed := callMCP(t.Context(), client, "grep", `{"pattern": []}`); !failed || !strings.Contains(text, `"pattern"`) {
		t.Errorf("a bad argument gave %q", text)
	}
	list, err := client.ListTools(t.Context(), nil)
	testenv.Must(t, err)
	if want := len(tools.Gates{Profile: "observer", Trust: "observer"}.Admitted()); len(list.Tools) != want {
		t.Errorf("%d tools are listed, want %d", len(list.Tools), want)
	}
}

func TestOneMCPServerForSeveralRepos(t *testing.T) {
	first, second := testenv.Repo(t, map[string]string{"a": "first"}), testenv.Repo(t, map[string]string{"a": "second"})
	client := connectMCP(t, first, append([]string{"--repo", second}, hostFlags...)...)
	in := func(root, args string) string { return fmt.Sprintf(`{"repo": %q, %s}`, repo.ID(root), args) }
	for root, want := range map[string]string{first: "1\tfirst", second: "1\tsecond"} {
		if text, _ := callMCP(t.Context(), client, "file_read", in(root, `"path": "a"`)); text != want {
			t.Errorf("got %q, want %q", text, want)
		}
	}
	text, failed := callMCP(t.Context(), client, "file_write", `{"path": "b", "content": ""}`)
	if !failed || !strings.Contains(text, `"repo"`) {
		t.Errorf("a write that names no repo gave %q", text)
	}
	callMCP(t.Context(), client, "file_write", in(second, `"path": "b", "content": ""`))
	for root, want := range map[string]bool{first: false, second: true} {
		history, err := exec.Command("mars", "tools", "history", "--repo", root).Output()
		testenv.Must(t, err)
		if _, err := os.Stat(root + "/b"); (err == nil) != want || strings.Contains(string(history), "file_write") != want {
			t.Errorf("in %s, the new file gives %v, and the history is\n%s", root, err, history)
		}
	}
}

// holdPipe is a command that keeps the named pipe "alive" open, and reads whatever input it is given.
const holdPipe = `{"shell_command": "cat; exec 5> alive; exec sleep 3600"}`

// awaitHolder returns once holdPipe runs. Reading the result ends when that process has ended.
func awaitHolder(t *testing.T, root string) io.Reader {
	pipe, err := os.Open(root + "/alive")
	testenv.Must(t, err)
	t.Cleanup(func() { _ = pipe.Close() })
	return pipe
}

func TestMCPAnswersDuringALongCallAndCancelsIt(t *testing.T) {
	root := testenv.Repo(t, map[string]string{"a": "text"})
	testenv.Must(t, syscall.Mkfifo(root+"/alive", 0o600))
	client := connectMCP(t, root, hostFlags...)
	ctx, cancel := context.WithCancel(t.Context())
	go callMCP(ctx, client, "shell_exec", holdPipe)
	holder := awaitHolder(t, root)
	if text, _ := callMCP(t.Context(), client, "file_read", `{"path": "a"}`); text != "1\ttext" {
		t.Errorf("got %q", text)
	}
	cancel()
	_, _ = io.ReadAll(holder)
}

func TestMCPEndsWithItsClient(t *testing.T) {
	for _, how := range []string{"stdin closes", "parent is killed"} {
		t.Run(how, func(t *testing.T) {
			t.Setenv("MARS_HOME", testenv.Dir(t))
			root := testenv.Repo(t, nil)
			testenv.Must(t, syscall.Mkfifo(root+"/alive", 0o600))
			stdin, requests, _ := os.Pipe()
			replies, stdout, _ := os.Pipe()
			parent := exec.Command("sh", slices.Concat([]string{"-c", `mars mcp serve "$@"; exit $?`, "sh", "--repo", root}, hostFlags)...)
			parent.Stdin, parent.Stdout = stdin, stdout
			testenv.Must(t, parent.Start())
			_, _ = stdin.Close(), stdout.Close()
			defer requests.Close()
			defer replies.Close()

			fmt.Fprintln(requests, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)
			fmt.Fprintln(requests, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
			fmt.Fprintln(requests, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"shell_exec","arguments":`+holdPipe+`}}`)
			holder := awaitHolder(t, root)
			if how == "stdin closes" {
				_ = requests.Close()
			} else {
				_ = parent.Process.Kill()
			}
			_, _ = io.ReadAll(holder)
			for lines := bufio.NewScanner(replies); lines.Scan(); { // until mars has exited
				if !strings.HasPrefix(lines.Text(), `{"jsonrpc":"2.0"`) {
					t.Errorf("stdout has %q", lines.Text())
				}
			}
			if err := parent.Wait(); err != nil && how == "stdin closes" {
				t.Error(err)
			}
		})
	}
}
