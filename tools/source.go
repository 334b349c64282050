package tools

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"mars/internal/failure"
)

// Where a mars checkout keeps what belongs to a tool.
const (
	toolsDir      = "tools"
	policyTest    = toolsDir + "/gates_test.go"
	referencePage = "docs/tools.md"
	// unfinishedMark is in every part of a scaffold that its author must write.
	unfinishedMark = "TODO" + "(tool_create)"
	regenerate     = "go generate ./tools"
)

// sourceFile is one Go file of the tools package, in the checkout that the caller works in.
type sourceFile struct {
	path, text string
	syntax     *ast.File
}

func (f sourceFile) isTest() bool { return strings.HasSuffix(f.path, "_test.go") }

// toolSources reads the tools package from the repo, which must be a checkout of mars.
func (s *Session) toolSources() ([]sourceFile, error) {
	if _, err := s.files.Stat(toolsDir + "/registry.go"); err != nil {
		return nil, failure.New(failure.Refused, "%s is not a checkout of mars: it has no %s/registry.go", s.Root, toolsDir).
			Try("point --repo at mars's own source")
	}
	paths, err := fs.Glob(s.files.FS(), toolsDir+"/*.go")
	if err != nil {
		return nil, err
	}
	var sources []sourceFile
	for _, name := range paths {
		text, err := s.files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		if err != nil {
			return nil, fmt.Errorf("the tools package does not parse: %w", err)
		}
		sources = append(sources, sourceFile{name, string(text), syntax})
	}
	return sources, nil
}

// registration finds the Tool that a file registers under name, and gives its fields.
func (f sourceFile) registration(name string) (fields map[string]ast.Expr) {
	ast.Inspect(f.syntax, func(node ast.Node) bool {
		call, ok := node.(*ast.CallExpr)
		if !ok || identifier(call.Fun) != "register" || len(call.Args) == 0 {
			return true
		}
		found := map[string]ast.Expr{}
		if tool, ok := call.Args[0].(*ast.CompositeLit); ok {
			for _, element := range tool.Elts {
				if field, ok := element.(*ast.KeyValueExpr); ok {
					found[identifier(field.Key)] = field.Value
				}
			}
		}
		if value, ok := found["Name"].(*ast.BasicLit); ok && strings.Trim(value.Value, "\"`") == name {
			fields = found
		}
		return false
	})
	return fields
}

// declares reports whether the file has name at its top level, as a declaration or an import.
func (f sourceFile) declares(name string) bool {
	found := false
	ast.Inspect(f.syntax, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			found = found || node.Recv == nil && node.Name.Name == name
			return false
		case *ast.ImportSpec:
			found = found || path.Base(strings.Trim(node.Path.Value, `"`)) == name
		case *ast.TypeSpec:
			found = found || node.Name.Name == name
		case *ast.ValueSpec:
			for _, id := range node.Names {
				found = found || id.Name == name
			}
			return false
		}
		return true
	})
	return found
}

func identifier(expr ast.Expr) string {
	if id, ok := expr.(*ast.Ident); ok {
		return id.Name
	}
	return ""
}

func isSnakeCase(name string) bool {
	return len(name) <= 64 && regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`).MatchString(name)
}

// checkToolName admits names that also make an ordinary Go file name.
func checkToolName(name string) error {
	if !isSnakeCase(name) {
		return badArgument("tool_name", "must be lower-case words joined by underscores, at most 64 characters")
	}
	nowhere := build.Context{OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package tools")), nil }}
	if everywhere, _ := nowhere.MatchFile(".", name+".go"); !everywhere || strings.HasSuffix(name, "_test") {
		return badArgument("tool_name", "ends in a word that Go gives a meaning in file names")
	}
	return nil
}
