package tests

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/joshdk/go-junit"
	"github.com/tailscale/hujson"
)

type deno struct{}

var denoConfigs = []string{"deno.json", "deno.jsonc"}

func (deno) traits() traits {
	return traits{
		name: "deno", extensions: scriptExtensions, command: regexp.MustCompile(`(^|[ /])deno test `),
		buildError: regexp.MustCompile(`Type checking failed|could not be parsed|SyntaxError`),
	}
}

func (deno) claim(t *tree, file string) (string, bool) {
	dir, ok := t.claimScript(file, "deno")
	if home, found := t.nearest(path.Dir(file), denoConfigs...); found && within(home, dir) {
		dir = home
	}
	return dir, ok
}

// plan takes the permissions of the project's own test task. Without one it allows everything, as other runners do.
func (deno) plan(t *tree, s suite) []Invocation {
	kept := keptOptions{
		withValue: "-c --config --import-map --preload",
		flags:     "-[ARWNESP] -[RWNESP]=* --allow-* --deny-* --permission-set* --unstable* --no-check* --env-file*",
	}
	how := start{dir: s.dir, options: []string{"--allow-all"}}
	for _, c := range slices.Concat(denoTasks(t, s.dir), t.manifest(s.dir).commands) {
		if at := c.programAt("deno test"); at >= 0 && !slices.Contains(c.words, "task") {
			how = start{s.dir, c.env, kept.of(c.words[at+1:])}
			break
		}
	}
	return []Invocation{how.invocation(t.bin(s.dir, "deno", "test"), suite{tests: s.tests})}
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
