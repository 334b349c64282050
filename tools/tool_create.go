package tools

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"go/format"
	"slices"
	"strings"
	"text/template"

	"mars/internal/failure"
)

func init() {
	register(Tool{
		Name:        "tool_create",
		Description: "In a checkout of mars itself, scaffold a built-in tool and its test. It never overwrites.",
		Access:      Mutating,
	}, toolCreate)
}

//go:embed scaffold.tmpl
var scaffoldTemplate string

type toolCreateArgs struct {
	ToolName    string   `json:"tool_name" required:"true" help:"The new tool's name, in snake_case."`
	Description string   `json:"description" help:"What it does, for a model."`
	Fields      []string `json:"fields" help:"Its arguments, each NAME or NAME:TYPE with TYPE string, integer, boolean or array. End one with * if it is required."`
}

type toolCreateResult struct {
	Files []string `json:"files"`
}

func (r toolCreateResult) Text() string {
	return fmt.Sprintf("created %s\nWrite each part marked %s, run `%s`, and then tool_creation_guard.",
		strings.Join(r.Files, " and "), unfinishedMark, regenerate)
}

// scaffold is what the template is filled from.
type scaffold struct {
	Name, Description, Mark string
	// Upper is the name in CamelCase, and Lower in camelCase.
	Upper, Lower string
	Fields       []scaffoldField
}

type scaffoldField struct {
	Name, Upper, Type string
	Required          bool
}

func toolCreate(_ context.Context, s *Session, a toolCreateArgs) (toolCreateResult, error) {
	r := toolCreateResult{[]string{toolsDir + "/" + a.ToolName + ".go", toolsDir + "/" + a.ToolName + "_test.go"}}
	plan, err := newScaffold(a)
	if err != nil {
		return r, err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	sources, err := s.toolSources()
	if err != nil {
		return r, err
	}
	names := []string{"run" + plan.Upper, plan.Lower + "Args", plan.Lower + "Result", "Test" + plan.Upper}
	for _, f := range sources {
		if slices.Contains(r.Files, f.path) || f.registration(a.ToolName) != nil || slices.ContainsFunc(names, f.declares) {
			return r, failure.New(failure.Refused, "the name %s already exists in %s", a.ToolName, f.path).Try("choose another tool_name")
		}
	}
	parts := template.Must(template.New("").Parse(scaffoldTemplate))
	for i, part := range []string{"tool", "test"} {
		var text bytes.Buffer
		if err := parts.ExecuteTemplate(&text, part, plan); err != nil {
			return r, err
		}
		code, err := format.Source(text.Bytes())
		if err != nil {
			return r, err
		}
		if err := s.create(r.Files[i], code); err != nil {
			return r, err
		}
	}
	return r, nil
}

func newScaffold(a toolCreateArgs) (scaffold, error) {
	if err := checkToolName(a.ToolName); err != nil {
		return scaffold{}, err
	}
	upper := camelCase(a.ToolName)
	plan := scaffold{
		Name: a.ToolName, Description: cmp.Or(a.Description, unfinishedMark+": say what it does."), Mark: unfinishedMark,
		Upper: upper, Lower: a.ToolName[:1] + upper[1:],
	}
	goTypes := map[string]string{"": "string", "string": "string", "integer": "int", "boolean": "bool", "array": "[]string"}
	for _, text := range a.Fields {
		spec, required := strings.CutSuffix(text, "*")
		name, kind, _ := strings.Cut(spec, ":")
		if !isSnakeCase(name) || goTypes[kind] == "" {
			return plan, badArgument("fields", "has %q, which is not a snake_case NAME or NAME:string, :integer, :boolean or :array", text)
		}
		field := scaffoldField{name, camelCase(name), goTypes[kind], required}
		if slices.ContainsFunc(plan.Fields, func(f scaffoldField) bool { return f.Upper == field.Upper }) {
			return plan, badArgument("fields", "has %s twice", name)
		}
		plan.Fields = append(plan.Fields, field)
	}
	return plan, nil
}

func camelCase(snake string) string {
	var name strings.Builder
	for word := range strings.SplitSeq(snake, "_") {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}
