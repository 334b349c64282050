package tests

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/mattn/go-shellwords"

	"mars/internal/lazy"
)

// This file holds what the JavaScript runners share: package.json and its scripts. Test titles are strings that the
// graph does not hold, so whole files run.

const scriptExtensions = ".js .jsx .mjs .cjs .ts .tsx .mts .cts"

// manifest is a package.json. One that is missing or broken says nothing.
type manifest struct {
	Scripts         map[string]string `json:"scripts"`
	Dependencies    map[string]string `json:"dependencies"`
	DevDependencies map[string]string `json:"devDependencies"`

	// commands are those of the scripts: first `test`, then the others that are named after tests, then the rest.
	commands []simpleCommand
}

// manifest reads a package from the tree of settings, unless the package is not there yet.
func (t *tree) manifest(dir string) *manifest {
	if m, ok := t.manifests[dir]; ok {
		return m
	}
	m, file := &manifest{}, path.Join(dir, "package.json")
	text := contents(t.settings, file)
	if text == nil {
		text = t.read(file)
	}
	_ = json.Unmarshal(text, m)
	rank := func(name string) int {
		return slices.Index([]bool{name == "test", strings.Contains(name, "test") || strings.Contains(name, "e2e"), true}, true)
	}
	for _, name := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(m.Scripts))), func(a, b string) int {
		return cmp.Compare(rank(a), rank(b))
	}) {
		m.commands = append(m.commands, splitScript(m.Scripts[name])...)
	}
	t.manifests[dir] = m
	return m
}

func (m *manifest) dependsOn(name string) bool {
	return m.DevDependencies[name] != "" || m.Dependencies[name] != ""
}

// simpleCommand is one command of a line of shell.
type simpleCommand struct {
	env   []Var
	words []string
}

var assignmentWord = lazy.Regexp(`^([A-Za-z_]\w*)=(.*)$`)

// splitScript returns the commands of a line, as far as it can be read without a shell.
func splitScript(line string) (commands []simpleCommand) {
	var exported []Var
	for line != "" {
		parser := shellwords.NewParser()
		words, err := parser.Parse(line)
		if err != nil {
			break
		}
		c := simpleCommand{env: slices.Clone(exported), words: words}
		for ; len(c.words) > 0; c.words = c.words[1:] {
			if m := assignmentWord().FindStringSubmatch(c.words[0]); m != nil {
				c.env = append(c.env, scriptVar(m[1], m[2])...)
			} else if !slices.Contains([]string{"cross-env", "env", "export"}, c.words[0]) {
				break
			}
		}
		if len(c.words) == 0 {
			exported = c.env
		} else {
			commands = append(commands, c)
		}
		if parser.Position < 0 {
			break
		}
		line = strings.TrimLeft(string([]rune(line)[parser.Position:]), "0123456789")
		line = strings.TrimLeft(line, ";&|<> ")
	}
	return commands
}

// scriptVar reads an assignment, which may add to the inherited value. One that needs other variables is left out.
func scriptVar(name, value string) []Var {
	v, known := Var{Name: name}, true
	v.Value = strings.TrimSpace(os.Expand(value, func(used string) string {
		used, _, _ = strings.Cut(used, ":")
		known, v.Separator = known && used == name && name == "NODE_OPTIONS", " "
		return ""
	}))
	if !known {
		return nil
	}
	return []Var{v}
}

// start is one way in which a package starts a runner: only what the tests need in order to load.
type start struct {
	dir     string
	env     []Var
	options []string
}

// keptOptions says which of a script's options a runner keeps. Each is a list of globs with spaces between.
type keptOptions struct{ withValue, flags string }

var nodeOptions = keptOptions{
	withValue: "-r --require --import --loader --experimental-loader -C --conditions --env-file --env-file-if-exists " +
		"--test-concurrency --test-timeout --test-global-setup",
	flags: "--experimental-[^t]* --experimental-transform-types --experimental-test-module-mocks --experimental-test-snapshots " +
		"--no-* --expose[-_]gc --enable-source-maps --max[-_]old[-_]space[-_]size=* --test-force-exit",
}

