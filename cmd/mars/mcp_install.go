package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"mars/client"
	"mars/internal/failure"
	"mars/tools/mcp"
	"mars/tools/mcp/install"
)

func init() {
	addSubcommand("mcp", newMCPInstall)
	addSubcommand("mcp", newMCPUninstall)
}

// entryFlags are the flags with which `mcp install` and `mcp uninstall` find an entry in a client's configuration.
type entryFlags struct {
	scope, name string
	repos       []string
	dryRun      bool
}

func entryCommand(verb, short, repoUsage string) (*cobra.Command, *entryFlags) {
	cmd := &cobra.Command{
		Use: verb + " CLIENT", Short: short, Long: short + ".\nCLIENT is one of " + strings.Join(install.Names(), ", ") + ".",
		Args: cobra.ExactArgs(1), ValidArgs: install.Names(),
	}
	f, flags := &entryFlags{}, cmd.Flags()
	flags.StringVar(&f.scope, "scope", "user", "`whose` configuration to edit: user, or project for the one in the repo")
	flags.StringVar(&f.name, "name", "mars", "the server's `name` in the client")
	flags.StringArrayVar(&f.repos, "repo", nil, repoUsage)
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the change, and write nothing")
	return cmd, f
}

func (f *entryFlags) target(ctx context.Context, a *app, clientName string) (t install.Target, err error) {
	if t.Client, err = install.Lookup(clientName); err != nil {
		return t, err
	}
	if t.Name = f.name; !regexp.MustCompile(`^[\w-]+$`).MatchString(t.Name) {
		return t, failure.New(failure.Usage, "--name may hold only letters, digits, _ and -")
	}
	switch f.scope {
	case "user":
		return t, nil
	case "project":
		r, err := a.repo(ctx, append(f.repos, ".")[0])
		t.Project = r.Root
		return t, err
	}
	return t, failure.New(failure.Usage, "unknown --scope %q", f.scope).Try("use user or project")
}

// entryChange is the answer of both commands.
type entryChange struct {
	Client  string   `json:"client"`
	File    string   `json:"file"`
	Changed bool     `json:"changed"`
	DryRun  bool     `json:"dry_run"`
	Lines   []string `json:"lines"`
}

// apply saves a change, unless this is a dry run, and prints it.
func (f *entryFlags) apply(a *app, t install.Target, change install.Change, ifChanged, ifNot string) error {
	if !f.dryRun {
		if err := change.Save(); err != nil {
			return err
		}
	}
	answer := entryChange{t.Client.Name, change.File, !change.Empty(), f.dryRun, change.Lines()}
	return a.print(answer, func(w io.Writer) {
		lines := strings.Join(answer.Lines, "\n")
		switch {
		case change.Empty():
			fmt.Fprintf(w, "%s %s.\n", change.File, ifNot)
		case f.dryRun:
			fmt.Fprintf(w, "Would change %s:\n%s\n", change.File, lines)
		default:
			fmt.Fprintf(w, "Changed %s:\n%s\n%s\n", change.File, lines, ifChanged)
		}
	})
}

func newMCPInstall(a *app) *cobra.Command {
	cmd, f := entryCommand("install", "Give the graph tools to an MCP client",
		"serve this `repo`, and not the one that the client has open; repeat it for several")
	all := cmd.Flags().Bool("all", false, "serve every registered repo")
	cmd.Flags().StringVar(&a.serverURL, "server", "", "ask the server at this `URL`, with the token that the client finds in MARS_TOKEN")
	cmd.MarkFlagsMutuallyExclusive("all", "repo")
	cmd.MarkFlagsMutuallyExclusive("all", "server")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := f.target(cmd.Context(), a, args[0])
		if err != nil {
			return err
		}
		if target.Project != "" && len(f.repos) == 1 {
			f.repos = nil // it has named the project, whose file should work in anyone's checkout
		}
		var server install.Server
		next := "Restart " + target.Client.Title
		switch {
		case !a.remote():
			server, err = a.localMCPServer(cmd.Context(), f.repos, *all, target.Project != "")
		case len(f.repos) > 0:
			err = failure.New(failure.Usage, "--repo cannot choose a server's repos").Try("use a token that is limited to them")
		default:
			server.URL, err = client.BaseURL(a.serverURL)
			server.URL = strings.TrimSuffix(strings.TrimRight(server.URL, "/"), mcp.Path) + mcp.Path
			next += ", with a token in " + install.TokenVariable + ","
		}
		if err != nil {
			return err
		}
		change, err := target.Add(server)
		if err != nil {
			return err
		}
		return f.apply(a, target, change, next+" to use it.", "is up to date")
	}
	return cmd
}

// localMCPServer describes `mcp serve` with the graph tools. An entry that a team shares holds no path of this host's mars.
func (a *app) localMCPServer(ctx context.Context, repos []string, all, shared bool) (s install.Server, err error) {
	s.Command = []string{"mars", "mcp", "serve", "--allowlist", strings.Join(mcp.GraphTools, ",")}
	s.InWorkspace = len(repos) == 0 && !all
	if all {
		s.Command = append(s.Command, "--all")
	}
	for _, value := range repos {
		r, err := a.repo(ctx, value)
		if err != nil {
			return s, err
		}
		s.Command = append(s.Command, "--repo", r.Root)
	}
	if shared {
		return s, nil
	}
	if os.Getenv("MARS_HOME") != "" {
		s.Home = a.home.Dir
	}
	if a.configFile != "" {
		file, err := filepath.Abs(a.configFile)
		if err != nil {
			return s, err
		}
		s.Command = append(s.Command, "--config", file)
	}
	s.Command[0], err = lastingProgramPath()
	return s, err
}

// lastingProgramPath returns a full path of this program, since a desktop client may lack the shell's PATH. It prefers the
// one on PATH, which is often a link that outlives an upgrade.
func lastingProgramPath() (string, error) {
	program, err := os.Executable()
	if onPath, lookErr := exec.LookPath("mars"); err == nil && lookErr == nil {
		if resolved, _ := filepath.EvalSymlinks(onPath); resolved == program {
			return onPath, nil
		}
	}
	return program, err
}

func newMCPUninstall(a *app) *cobra.Command {
	cmd, f := entryCommand("uninstall", "Take mars out of an MCP client's configuration", "with --scope project, the `repo` that holds it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := f.target(cmd.Context(), a, args[0])
		if err != nil {
			return err
		}
		change, err := target.Remove()
		if err != nil {
			return err
		}
		return f.apply(a, target, change, "Restart "+target.Client.Title+" if it is running.", "has no server named "+target.Name)
	}
	return cmd
}
