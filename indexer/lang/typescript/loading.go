package typescript

import (
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

// This file covers code that is loaded with no plain import. A group is either setupFiles or a
// relative folder, which stands for all the modules below it.
const setupFiles = "\x03"

func (m *modules) Group(t *lang.Tree, from, name string) []string {
	if name == setupFiles {
		return m.setups.Get(t, path.Dir(from), func(t *lang.Tree) []string { return m.setupFilesOf(t, path.Dir(from)) })
	}
	var files []string
	for _, member := range t.Lookup(folderKey + path.Join(path.Dir(from), name)) {
		files = append(files, member.Path)
	}
	return files
}

// setupFilesOf lists what the runner's settings in a folder and above it load before each test.
func (m *modules) setupFilesOf(t *lang.Tree, dir string) []string {
	var files []string
	for _, setting := range t.Lookup(setupKey + dir) {
		written := strings.TrimPrefix(string(setting.Value), "<rootDir>")
		if file := m.locate(t, path.Join(dir, written)); file != "" {
			files = append(files, file)
		}
	}
	if dir == "." {
		return files
	}
	return append(files, m.setupFilesOf(t, path.Dir(dir))...)
}

// publishPlace lets imports find a file, alone or with its folder.
func publishPlace(facts *lang.Facts, file string) {
	facts.Export(moduleKey+withoutCodeExtension(file), nil)
	for dir := path.Dir(file); dir != path.Dir(dir) && facts.Flags&graph.TestFile == 0; dir = path.Dir(dir) {
		facts.Export(folderKey+dir, nil)
	}
	if name := path.Base(withoutExtension(file)); name == "setupTests" { // as react-scripts has it
		facts.Export(setupKey+path.Dir(file), []byte(name))
	}
}

// namesSetup reports whether a key in a test runner's settings lists files to load first.
func namesSetup(key string) bool {
	return key == "setupFiles" || key == "setupFilesAfterEnv" || key == "globalSetup" || key == "require"
}

func isRunnerConfig(file string) bool {
	name := path.Base(file)
	return strings.Contains(name, ".config.") || strings.HasPrefix(name, "vitest.") ||
		strings.HasPrefix(name, "webpack.") || strings.HasPrefix(name, ".mocharc.")
}

// publishSetups publishes each string below n that a key which namesSetup holds.
func (x *extractor) publishSetups(n syntax.Node, held bool) {
	if text := stringText(n); held && text != "" {
		x.Export(setupKey+path.Dir(x.Symbols[0].QualifiedName), []byte(text))
	}
	for child := range n.Children() {
		x.publishSetups(child, held || child.FieldName() == "value" && namesSetup(propertyName(n.Field("key"))))
	}
}

// preloaded returns the files that a command line has node or mocha load first.
func preloaded(command string) []string {
	var files []string
	words := strings.Fields(strings.ReplaceAll(command, "=", " "))
	for i := 1; i < len(words); i++ {
		if slices.Contains([]string{"-r", "--require", "--import", "--file"}, words[i-1]) {
			files = append(files, strings.Trim(words[i], `"'`))
		}
	}
	return files
}

// loadedModule reads require("m") and import("m"). It returns nil for any other call.
func (x *extractor) loadedModule(n, function, arguments syntax.Node, use dynamic.UseKind) *dynamic.Node {
	specifier, name := stringText(arguments.First()), function.Field("property").Text()
	isImport := function.Kind() == "import" || name == "importActual"
	if !isImport && function.Text() != "require" && name != "requireActual" {
		x.loadedByPath(function, name, arguments)
		return nil
	}
	if specifier == "" {
		x.loadedFromFolder(fixedStart(arguments.First()), n.Line())
		return nil
	}
	module := x.Use(dynamic.Imports, dynamic.Module(specifier), n.Line())
	switch awaited := n.Parent().Kind() == "await_expression"; {
	case isImport && !awaited:
		x.Use(dynamic.Reads, module, n.Line())
		return dynamic.Instance(dynamic.Builtin("Promise"), module)
	case use == dynamic.Calls, use == dynamic.Reads && n.Parent().Kind() != "expression_statement":
		x.Use(use, module, n.Line())
	}
	return module
}

// loadedByPath covers a call that is given the path of code: to start it as a process or a worker, to
// load it with stubs, or to put its mock in its place.
func (x *extractor) loadedByPath(function syntax.Node, method string, arguments syntax.Node) {
	file, line := stringText(arguments.First()), arguments.Line()
	if arguments.First().Text() == "__dirname" {
		file = fixedStart(arguments.Parent())
	}
	switch {
	case !strings.HasPrefix(file, "./") && !strings.HasPrefix(file, "../"):
	case function.Text() == "import.meta.glob":
		start, _, _ := strings.Cut(strings.ReplaceAll(file, "{", "*"), "*")
		x.loadedFromFolder(start, line)
	case function.Text() == "require.context":
		x.loadedFromFolder(file+"/", line)
	case method == "mock" || method == "doMock":
		mock := dynamic.Module("./" + path.Join(path.Dir(file), "__mocks__", path.Base(file)))
		x.Use(dynamic.Reads, x.Use(dynamic.Loads, mock, line), line)
	case !strings.HasSuffix(file, "/") && !strings.HasSuffix(file, "."):
		x.Use(dynamic.Loads, dynamic.Module(file), line)
	}
}

// loadedFromFolder covers a module of whose relative path only the start is known.
func (x *extractor) loadedFromFolder(start string, line int) {
	if slash := strings.LastIndexByte(start, '/'); slash > 0 && start[0] == '.' {
		x.Use(dynamic.UsesAll, dynamic.Module(start[:slash]), line)
	}
}

// fixedStart returns the known start of a path: "./a/" for `./a/${b}`, "./a/" + b and join(__dirname, "a", b).
func fixedStart(n syntax.Node) string {
	if n.Kind() == "binary_expression" {
		if n.Field("left").Text() == "__dirname" {
			return "." + fixedStart(n.Field("right"))
		}
		return fixedStart(n.Field("left"))
	}
	if first := n.First(); first.Kind() == "string_fragment" {
		return first.Text()
	}
	folder := n.Field("arguments").First()
	if folder.Text() != "__dirname" {
		return ""
	}
	start := "."
	for part := folder.Next(); part.OK(); part = part.Next() {
		if stringText(part) == "" {
			return start + "/"
		}
		start += "/" + stringText(part)
	}
	return start
}
