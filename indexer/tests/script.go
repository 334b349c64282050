package tests

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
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
	source := contents(repo, file)
	imports := func(module string) bool {
		return bytes.Contains(source, []byte("'"+module+"'")) || bytes.Contains(source, []byte(`"`+module+`"`))
	}
	switch { // no other runner can start these
	case imports("node:test"):
		return scriptRunner{home, readManifest(repo, home).nodeTest()}
	case imports("bun:test"):
		return scriptRunner{home, "bun test"}
	case imports("@playwright/test"):
		return scriptRunner{home, "npx playwright test"}
	case bytes.Contains(source, []byte("Deno.test(")):
		return scriptRunner{home, "deno test"}
	}
	for dir := home; ; dir = path.Dir(dir) {
		if start := readManifest(repo, dir).runner(); start != "" {
			return scriptRunner{dir, start}
		}
		if dir == "." {
			return scriptRunner{home, readManifest(repo, home).nodeTest()}
		}
	}
}

// manifest is a package.json. One that is missing or broken says nothing.
type manifest struct {
	Scripts         map[string]string `json:"scripts"`
	Dependencies    map[string]string `json:"dependencies"`
	DevDependencies map[string]string `json:"devDependencies"`
}

func readManifest(repo fs.FS, dir string) manifest {
	var m manifest
	_ = json.Unmarshal(contents(repo, path.Join(dir, "package.json")), &m)
	return m
}

// runner returns the runner that the package's test script names, else one that it depends on.
func (m manifest) runner() string {
	runners := []struct{ name, start, files string }{
		{"vitest", "npx vitest run", ""},
		{"react-scripts", "npx react-scripts test --watchAll=false", " --runTestsByPath"},
		{"jest", "npx jest", " --runTestsByPath"},
		{"mocha", "npx mocha", ""},
		{"ava", "npx ava", ""},
	}
	for _, r := range runners {
		if options, ok := m.optionsOf(r.name); ok {
			return r.start + options + r.files
		}
	}
	for _, r := range runners {
		if m.DevDependencies[r.name] != "" || m.Dependencies[r.name] != "" {
			return r.start + r.files
		}
	}
	return ""
}

func (m manifest) nodeTest() string {
	options, byNode := m.optionsOf("node")
	if own, ok := m.optionsOf("tsx"); ok && !byNode {
		return "npx tsx" + own + " --test"
	}
	return "node" + options + " --test"
}

// neededOption matches the options without which tests do not load: settings, loaders and set-up files.
var neededOption = regexp.MustCompile(` (-r|--require|--import|--loader|--config|--ui)[ =][\w./@][\w./@-]*| --experimental-(strip|transform)-types`)

// optionsOf reports whether the test script starts a program, and with which needed options.
func (m manifest) optionsOf(program string) (options string, ok bool) {
	_, rest, ok := strings.Cut(" "+m.Scripts["test"]+" ", " "+program+" ")
	rest, _, _ = strings.Cut(rest, "&")
	return strings.Join(neededOption.FindAllString(" "+rest, -1), ""), ok
}
