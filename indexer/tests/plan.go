package tests

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Invocation is one command of a runner.
type Invocation struct {
	Runner string // such as "go", "pytest" or "vitest"
	Dir    string // from the repo's root
	Env    []Var
	// Before holds the commands that build the tests, where the runner does not.
	Before [][]string
	// Program, Options and Targets are the command's words, in that order.
	Program, Options, Targets []string
	// Tests are the files that the command must run.
	Tests []Test
	// Whole means that the runner finds the tests by itself.
	Whole bool

	runner runner
	// next gives other commands to try for the files that this one left out.
	next func(missing []Test) []Invocation
	// instead gives other commands for all the tests, if the output of one that wrote no report calls for them.
	instead func(output string) []Invocation
}

// Var is an environment variable.
type Var struct {
	Name, Value string
	// Separator, if set, joins Value to the inherited value, which comes second.
	Separator string
}

// Plan returns the commands that run a selection in the tree at root. Settings is as in Request.
// A test that no runner claims gets no command; Run reports it.
func Plan(root string, settings fs.FS, s Selection) ([]Invocation, error) {
	p, err := openTree(root, settings).plan(s)
	return p.invocations, err
}

// Commands returns a plan as lines for a POSIX shell at the repo's root.
func Commands(root string, settings fs.FS, s Selection) ([]string, error) {
	invocations, err := Plan(root, settings, s)
	return linesOf(invocations), err
}

func linesOf(invocations []Invocation) []string {
	lines := []string{}
	for _, inv := range invocations {
		lines = append(lines, inv.String())
	}
	return lines
}

type plan struct {
	invocations []Invocation
	unclaimed   []string // test files with no runner
	elsewhere   []string // test files for another platform
	untested    []string // projects with neither test files nor a runner
}

func (t *tree) plan(s Selection) (p plan, err error) {
	config, err := readConfig(t.settings)
	if err != nil {
		return p, err
	}
	tests := slices.DeleteFunc(slices.Clone(s.Tests), func(test Test) bool { return !t.has(".", test.Path) })
	bare := slices.DeleteFunc(slices.Clone(s.Projects), func(dir string) bool {
		return slices.ContainsFunc(tests, func(test Test) bool { return within(test.Path, dir) })
	})
	tests = slices.DeleteFunc(tests, func(test Test) bool {
		elsewhere := t.isForAnotherPlatform(test.Path)
		if elsewhere {
			p.elsewhere = append(p.elsewhere, test.Path)
		}
		return elsewhere
	})
	if config.Command != "" {
		own := ownCommand(config.Command)
		var taken []Test
		if taken, tests = own.split(tests); len(taken) > 0 || len(bare) > 0 {
			p.invocations = append(p.invocations, own.invocation(taken, len(bare) > 0))
		}
		bare = nil
	}
	for _, g := range groupBy(tests, func(test Test) assignment { return t.assign(test.Path) }) {
		if g.key.runner == nil {
			p.unclaimed = pathsOf(g.tests)
			continue
		}
		// A runner's own search would find the files that tests.yaml ignores.
		whole := slices.ContainsFunc(s.Projects, func(dir string) bool { return within(g.key.dir, dir) }) &&
			!slices.ContainsFunc(s.Ignored, func(file string) bool { return t.assign(file) == g.key })
		p.invocations = append(p.invocations, t.planSuite(g.key.runner, suite{g.key.dir, g.tests, whole})...)
	}
	for _, dir := range bare {
		if slices.ContainsFunc(s.Ignored, func(file string) bool { return within(file, dir) }) {
			continue
		}
		if r := t.runnerOfProject(dir); r != nil {
			p.invocations = append(p.invocations, t.planSuite(r, suite{dir: dir, whole: true})...)
		} else {
			p.untested = append(p.untested, dir)
		}
	}
	return p, nil
}

// runnerOfProject goes by the files in a folder whose tests are unknown.
func (t *tree) runnerOfProject(dir string) runner {
	for _, r := range runners {
		for _, marker := range r.traits().markers {
			for _, name := range t.matching(dir, marker) {
				if _, ok := r.claim(t, path.Join(dir, name)); ok {
					return r
				}
			}
		}
	}
	return nil
}

// planSuite fills in what runners share. What a whole suite leaves out is asked for by name.
func (t *tree) planSuite(r runner, s suite) []Invocation {
	invocations := r.plan(t, s)
	for i := range invocations {
		inv := &invocations[i]
		inv.Runner, inv.runner = r.traits().name, r
		if inv.Dir == "" {
			inv.Dir = s.dir
		}
		if _, isNpm := r.(wholeSuite); i == 0 && !isNpm && r.traits().extensions == scriptExtensions {
			inv.Before = t.buildSteps(s.dir, inv.Dir)
		}
		if inv.Whole && inv.next == nil {
			inv.next = func(missing []Test) []Invocation { return t.planSuite(r, suite{dir: s.dir, tests: missing}) }
		}
	}
	return invocations
}

// invocation starts the command for a runner that takes paths, and finds all its tests when given none.
func (s suite) invocation(program []string, options ...string) Invocation {
	inv := Invocation{Dir: s.dir, Program: program, Options: options, Tests: s.tests, Whole: s.whole}
	if !s.whole {
		inv.Targets = relativePaths(s.dir, s.tests)
	}
	return inv
}

func (inv Invocation) words() []string { return slices.Concat(inv.Program, inv.Options, inv.Targets) }

// String returns the invocation as a POSIX shell command that leaves the caller's folder alone.
func (inv Invocation) String() string {
	line := inv.script(quoteAll(inv.words()))
	if inv.Dir == "." {
		return line
	}
	return "(" + line + ")"
}

// argv passes the words as arguments of the shell, since one argument cannot hold the paths of thousands of tests.
func (inv Invocation) argv() []string {
	return append([]string{"/bin/sh", "-c", inv.script(`exec "$@"`), "sh"}, inv.words()...)
}

func (inv Invocation) script(last string) string {
	var steps, env []string
	if inv.Dir != "." {
		steps = append(steps, "cd "+quote(relative(".", inv.Dir)))
	}
	for _, words := range inv.Before {
		steps = append(steps, quoteAll(words))
	}
	for _, v := range mergeVars(inv.Env) {
		assignment := v.Name + "=" + quote(v.Value)
		if v.Separator != "" {
			assignment += `"${` + v.Name + ":+" + v.Separator + "$" + v.Name + `}"`
		}
		env = append(env, assignment)
	}
	return strings.Join(append(steps, strings.Join(append(env, last), " ")), " && ")
}

// mergeVars leaves one entry for each name. A later one replaces the earlier or, with a separator, goes before it.
func mergeVars(vars []Var) (merged []Var) {
	for _, v := range vars {
		switch i := slices.IndexFunc(merged, func(m Var) bool { return m.Name == v.Name }); {
		case i < 0:
			merged = append(merged, v)
		case v.Separator == "":
			merged[i] = v
		default:
			merged[i].Value = v.Value + v.Separator + merged[i].Value
		}
	}
	return merged
}

func quoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = quote(w)
	}
	return strings.Join(quoted, " ")
}

func quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:=,+@"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
