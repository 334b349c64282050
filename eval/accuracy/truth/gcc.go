package truth

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

func init() {
	makers["c"] = gcc("gcc", ".c", ".h")
	makers["cpp"] = gcc("g++", ".cc", ".cpp", ".h", ".hpp")
}

// The lines of GCC's call graph. A function that the file only declares has a shape after its label, and is not matched.
var (
	gccFunction = regexp.MustCompile(`(?m)^node: \{ title: "([^"]+)" label: "[^"(]*?([\w~]+)(?:\([^"]*)?\\n([^"\\]+):(\d+):\d+" \}`)
	gccCall     = regexp.MustCompile(`(?m)^edge: \{ sourcename: "[^"]+" targetname: "([^"]+)" label: "([^"]+):(\d+):\d+" \}`)
)

// gcc reads the call graph that GCC writes for each file, compiled alone with the root as its include path. A call counts if its
// line spells the callee's name, which leaves out operators, destructors and macros. A virtual call is not judged.
func gcc(compiler string, extensions ...string) maker {
	find := func(ctx context.Context, c checkout, f *facts) error {
		var graphs strings.Builder
		source := map[string][]string{}
		for _, path := range c.files {
			lines, err := c.lines(path)
			if err != nil {
				return err
			}
			if source[path] = lines; strings.HasPrefix(filepath.Ext(path), ".h") {
				continue
			}
			if _, err := c.run(ctx, compiler, "-O0", "-I.", "-fcallgraph-info", "-S", "./"+path, "-o", c.scratch+"/unit.s"); err != nil {
				return err
			}
			graph, err := os.ReadFile(c.scratch + "/unit.ci")
			if err != nil {
				return err
			}
			graphs.Write(graph)
		}
		f.checked = c.files
		// A constructor is called under one name and defined under another.
		readCallGraph(strings.ReplaceAll(graphs.String(), "C1E", "C2E"), c, source, f)
		return nil
	}
	return maker{programs: []string{compiler}, extensions: extensions, find: find}
}

func readCallGraph(graph string, c checkout, source map[string][]string, f *facts) {
	for _, m := range gccFunction.FindAllStringSubmatch(graph, -1) {
		if path, ok := c.relative(m[3]); ok {
			line, _ := strconv.Atoi(m[4])
			f.functions[m[1]] = declaration{path, line, m[2]}
		}
	}
	for _, m := range gccCall.FindAllStringSubmatch(graph, -1) {
		path, ok := c.relative(m[2])
		line, _ := strconv.Atoi(m[3])
		switch id := m[1]; {
		case !ok || line < 1 || line > len(source[path]):
		case id == "__indirect_call":
			f.unjudged[anyName] = append(f.unjudged[anyName], at(path, line))
		case strings.Contains(source[path][line-1], f.functions[id].name):
			f.calls[id] = append(f.calls[id], at(path, line))
		default:
			f.mentions[id] = append(f.mentions[id], at(path, line))
		}
	}
}
