package install

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/failure"
)

// TokenVariable holds the token for a server's URL. An entry names the variable, so that no file holds the token.
const TokenVariable = "MARS_TOKEN"

// Client is a program that speaks MCP, and the way in which it is configured.
type Client struct {
	Name, Title string

	// section is the key under which the client lists its servers.
	section string
	// userFile takes the user's home folder. projectFile is relative to a repo's root.
	userFile    func(home string) string
	projectFile string
	// otherExtension, if set, is one that the client's file may have instead of .json.
	otherExtension string
	// workspace, if set, stands for the open folder in a client that may start its servers elsewhere.
	workspace string
	// local and remote give the settings of an entry.
	local  func(command []string) []setting
	remote func(url string) []setting
	// environment is the key under which an entry sets its command's variables.
	environment string
}

// setting is one value in a server's entry. The dots of a key lead into nested objects.
type setting struct{ key, value string }

var clients = []Client{
	{
		Name: "claude", Title: "Claude Code", section: "mcpServers", projectFile: ".mcp.json",
		userFile: func(home string) string { return inFolder("CLAUDE_CONFIG_DIR", home, ".claude.json") },
		local:    typedCommand, environment: "env",
		remote: func(url string) []setting { return []setting{kind("http"), {"url", quote(url)}, bearer("${%s}")} },
	},
	{
		Name: "codex", Title: "Codex", section: "mcp_servers", projectFile: ".codex/config.toml",
		userFile: func(home string) string { return inFolder("CODEX_HOME", filepath.Join(home, ".codex"), "config.toml") },
		local:    commandAndArgs, environment: "env",
		remote: func(url string) []setting {
			return []setting{{"url", quote(url)}, {"bearer_token_env_var", quote(TokenVariable)}}
		},
	},
	{
		Name: "cursor", Title: "Cursor", section: "mcpServers", projectFile: ".cursor/mcp.json",
		userFile: func(home string) string { return filepath.Join(home, ".cursor/mcp.json") },
		local:    typedCommand, environment: "env", workspace: "${workspaceFolder}",
		remote: func(url string) []setting { return []setting{{"url", quote(url)}, bearer("${env:%s}")} },
	},
	{
		Name: "gemini", Title: "Gemini CLI", section: "mcpServers", projectFile: ".gemini/settings.json",
		userFile: func(home string) string { return inFolder("GEMINI_CLI_HOME", home, ".gemini/settings.json") },
		local:    commandAndArgs, environment: "env",
		remote: func(url string) []setting { return []setting{{"httpUrl", quote(url)}, bearer("${%s}")} },
	},
	{
		Name: "opencode", Title: "opencode", section: "mcp", projectFile: "opencode.json", otherExtension: ".jsonc",
		userFile: func(home string) string {
			return inFolder("XDG_CONFIG_HOME", filepath.Join(home, ".config"), "opencode/opencode.json")
		},
		local:       func(command []string) []setting { return []setting{kind("local"), {"command", quoteList(command)}} },
		environment: "environment",
		remote: func(url string) []setting {
			return []setting{kind("remote"), {"url", quote(url)}, {"oauth", "false"}, bearer("{env:%s}")}
		},
	},
	{
		Name: "vscode", Title: "VS Code", section: "servers", projectFile: ".vscode/mcp.json",
		userFile: func(home string) string {
			settings, _ := os.UserConfigDir() // if XDG_CONFIG_HOME is not absolute, it is to be ignored
			return filepath.Join(cmp.Or(settings, filepath.Join(home, ".config")), "Code/User/mcp.json")
		},
		local: typedCommand, environment: "env", workspace: "${workspaceFolder}",
		remote: func(url string) []setting { return []setting{kind("http"), {"url", quote(url)}, bearer("${env:%s}")} },
	},
}

func inFolder(variable, fallback, name string) string {
	return filepath.Join(cmp.Or(os.Getenv(variable), fallback), name)
}

func kind(transport string) setting { return setting{"type", quote(transport)} }

func commandAndArgs(command []string) []setting {
	return []setting{{"command", quote(command[0])}, {"args", quoteList(command[1:])}}
}

func typedCommand(command []string) []setting {
	return append([]setting{kind("stdio")}, commandAndArgs(command)...)
}

// bearer takes the client's way to refer to a variable, with %s for its name.
func bearer(reference string) setting {
	return setting{"headers.Authorization", quote("Bearer " + strings.Replace(reference, "%s", TokenVariable, 1))}
}

// Names lists the clients.
func Names() []string {
	names := make([]string, len(clients))
	for i, c := range clients {
		names[i] = c.Name
	}
	return names
}

// Lookup finds a client by name.
func Lookup(name string) (Client, error) {
	at := slices.Index(Names(), strings.ToLower(name))
	if at < 0 {
		return Client{}, failure.New(failure.Usage, "unknown client %q", name).Try("use one of %s", strings.Join(Names(), ", "))
	}
	return clients[at], nil
}

func (c Client) settings(s Server) []setting {
	if s.URL != "" {
		return c.remote(s.URL)
	}
	if s.InWorkspace && c.workspace != "" {
		s.Command = slices.Concat(s.Command, []string{"--repo", c.workspace})
	}
	if s.Home == "" {
		return c.local(s.Command)
	}
	return append(c.local(s.Command), setting{c.environment + ".MARS_HOME", quote(s.Home)})
}

// file returns the path of the configuration of a project, or with none the user's.
func (c Client) file(project string) (string, error) {
	name := filepath.Join(project, c.projectFile)
	if project == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		name = c.userFile(home)
	}
	if c.otherExtension != "" {
		other := strings.TrimSuffix(name, ".json") + c.otherExtension
		if _, err := os.Stat(other); err == nil {
			return other, nil
		}
	}
	return name, nil
}
