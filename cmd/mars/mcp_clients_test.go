package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mars/internal/testenv"
	"mars/protocol"
)

// TestRealMCPClients has the real programs, which MARS_TEST_CLIENTS holds, connect to the servers that `mcp install` gave them.
func TestRealMCPClients(t *testing.T) {
	bin := os.Getenv("MARS_TEST_CLIENTS")
	if bin == "" {
		t.Skip("`task test:clients` installs the clients and runs this")
	}
	root, host := testenv.Repo(t, map[string]string{"go.mod": "module a\n", "a.go": "package a\n"}), newSite(t)
	server := host.serve()
	testenv.Must(t, host.command("register", "--repo", root).Run())
	token := ask[protocol.NewToken](host, "tokens", "create", "laptop", "--rights", "read", "--repo", root)

	for name, c := range map[string]struct {
		list      func(t *testing.T, client *exec.Cmd) string
		connected string // a pattern, with %s for the server's name
	}{
		"claude":   {listMCPServers, `%s: .*Connected`},
		"codex":    {listCodexTools, `[\[\n]\{"name":"%s",.*?"tools":\{"(code|git)_`},
		"gemini":   {listMCPServers, `%s: .*Connected`},
		"opencode": {listMCPServers, `%s .*connected`},
	} {
		t.Run(name, func(t *testing.T) {
			home := testenv.Dir(t)
			testenv.Write(t, home, map[string]string{ // what the clients write when their user trusts the repo
				".claude.json":          fmt.Sprintf(`{"projects": {%q: {"hasTrustDialogAccepted": true}}}`, root),
				".claude/settings.json": `{"enabledMcpjsonServers": ["shared"]}`,
				".codex/config.toml":    fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", root),
			})
			env := []string{
				"HOME=" + home, "PATH=" + os.Getenv("PATH"), "MARS_TOKEN=" + token.Secret, "NO_COLOR=1",
				"GEMINI_CLI_TRUST_WORKSPACE=true", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
			}
			command := func(program string, args ...string) *exec.Cmd {
				cmd := exec.CommandContext(t.Context(), program, args...)
				cmd.Dir, cmd.Env = root, env
				return cmd
			}
			edit := func(args ...string) {
				if out, err := command("mars", slices.Concat([]string{"mcp"}, args, []string{name})...).CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, out)
				}
			}
			want := func(servers map[string]bool) {
				t.Helper()
				listed := c.list(t, command(filepath.Join(bin, name)))
				for server, want := range servers {
					if regexp.MustCompile(fmt.Sprintf(c.connected, server)).MatchString(listed) != want {
						t.Errorf("%s should be connected: %v\n%s", server, want, listed)
					}
				}
			}
			edit("install")
			edit("install", "--name", "team", "--server", server.URL)
			edit("install", "--name", "shared", "--scope", "project")
			want(map[string]bool{"mars": true, "team": true, "shared": true})
			edit("uninstall")
			edit("uninstall", "--name", "shared", "--scope", "project")
			want(map[string]bool{"mars": false, "team": true, "shared": false})
		})
	}
}

func listMCPServers(t *testing.T, client *exec.Cmd) string {
	client.Args = append(client.Args, "mcp", "list")
	out, err := client.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// listCodexTools asks Codex as an editor does, since `codex mcp list` connects to nothing. It gives each server a line.
func listCodexTools(t *testing.T, client *exec.Cmd) string {
	client.Args = append(client.Args, "app-server")
	requests, err := client.StdinPipe()
	testenv.Must(t, err)
	replies, err := client.StdoutPipe()
	testenv.Must(t, err)
	testenv.Must(t, client.Start())
	defer func() { _, _ = requests.Close(), client.Wait() }()
	lines := bufio.NewReader(replies)
	call := func(method, params string) []byte {
		fmt.Fprintf(requests, `{"id":%[1]q,"method":%[1]q,"params":%s}`+"\n", method, params)
		for {
			line, err := lines.ReadBytes('\n')
			testenv.Must(t, err)
			if bytes.Contains(line, fmt.Appendf(nil, `"id":%q`, method)) {
				return line
			}
		}
	}
	call("initialize", `{"clientInfo":{"name":"test","version":"1"}}`)
	fmt.Fprintln(requests, `{"method":"initialized"}`)
	var started struct {
		Result struct{ Thread struct{ ID string } }
	}
	// Only a thread has a folder, and so a project's configuration.
	testenv.Must(t, json.Unmarshal(call("thread/start", fmt.Sprintf(`{"cwd":%q}`, client.Dir)), &started))
	listed := call("mcpServerStatus/list", fmt.Sprintf(`{"threadId":%q}`, started.Result.Thread.ID))
	return strings.ReplaceAll(string(listed), `},{"name":`, "},\n{\"name\":")
}
