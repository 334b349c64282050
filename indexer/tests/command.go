package tests

import (
	"path"
	"slices"
	"strings"

	"github.com/joshdk/go-junit"

	"mars/internal/lazy"
)

// ownCommand is the command in tests.yaml: a line of shell that starts in the repo's root.
//
// If it is one plain command that starts a runner which mars knows, it takes the files of that runner's language, and
// gets that runner's report. Any other line takes every file. It is judged by the JUnit report that it writes to
// {junit}, or else by its exit code.
type ownCommand string

const (
	filesPlaceholder   = "{files}"
	modulesPlaceholder = "{modules}"
	junitPlaceholder   = "{junit}"
	junitVariable      = "MARS_JUNIT"
)

func (c ownCommand) has(placeholder string) bool { return strings.Contains(string(c), placeholder) }

func (c ownCommand) namesTests() bool { return c.has(filesPlaceholder) || c.has(modulesPlaceholder) }

// onThisHost matches the programs under which a runner still sees mars's reporters, as it would not in a container.
var onThisHost = lazy.Regexp(`^(python[\d.]*|pypy3?|uv|poetry|pdm|pipenv|coverage|pytest|manage\.py|django-admin|` +
	`npx|pnpm|yarn|bunx?|node|tsx|deno|vitest|jest|react-scripts|mocha|playwright|go|cargo|mvnw?|gradlew?|` +
	`bundle|rspec|rails|phpunit|pest|dotnet)$`)

// known returns the runner that the line starts, or nil.
func (c ownCommand) known() (runner, simpleCommand) {
	commands := splitScript(string(c))
	if len(commands) != 1 || c.has(junitPlaceholder) || strings.ContainsAny(string(c), "$`<>|;&*?~\n") ||
		!onThisHost().MatchString(path.Base(commands[0].words[0])) {
		return nil, simpleCommand{}
	}
	line := strings.Join(commands[0].words, " ") + " "
	for _, r := range runners {
		if r.traits().command.matches(line) {
			return r, commands[0]
		}
	}
	return nil, simpleCommand{}
}

func (c ownCommand) takes(file string) bool {
	taken, _ := c.split(Files(file))
	return len(taken) > 0
}

// split returns the tests that the command runs, and those that are left to their own runners.
func (c ownCommand) split(tests []Test) (taken, left []Test) {
	extensions := ""
	if r, _ := c.known(); r != nil {
		extensions = r.traits().extensions
	} else if c.has(modulesPlaceholder) {
		extensions = ".py"
	}
	for _, t := range tests {
		if extensions == "" || hasExtension(t.Path, extensions) {
			taken = append(taken, t)
		} else {
			left = append(left, t)
		}
	}
	return taken, left
}

// invocation leaves the placeholders empty if whole is set, so that the command finds the tests by itself.
func (c ownCommand) invocation(tests []Test, whole bool) Invocation {
	inv := Invocation{Dir: ".", Tests: tests, Whole: whole || !c.namesTests()}
	values := map[string][]string{filesPlaceholder: nil, modulesPlaceholder: nil}
	if !whole {
		values[filesPlaceholder], values[modulesPlaceholder] = relativePaths(".", tests), pythonModules(".", tests)
	}
	r, simple := c.known()
	at := slices.IndexFunc(simple.words, func(w string) bool { return w == filesPlaceholder || w == modulesPlaceholder })
	if r == nil || at < 0 && c.namesTests() {
		var pairs []string
		for placeholder, words := range values {
			pairs = append(pairs, `"`+placeholder+`"`, quoteAll(words), "'"+placeholder+"'", quoteAll(words), placeholder, quoteAll(words))
		}
		line := strings.NewReplacer(append(pairs, junitPlaceholder, `"$`+junitVariable+`"`)...).Replace(string(c))
		inv.runner, inv.Program = shellLine{report: c.has(junitPlaceholder)}, []string{"sh", "-ec", line}
	} else {
		// Options go before the placeholder, or else right after the runner's name, since some runners take none after a path.
		for n := 1; at < 0; n++ {
			if r.traits().command.matches(strings.Join(simple.words[:n], " ") + " ") {
				at = n
			}
		}
		inv.runner, inv.Env, inv.Program = r, simple.env, simple.words[:at:at]
		for _, word := range simple.words[at:] {
			if words, ok := values[word]; ok {
				inv.Targets = append(inv.Targets, words...)
			} else {
				inv.Targets = append(inv.Targets, word)
			}
		}
	}
	inv.Runner = inv.runner.traits().name
	return inv
}

// shellLine is the runner of an ownCommand that starts no known one.
type shellLine struct{ report bool }

func (shellLine) traits() traits                     { return traits{name: "the command in tests.yaml"} }
func (shellLine) claim(*tree, string) (string, bool) { return "", false }
func (shellLine) plan(*tree, suite) []Invocation     { return nil }

func (shellLine) prepare(x *execution) error {
	x.Env = append(x.Env, Var{Name: junitVariable, Value: x.reportFile()})
	x.useVirtualEnv()
	x.useNodeModules()
	return nil
}

// read finds each test's file in whichever way the report gives it: as a path, or as a dotted module or class.
func (s shellLine) read(x *execution) error {
	if !s.report {
		return x.addExitCode()
	}
	dotted := func(name string) string { return "." + strings.NewReplacer("/", ".", "$", ".").Replace(name) + "." }
	byTail := map[string][]string{} // each ending of a file's dotted path
	for _, t := range x.Tests {
		for _, name := range []string{dotted(t.Path), dotted(strings.TrimSuffix(t.Path, path.Ext(t.Path)))} {
			for i := range len(name) - 1 {
				if name[i] == '.' {
					byTail[name[i:]] = append(byTail[name[i:]], t.Path)
				}
			}
		}
	}
	return x.readJUnit(func(suite junit.Suite, t junit.Test) (string, string) {
		for _, hint := range []string{t.Classname, t.Properties["file"], suite.Properties["file"], suite.Name, t.Name} {
			for name := dotted(x.inRepo(hint)); len(name) > 1; name = name[:strings.LastIndexByte(name[:len(name)-1], '.')+1] {
				if files := byTail[name]; len(files) == 1 {
					return files[0], qualified(t)
				}
			}
		}
		return "", qualified(t)
	})
}

func qualified(t junit.Test) string { return strings.TrimPrefix(t.Classname+"."+t.Name, ".") }
