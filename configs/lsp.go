package configs

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// MaxLSPReadyTimeout is the longest that a tool call may wait for a language server.
const MaxLSPReadyTimeout = 10 * time.Minute

// LSP configures the language servers.
type LSP struct {
	ReadyTimeout time.Duration `mapstructure:"ready_timeout"`
	IdleTimeout  time.Duration `mapstructure:"idle_timeout"`
	MaxServers   int           `mapstructure:"max_servers"`
	Servers      []LSPServer   `mapstructure:"servers"`
}

// LSPServer adds a language server or, under a built-in server's name, replaces that one's command.
type LSPServer struct {
	Name        string   `mapstructure:"name"`
	Command     []string `mapstructure:"command"`
	Language    string   `mapstructure:"language"`
	Extensions  []string `mapstructure:"extensions"`
	RootMarkers []string `mapstructure:"root_markers"`
}

// BuiltinLSPServers names the servers that need no description in the configuration.
var BuiltinLSPServers = []string{
	"gopls", "pyright", "typescript-language-server", "rust-analyzer", "clangd", "sourcekit-lsp",
	"kotlin-lsp", "kotlin-language-server",
}

func (l LSP) validate() error {
	err := errors.Join(
		atLeast("lsp.ready_timeout", l.ReadyTimeout, time.Millisecond),
		atLeast("lsp.idle_timeout", l.IdleTimeout, time.Second),
		atLeast("lsp.max_servers", l.MaxServers, 1),
	)
	if l.ReadyTimeout > MaxLSPReadyTimeout {
		err = errors.Join(err, badValue("lsp.ready_timeout", fmt.Errorf("must be at most %v", MaxLSPReadyTimeout)))
	}
	for i, server := range l.Servers {
		problem := server.validate()
		if slices.ContainsFunc(l.Servers[:i], func(earlier LSPServer) bool { return earlier.Name == server.Name }) {
			problem = fmt.Errorf("%s is named twice", server.Name)
		}
		err = errors.Join(err, badValue(fmt.Sprintf("lsp.servers[%d]", i), problem))
	}
	return err
}

func (s LSPServer) validate() error {
	builtin := slices.Contains(BuiltinLSPServers, s.Name)
	switch {
	case s.Name == "" || len(s.Command) == 0:
		return errors.New("needs a name and a command")
	case !filepath.IsAbs(s.Command[0]) && strings.ContainsAny(s.Command[0], "/ "):
		return fmt.Errorf("the command must be a list that starts with a name on PATH or an absolute path, not %q", s.Command[0])
	case builtin && (s.Language != "" || len(s.Extensions)+len(s.RootMarkers) > 0):
		return fmt.Errorf("%s is built in, so only its command can be set", s.Name)
	case !builtin && (s.Language == "" || len(s.Extensions) == 0):
		return fmt.Errorf("%s is not built in, so it needs a language and extensions", s.Name)
	}
	return nil
}
