package tests

import (
	"strings"

	"mars/internal/lazy"
)

// ava runs one file at a time, because its report shortens the files' names beyond recognition.
type ava struct{}

func (ava) traits() traits { return traits{name: "ava", extensions: scriptExtensions} }

func (ava) claim(t *tree, file string) (string, bool) { return t.claimScript(file, "ava") }

var globCharacter = lazy.Regexp(`[*?\[\]{}()!]`)

func (ava) plan(t *tree, s suite) (invocations []Invocation) {
	how := t.firstStart(s.dir, "ava", keptOptions{withValue: "--config --node-arguments -T --timeout", flags: "-s --serial"})
	for _, test := range s.tests {
		inv := how.invocation(t.bin(s.dir, "ava"), suite{tests: []Test{test}})
		inv.Targets[0] = globCharacter().ReplaceAllString(inv.Targets[0], `\$0`)
		invocations = append(invocations, inv)
	}
	return invocations
}

func (ava) prepare(x *execution) error {
	x.useNodeModules()
	return nil
}

func (ava) read(x *execution) error {
	switch output := x.tail.String(); {
	case x.exitCode == 0:
		x.add(Result{File: x.Tests[0].Path, Status: Passed})
	case strings.Contains(output, "failed") && !strings.Contains(output, "npm error") || strings.Contains(output, "ncaught exception"):
		x.add(Result{File: x.Tests[0].Path, Status: Failed, Output: output})
	default:
		return errNoReport
	}
	return nil
}