func (k keptOptions) of(words []string) (kept []string) {
	in := func(list, word string) bool {
		return slices.ContainsFunc(strings.Fields(list), func(glob string) bool {
			return doublestar.MatchUnvalidated(glob, strings.ReplaceAll(word, "/", "_"))
		})
	}
	for i, word := range words {
		name, _, joined := strings.Cut(word, "=")
		switch {
		case strings.Contains(word, "$"):
		case in(k.flags, word), joined && in(k.withValue, name):
			kept = append(kept, word)
		case in(k.withValue, word) && i+1 < len(words) && !strings.Contains(words[i+1], "$"):
			kept = append(kept, word, words[i+1])
		}
	}
	return kept
}

// programAt finds a program among a command's words: as its name, or as a file in node_modules. The program may be
// followed by its subcommand, as in "bun test", or by an option that the command must have somewhere.
func (c simpleCommand) programAt(program string) int {
	program, needed, _ := strings.Cut(program, " ")
	at := slices.IndexFunc(c.words, func(word string) bool {
		name := strings.TrimPrefix(strings.TrimSuffix(path.Base(word), path.Ext(word)), "_")
		return word == program || word == "_"+program || name == program && strings.Contains(word, "node_modules/")
	})
	if i := slices.Index(c.words[at+1:], needed); needed != "" && (i < 0 || i > 0 && needed[0] != '-') {
		return -1
	}
	return at
}

// commandNaming returns the first of a program's commands that has a file, or a folder or glob with it, as an argument.
func commandNaming(commands []simpleCommand, program, file string) (simpleCommand, bool) {
	for _, c := range commands {
		if at := c.programAt(program); at >= 0 && slices.ContainsFunc(c.words[at+2:], func(word string) bool {
			return path.Clean(word) != "." && matches(path.Clean(word), file)
		}) {
			return c, true
		}
	}
	return simpleCommand{}, false
}

// starts lists the ways in which the scripts in dir start a program, the likeliest first.
func (t *tree) starts(dir, program string, kept keptOptions) (starts []start) {
	for _, c := range t.manifest(dir).commands {
		at := c.programAt(program)
		if at < 0 {
			continue
		}
		s := start{dir, slices.Clone(c.env), kept.of(c.words[at+1:])}
		if forNode := nodeOptions.of(c.words[:at]); c.words[0] == "node" && forNode != nil {
			s.env = append(s.env, Var{"NODE_OPTIONS", strings.Join(forNode, " "), " "})
		}
		starts = append(starts, s)
	}
	return starts
}

func (s start) key() string {
	return Invocation{Dir: s.dir, Env: s.env, Options: s.options}.String()
}

// firstStart is the likeliest of starts, or the plain one.
func (t *tree) firstStart(dir, program string, kept keptOptions) start {
	return append(t.starts(dir, program, kept), start{dir: dir})[0]
}

func (s start) invocation(program []string, tests suite) Invocation {
	tests.dir = s.dir
	inv := tests.invocation(program, s.options...)
	inv.Env = s.env
	return inv
}

// bin returns the words that start a package's program in dir. It never downloads one.
func (t *tree) bin(dir, program string, arguments ...string) []string {
	for home := range upwards(dir) {
		if t.has(home, "node_modules/.bin/"+program) {
			return append([]string{above(dir, home, "node_modules/.bin/"+program)}, arguments...)
		}
		if t.has(home, ".pnp.cjs") {
			return append([]string{"yarn", "run", program}, arguments...)
		}
	}
	if t.installed(program) || program == "bun" || program == "deno" {
		return append([]string{program}, arguments...)
	}
	return append([]string{"npx", "--no-install", program}, arguments...)
}

var buildCommand = lazy.Regexp(
	`^((npm run|(pnpm|yarn|bun)( run)?) (build|compile|generate)\S*|(npx )?prisma generate|tsc( -b| --build)?)$`)

