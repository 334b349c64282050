package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"mars/internal/failure"
	"mars/protocol"
	"mars/tools/sandbox"
)

func init() {
	register(Tool{
		Name: "mars_cli",
		Description: `Run a mars subcommand on this repo. ["checks", "run", "--name", "tests", "--", "go", "test", "./..."] ` +
			"runs a command and records its outcome as evidence. The others only read: " + readingCommandNames + ".",
		Access:  Mutating,
		Timeout: longestCommand + time.Minute,
	}, marsCLI)
}

const (
	readingCommandNames = "status, jobs list, checks list, scores, trust, code-intel metrics, tools list, version"
	checkTimeout        = 30 * time.Minute
)

// repolessCommands are the reading subcommands that take no --repo.
var repolessCommands = []string{"status", "tools list", "version"}

type marsCLIArgs struct {
	Args []string `json:"args" required:"true" help:"The words after mars."`
}

// marsCLI never passes the caller's words on: it parses them, and builds the command line anew.
func marsCLI(ctx context.Context, s *Session, a marsCLIArgs) (processResult, error) {
	words := a.Args
	if words[0] == "mars" {
		words = words[1:]
	}
	flags := pflag.NewFlagSet("mars", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Bool("json", false, "")
	for _, name := range []string{"repo", "name", "role", "state", "limit", "window-days"} {
		flags.String(name, "", "")
	}
	if err := flags.Parse(words); errors.Is(err, pflag.ErrHelp) {
		return processResult{}, refuseCommand("it has no --help")
	} else if err != nil {
		return processResult{}, refuseCommand(err.Error())
	}
	if path, _ := flags.GetString("repo"); path != "" && path != s.Repo {
		if _, err := s.locate(path); err != nil {
			return processResult{}, failure.New(failure.Refused, "mars_cli works only on the caller's repo").Try("leave --repo out")
		}
	}
	operands := flags.Args()
	if len(operands) >= 2 && operands[0] == "checks" && operands[1] == "run" {
		name, _ := flags.GetString("name")
		role, _ := flags.GetString("role")
		// A caller with a role speaks for that role alone: checks feed its score.
		return s.runCheck(ctx, protocol.Check{Name: name, Role: cmp.Or(s.Role, role, "engineer"), Command: operands[2:]})
	}
	return s.runReadingCommand(ctx, strings.Join(operands, " "), flags)
}

func refuseCommand(why string) error {
	return failure.New(failure.Refused, "mars_cli does not allow that: %s", why).
		Try("use checks run --name NAME -- COMMAND, or one of %s", readingCommandNames)
}

func (s *Session) runCheck(ctx context.Context, check protocol.Check) (processResult, error) {
	if strings.TrimSpace(check.Name) == "" || len(check.Command) == 0 {
		return processResult{}, badArgument("args", "must be: checks run --name NAME -- COMMAND...")
	}
	if s.RecordCheck == nil {
		return processResult{}, errors.New("checks cannot be recorded in this session")
	}
	check.Time = time.Now().UTC()
	r, err := s.execute(ctx, s.runner(), checkTimeout, sandbox.Command{Argv: InProject(s.Root, check.Command)},
		fmt.Sprintf("recorded as check %q", check.Name))
	if err != nil {
		return r, err
	}
	check.ExitCode, check.Passed, check.DurationMS = r.Code, r.Code == 0, time.Since(check.Time).Milliseconds()
	if err := s.RecordCheck(ctx, check); err != nil {
		return r, fmt.Errorf("record the check: %w", err)
	}
	return r, nil
}

// runReadingCommand runs mars itself, outside the sandbox, which cannot see the
// mars home. It starts in no repo, and runs nothing of the repo's or the caller's.
func (s *Session) runReadingCommand(ctx context.Context, command string, flags *pflag.FlagSet) (processResult, error) {
	if !slices.Contains(strings.Split(readingCommandNames, ", "), command) {
		return processResult{}, refuseCommand(fmt.Sprintf("%q is not on its list", command))
	}
	if s.Program == "" || s.Repo == "" {
		return processResult{}, failure.New(failure.Refused,
			"`mars %s` cannot answer here: the repo's history is on the coordinator's host", command).
			Try("go on without it; checks run works everywhere")
	}
	argv := append([]string{s.Program}, strings.Fields(command)...)
	if !slices.Contains(repolessCommands, command) {
		argv = append(argv, "--repo="+s.Repo)
	}
	flags.Visit(func(flag *pflag.Flag) {
		if flag.Name != "repo" {
			argv = append(argv, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	env := append(os.Environ(), "MARS_HOME="+s.Home.Dir)
	return s.execute(ctx, sandbox.Host{Root: "/"}, time.Minute, sandbox.Command{Argv: argv, Env: env})
}
