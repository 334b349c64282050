package tools

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"mars/internal/testenv"
)

var updateReference = flag.Bool("update", false, "write docs/tools.md from the registry")

const referenceIntro = `# Tools

<!-- Generated from the registry by ` + "`" + regenerate + "`" + `. Edit the tools, not this page. -->

Agents, ~mars tools run~ and [~mars mcp serve~](mcp.md) call the same tools, behind the same
[three gates](security.md#the-three-gates).

~~~sh
mars tools list
mars tools run grep --args-json '{"pattern": "func main", "glob": "*.go"}'
mars tools run shell_exec --args-json '{"argv": ["go", "test", "./..."]}' \
  --execution-profile isolated --trust contributor
~~~

- ~tools run~ prints the text that a model would get, cut at ~--max-output-bytes~ (64 KiB) with a note of the cut.
  ~--json~ gives ~{tool, result, output, exit_code, truncated, duration}~, with ~duration~ in nanoseconds.
  It exits 1 if the call is refused or its ~exit_code~ is not 0, and 2 for bad arguments.
- An unknown or invalid argument is an error that names it. A value is converted where nothing is lost, such as ~"10"~ for ~10~.
- Paths are relative to the repo's root.
- ~mars tools history~ lists the calls that were not read-only, made outside a job.

To add a tool, run ~tool_create~ in a checkout of mars, write the marked parts, and check it with ~tool_creation_guard~.
`

func renderReference() string {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(referenceIntro, "~", "`"))
	text := strings.NewReplacer("|", `\|`, "*", `\*`, "<", "&lt;")
	for _, section := range []struct {
		access Access
		head   string
	}{
		{ReadOnly, "Read-only tools\n\nEvery profile and trust level admits these."},
		{Mutating, "Mutating tools\n\nThese need the profile `isolated` or `host`, and trust `contributor`."},
		{Publishing, "Publishing tools\n\nThese need the profile `isolated` or `host`, and trust `autonomous`."},
	} {
		fmt.Fprintf(&page, "\n## %s\n", section.head)
		for _, tool := range All() {
			if tool.Access != section.access {
				continue
			}
			fmt.Fprintf(&page, "\n%s\n\n%s\n", heading(tool.Name), text.Replace(tool.Description))
			for i, p := range parameters(tool.args) {
				if i == 0 {
					page.WriteString("\n| Argument | Type | Meaning |\n|---|---|---|\n")
				}
				fmt.Fprintf(&page, "| `%s` | %s | %s |\n", p.name, describeType(p), text.Replace(p.Description))
			}
		}
	}
	return page.String()
}

func describeType(p parameter) string {
	words := []string{strings.Replace(p.Type, "array", "list of strings", 1)}
	if p.Items != nil && p.Items.Type == "object" {
		words[0] = "list of `{" + strings.Join(slices.Sorted(maps.Keys(p.Items.Properties)), ", ") + "}`"
	}
	if p.Enum != nil {
		words[0] = "`" + strings.Join(p.Enum, "`, `") + "`"
	}
	if p.required {
		words = append(words, "required")
	}
	if p.Default != nil {
		words = append(words, "default "+strings.Trim(string(p.Default), `"`))
	}
	if p.Maximum != nil {
		words = append(words, fmt.Sprint("at most ", *p.Maximum))
	}
	return strings.Join(words, "; ")
}

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../" + referencePage
	if *updateReference {
		testenv.Must(t, os.WriteFile(path, []byte(renderReference()), 0o644))
	}
	page, err := os.ReadFile(path)
	if err != nil || strings.ReplaceAll(string(page), "\r", "") != renderReference() {
		t.Errorf("%s is out of date: run `%s`", referencePage, regenerate)
	}
}

func TestEveryToolIsComplete(t *testing.T) {
	s := openSession(t, marsCheckout(t), Gates{Trust: "observer"})
	for _, tool := range All() {
		if call := mustCall(t, s, "tool_creation_guard", `{"tool_name": "`+tool.Name+`"}`); call.ExitCode != 0 {
			t.Errorf("%s:\n%s", tool.Name, call.Output)
		}
		for _, p := range parameters(tool.args) {
			if p.name == "" || p.Description == "" {
				t.Errorf("%s: the argument %q needs json and help tags", tool.Name, p.name)
			}
		}
	}
}