// buildSteps returns the commands with which `npm test` builds the package in dir first, to be run in the folder from.
// Without them, tests that load the built files would pass on those of an earlier build. Linters and type checks are left out.
func (t *tree) buildSteps(dir, from string) (steps [][]string) {
	scripts, tsconfig := t.manifest(dir).Scripts, path.Join(dir, "tsconfig.json")
	emits := t.contains(tsconfig, `"outDir"`) && !t.contains(tsconfig, `"noEmit": true`) &&
		!t.contains(tsconfig, `"emitDeclarationOnly": true`)
	for _, c := range append(splitScript(scripts["pretest"]), splitScript(scripts["test"])...) {
		switch program := c.words[0]; {
		case !buildCommand().MatchString(strings.Join(c.words, " ")), program == "tsc" && !emits:
		case program == "tsc", program == "prisma":
			steps = append(steps, t.bin(from, program, c.words[1:]...))
		default:
			steps = append(steps, c.words)
		}
	}
	return steps
}

// useNodeModules puts the packages' programs on the PATH, as a script has them.
func (x *execution) useNodeModules() {
	for _, home := range slices.Backward(slices.Collect(upwards(x.Dir))) {
		if x.tree.hasFolder(home, "node_modules/.bin") {
			x.Env = append(x.Env, Var{"PATH", filepath.Join(x.root, home, "node_modules/.bin"), ":"})
		}
	}
}

var runnerImport = lazy.Regexp(
	`(?m)^(?:import\b[^'"\n]*|\} *from *|[^'"\x60\n]*\brequire\()['"](vitest|@jest/globals|ava|@playwright/test|bun:test|node:test)['"]`)

// scriptRunner names the runner of a JavaScript test, and the package in which it starts. It asks the file what it
// imports, then each package.json above it what it uses.
func (t *tree) scriptRunner(file string) (name, dir string) {
	home, _ := t.nearest(path.Dir(file), "package.json")
	for _, runtime := range []string{"bun", "deno"} { // these can run tests that were written for other runners
		if _, ok := commandNaming(t.manifest(home).commands, runtime+" test", below(home, file)); ok {
			return runtime, home
		}
	}
	programs := []string{
		"vitest", "react-scripts test", "jest", "mocha", "ava", "ng test", "karma", "bun test", "deno test", "node --test", "tsx --test",
	}
	if m := runnerImport().FindSubmatch(t.read(file)); m != nil {
		byImport := map[string]string{"@jest/globals": "jest", "@playwright/test": "playwright", "bun:test": "bun", "node:test": "node"}
		programs = []string{cmp.Or(byImport[string(m[1])], string(m[1]))}
	} else if t.contains(file, "Deno.test") || t.contains(file, "@std/testing") {
		programs = []string{"deno"}
	} else if t.isInPlaywrightFolder(file) {
		programs = []string{"playwright"}
	}
	for dir := range upwards(home) {
		if len(programs) == 1 && slices.Contains([]string{"node", "bun", "deno"}, programs[0]) {
			break // these are no package's dependencies, and need no configuration from above
		}
		if program := t.manifest(dir).uses(programs); program != "" {
			return strings.Fields(program)[0], dir
		}
	}
	if len(programs) == 1 {
		return programs[0], home
	}
	return "node", home
}

// uses returns the first of the programs that a script starts, or else that the package depends on.
func (m *manifest) uses(programs []string) string {
	for _, c := range m.commands {
		for _, p := range programs {
			if c.programAt(p) >= 0 {
				return p
			}
		}
	}
	if i := slices.IndexFunc(programs, m.dependsOn); i >= 0 {
		return programs[i]
	}
	return ""
}

func (t *tree) claimScript(file string, names ...string) (string, bool) {
	name, dir := t.scriptRunner(file)
	return dir, slices.Contains(names, name)
}

