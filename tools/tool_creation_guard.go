package tools

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func init() {
	register(Tool{
		Name: "tool_creation_guard",
		Description: "In a checkout of mars itself, check that a built-in tool is complete: registered, with a trust policy, " +
			"a test and docs, and no part left unwritten.",
		Access: ReadOnly,
	}, toolCreationGuard)
}

type toolCreationGuardArgs struct {
	ToolName string `json:"tool_name" required:"true" help:"The tool's name."`
}

type guardCheck struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Remedy string `json:"remedy,omitempty"`
}

type toolCreationGuardResult struct {
	Passed bool         `json:"passed"`
	Checks []guardCheck `json:"checks"`
}

func (r toolCreationGuardResult) ExitCode() int {
	if r.Passed {
		return 0
	}
	return 1
}

func (r toolCreationGuardResult) Text() string {
	var lines []string
	for _, c := range r.Checks {
		if c.Passed {
			lines = append(lines, "ok   "+c.Name)
		} else {
			lines = append(lines, "FAIL "+c.Name+": "+c.Remedy)
		}
	}
	return strings.Join(lines, "\n")
}

// toolCreationGuard judges the checkout's source, since the running binary may be older than the tool.
func toolCreationGuard(_ context.Context, s *Session, a toolCreationGuardArgs) (toolCreationGuardResult, error) {
	r := toolCreationGuardResult{Passed: true}
	if err := checkToolName(a.ToolName); err != nil {
		return r, err
	}
	sources, err := s.toolSources()
	if err != nil {
		return r, err
	}
	var registered, inPolicy, tested bool
	var access string
	var unfinished []string
	quoted := strconv.Quote(a.ToolName)
	for _, f := range sources {
		fields := f.registration(a.ToolName)
		switch {
		case f.path == policyTest:
			inPolicy = strings.Contains(f.text, quoted+":")
		case f.isTest():
			tested = tested || strings.Contains(f.text, quoted)
		case fields != nil:
			registered, access = true, identifier(fields["Access"])
		}
		if (fields != nil || f.path == toolsDir+"/"+a.ToolName+"_test.go") && strings.Contains(f.text, unfinishedMark) {
			unfinished = append(unfinished, f.path)
		}
	}
	reference, _ := s.files.ReadFile(referencePage)
	documented := slices.Contains(strings.Split(strings.ReplaceAll(string(reference), "\r", ""), "\n"), heading(a.ToolName))

	check := func(name string, passed bool, remedy string, args ...any) {
		c := guardCheck{Name: name, Passed: passed}
		if !passed {
			c.Remedy, r.Passed = fmt.Sprintf(remedy, args...), false
		}
		r.Checks = append(r.Checks, c)
	}
	check("registration", registered, "call register with its name from a file in %s; tool_create makes one", toolsDir)
	check("trust policy", access != "" && inPolicy == (access != "ReadOnly"),
		"state its Access, and list it in %s unless that is ReadOnly", policyTest)
	check("test", tested, "call it from a test in %s", toolsDir)
	check("docs", documented, "run `%s` to put it in %s", regenerate, referencePage)
	check("finished", len(unfinished) == 0, "write the parts marked %s in %s", unfinishedMark, strings.Join(unfinished, " and "))
	return r, nil
}

// heading starts a tool's section of the reference.
func heading(tool string) string { return "### `" + tool + "`" }
