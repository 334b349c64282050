package testcmd

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"path"
	"strings"
)

// scriptRunner is a JavaScript test runner and the folder in which it starts.
type scriptRunner struct{ dir, start string }

// scriptTest gives one command for each package and runner. Test titles are strings that the graph
// does not hold, so whole files run.
func scriptTest(repo fs.FS, tests []Test) []string {
	var commands []string
	for _, g := range groupBy(tests, func(t Test) scriptRunner { return scriptRunnerOf(repo, t.Path) }) {
		words := strings.Fields(g.key.start)
		for _, t := range g.tests {
			words = append(words, relative(g.key.dir, t.Path))
		}
		commands = append(commands, command(g.key.dir, words...))
	}
	return commands
}

// scriptRunnerOf asks the test file what it imports, then each package.json above it what it uses.
func scriptRunnerOf(repo fs.FS, file string) scriptRunner {
	home, _ := nearest(repo, file, "package.json")
	if source, err := fs.ReadFile(repo, file); err == nil {
		if start := importedRunner(source); start != "" {
			return scriptRunner{home, start}
		}
	}
	for dir := home; ; dir = path.Dir(dir) {
		if start := declaredRunner(repo, dir); start != "" {
			return scriptRunner{dir, start}
		}
		if dir == "." {
			return scriptRunner{home, "node --test"}
		}
	}
}

// importedRunner recognises the runners whose tests no other runner can start.
func importedRunner(source []byte) string {
	imports := func(module string) bool {
		return bytes.Contains(source, []byte("'"+module+"'")) || bytes.Contains(source, []byte(`"`+module+`"`))
	}
	switch {
	case imports("node:test"):
		return "node --test"
	case imports("bun:test"):
		return "bun test"
	case imports("@playwright/test"):
		return "npx playwright test"
	case bytes.Contains(source, []byte("Deno.test(")):
		return "deno test"
	}
	return ""
}

// declaredRunner returns the runner that the package's test script names, else one that it depends on.
func declaredRunner(repo fs.FS, dir string) string {
	manifest := path.Join(dir, "package.json")
	if !isFile(repo, manifest) {
		return ""
	}
	data, err := fs.ReadFile(repo, manifest)
	if err != nil {
		return ""
	}
	var pkg struct {
		Scripts         map[string]string `json:"scripts"`
		Dependencies    map[string]string `json:"dependencies"`
		DevDependencies map[string]string `json:"devDependencies"`
	}
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &pkg) != nil {
		return ""
	}
	runners := []struct{ name, start string }{
		{"vitest", "npx vitest run"},
		{"react-scripts", "npx react-scripts test --watchAll=false --runTestsByPath"},
		{"jest", "npx jest --runTestsByPath"},
		{"mocha", "npx mocha"},
		{"ava", "npx ava"},
	}
	script := " " + pkg.Scripts["test"] + " "
	for _, r := range runners {
		if strings.Contains(script, " "+r.name+" ") {
			return r.start
		}
	}
	for _, r := range runners {
		if pkg.DevDependencies[r.name] != "" || pkg.Dependencies[r.name] != "" {
			return r.start
		}
	}
	return ""
}
