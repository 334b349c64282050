package tools

import (
	"context"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"mars/internal/lazy"
	"mars/tools/sandbox"
)

func init() {
	register(Tool{
		Name: "shell_exec",
		Description: "Run a command in the repo's root, with no input, and return its output and exit code. " +
			"Give argv or shell_command. Whatever it starts ends with it, unless you name it as a server.",
		Access:  Mutating,
		Timeout: longestCommand + time.Minute,
	}, shellExec)
}

const longestCommand = time.Hour

type shellExecArgs struct {
	Argv           []string `json:"argv" help:"The program and its arguments, which no shell reads."`
	ShellCommand   string   `json:"shell_command" help:"A command line for the shell, with pipes and redirection."`
	TimeoutSeconds int      `json:"timeout_seconds" default:"300" min:"1" max:"3600" help:"Kill it after this long."`
	Server         string   `json:"server" help:"Keep the command running under this name, for later commands to reach on localhost. Start it again after edits. With no command, shows its latest output."`
	Stop           bool     `json:"stop" help:"Stop the named server."`
}

type shellExecResult struct {
	processResult
	breadth exploration
}

func (r shellExecResult) exploration() exploration { return r.breadth }
func (r shellExecResult) untouched() bool          { return r.leftAlone }

func shellExec(ctx context.Context, s *Session, a shellExecArgs) (r shellExecResult, err error) {
	if a.Stop && a.Server == "" {
		return r, badArgument("stop", `needs the name of a "server"`)
	}
	if a.Server != "" && (a.Stop || len(a.Argv) == 0 && a.ShellCommand == "") {
		r.processResult, err = s.askServer(a.Server, a.Stop)
		return r, err
	}
	if (len(a.Argv) == 0) == (a.ShellCommand == "") {
		return r, badArgument("argv", `or "shell_command" is required, and not both`)
	}
	if len(a.Argv) == 1 && isCommandLine(a.Argv[0]) {
		return r, badArgument("argv", `takes one word for each item; put a whole command line in "shell_command"`)
	}
	if a.ShellCommand != "" {
		a.Argv = []string{shell(), "-c", a.ShellCommand}
	}
	if a.Server != "" {
		r.processResult, err = s.startServer(ctx, a.Server, InProject(s.Root, a.Argv))
		return r, err
	}
	if searches(a.Argv) {
		r.breadth = shellSearch
	}
	command := sandbox.Command{Argv: InProject(s.Root, a.Argv)}
	r.processResult, err = s.execute(ctx, s.runner(), time.Duration(a.TimeoutSeconds)*time.Second, command)
	return r, err
}

// isCommandLine tells "ls -l" from the path of a program that has a space in it.
func isCommandLine(word string) bool {
	program, _, spaced := strings.Cut(word, " ")
	return spaced && !strings.Contains(program, "/")
}

// shell prefers bash, whose syntax is what models write.
func shell() string {
	if _, err := exec.LookPath("bash"); err == nil {
		return "bash"
	}
	return "sh"
}

var (
	shellCall     = lazy.Regexp(`^(\S*/)?(ba|da|z)?sh -\w*c `)
	searchCommand = sync.OnceValue(func() *regexp.Regexp {
		const start, wrapper = "(^|[;&|(`\\n])\\s*", `((\w+=\S*|xargs( -\S+)*|git|env|time|exec|command|if|then|do|!)\s+)*`
		return regexp.MustCompile(start + wrapper + `(\S*/)?(rg|[ef]?grep|find)(\s|$)`)
	})
)

// searches reports whether a command runs rg, grep or find, and does not just mention one.
func searches(argv []string) bool {
	line := strings.Join(argv, " ")
	if call := shellCall().FindString(line); call != "" {
		return searchCommand().MatchString(line[len(call):])
	}
	at := searchCommand().FindStringIndex(line)
	return at != nil && at[0] == 0
}