// configured is a runner of which one package may have several configurations, each for some of its tests.
type configured struct {
	t       *tree
	runner  runner
	program string
	kept    keptOptions
	// invocation gives the command for one way of starting.
	invocation func(start, suite) Invocation
}

// plan runs each file under the configuration that seems to include it, and under the others in turn if it is left out.
func (c configured) plan(s suite) []Invocation {
	ways := map[string][]start{}
	byFolder := map[string][]start{}
	for _, test := range s.tests {
		folder := path.Dir(test.Path)
		if byFolder[folder] == nil {
			byFolder[folder] = c.starts(s.dir, folder)
		}
		ways[test.Path] = c.likeliestFirst(byFolder[folder], test.Path)
	}
	return c.attempt(s, ways)
}

func (c configured) attempt(s suite, ways map[string][]start) (invocations []Invocation) {
	left := slices.DeleteFunc(slices.Clone(s.tests), func(t Test) bool { return len(ways[t.Path]) == 0 })
	for _, g := range groupBy(left, func(t Test) string { return ways[t.Path][0].key() }) {
		inv := c.invocation(ways[g.tests[0].Path][0], suite{tests: g.tests, whole: s.whole})
		inv.Runner, inv.runner = c.runner.traits().name, c.runner
		inv.next = func(missing []Test) []Invocation {
			rest := map[string][]start{}
			for _, t := range missing {
				rest[t.Path] = ways[t.Path][1:]
			}
			return c.attempt(suite{tests: missing}, rest)
		}
		invocations = append(invocations, inv)
	}
	return invocations
}

// starts lists every way to start the runner for a folder of tests: as the scripts do, plainly, and with each
// configuration file between the package and that folder.
func (c configured) starts(dir, folder string) (starts []start) {
	found := c.t.starts(dir, c.program, c.kept)
	env := append(found, start{})[0].env
	found = append(found, start{dir: dir, env: env})
	for home := range upwards(folder) {
		for _, name := range c.t.matching(home, c.program+"*") {
			isConfig := hasExtension(name, scriptExtensions) && strings.Contains(name, "config") || path.Ext(name) == ".json"
			if isConfig && within(home, dir) {
				found = append(found, start{home, env, []string{"--config", name}})
			}
		}
	}
	seen := map[string]bool{}
	for _, s := range found {
		if key := c.configFile(s); !seen[key] {
			seen[key], starts = true, append(starts, s)
		}
	}
	return starts
}

func (c configured) configFile(s start) string {
	for i, option := range s.options {
		if name, ok := strings.CutPrefix(option, "--config="); ok {
			return path.Join(s.dir, name)
		} else if (option == "--config" || option == "-c") && i+1 < len(s.options) {
			return path.Join(s.dir, s.options[i+1])
		}
	}
	return path.Join(s.dir, append(c.t.matching(s.dir, c.program+".config.*"), "")[0])
}

var (
	includeList   = lazy.Regexp(`\b(?:include|testMatch)['"]?\s*:\s*\[((?:\s*['"][^'"]*['"]\s*,?)+)`)
	stringLiteral = lazy.Regexp(`['"]([^'"]+)['"]`)
)

// likeliestFirst orders starts by whether the globs in their configuration match a file. This is only a guess from the
// text, made so that the first command is usually the right one.
func (c configured) likeliestFirst(starts []start, file string) []start {
	rank := func(s start) int {
		lists := includeList().FindAllSubmatch(c.t.read(c.configFile(s)), -1)
		for _, list := range lists {
			for _, literal := range stringLiteral().FindAllSubmatch(list[1], -1) {
				glob := strings.TrimPrefix(strings.TrimPrefix(string(literal[1]), "<rootDir>/"), "./")
				if strings.Contains(glob, "(") || doublestar.MatchUnvalidated(glob, below(s.dir, file)) {
					return 0
				}
			}
		}
		return min(len(lists), 1)
	}
	return slices.SortedStableFunc(slices.Values(starts), func(a, b start) int { return cmp.Compare(rank(a), rank(b)) })
}
