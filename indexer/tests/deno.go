package tests

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/joshdk/go-junit"
	"github.com/tailscale/hujson"
)

type deno struct{}

var denoConfigs = []string{"deno.json", "deno.jsonc"}

func (deno) traits() traits {
	return traits{
		name: "deno", extensions: scriptExtensions, command: `(^|[ /])deno test `,
		buildError: `Type checking failed|could not be parsed|SyntaxError`,
	}
}

func (deno) claim(t *tree, file string) (string, bool) {
	dir, ok := t.claimScript(file, "deno")
	_, byScript := commandNaming(t.manifest(dir).commands, "deno test", below(dir, file))
	if home, found := t.nearest(path.Dir(file), denoConfigs...); found && !byScript && within(home, dir) {
		dir = home
	}
	return dir, ok
}

// plan takes the permissions of the task that names a file, or else of the first that runs tests.
// Without one it allows everything, as other runners do.
func (deno) plan(t *tree, s suite) (invocations []Invocation) {
	kept := keptOptions{
		withValue: "-c --config --import-map --preload",
		flags:     "-[ARWNESP] -[RWNESP]=* --allow-* --deny-* --permission-set* --unstable* --no-* --env-file*",
	}
	commands := slices.Concat(denoTasks(t, s.dir), t.manifest(s.dir).commands)
	startOf := func(test Test) start {
		c, ok := commandNaming(commands, "deno test", below(s.dir, test.Path))
		if i := slices.IndexFunc(commands, func(c simpleCommand) bool { return c.programAt("deno test") >= 0 }); i < 0 {
			return start{dir: s.dir, options: []string{"--allow-all"}}
		} else if !ok {
			c = commands[i]
		}
		return start{s.dir, c.env, kept.of(c.words)}
	}
	for _, g := range groupBy(s.tests, func(test Test) string { return startOf(test).key() }) {
		invocations = append(invocations, startOf(g.tests[0]).invocation(t.bin(s.dir, "deno", "test"), suite{tests: g.tests}))
	}
	return invocations
}

// denoTasks returns the commands of the tasks in deno.json, those of `test` first.
func denoTasks(t *tree, dir string) (commands []simpleCommand) {
	var config struct{ Tasks map[string]json.RawMessage }
	for _, name := range denoConfigs {
		if text, err := hujson.Standardize(contents(t.settings, path.Join(dir, name))); err == nil {
			_ = json.Unmarshal(text, &config)
		}
	}
	for _, name := range append([]string{"test"}, slices.Sorted(maps.Keys(config.Tasks))...) {
		var task struct{ Command string }
		if json.Unmarshal(config.Tasks[name], &task.Command) != nil {
			_ = json.Unmarshal(config.Tasks[name], &task)
		}
		commands = append(commands, splitScript(task.Command)...)
	}
	return commands
}

func (deno) prepare(x *execution) error {
	x.useNodeModules()
	x.Options = append(x.Options, "--junit-path="+x.reportFile())
	return nil
}

// read goes by the suite, since a test's own class is the file that declares it, which may be a library.
func (deno) read(x *execution) error {
	return x.readJUnit(func(s junit.Suite, t junit.Test) (string, string) {
		if strings.Contains(s.Name, ":") {
			return "", t.Name
		}
		return x.inRepo(s.Name), t.Name
	})
}
