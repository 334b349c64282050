package tests

import (
	"slices"

	"mars/internal/lazy"
)

// nodeTest is Node's own runner, which takes the JavaScript tests that no other claims.
type nodeTest struct{}

func (nodeTest) traits() traits {
	return traits{name: "node", extensions: scriptExtensions, command: `(^|[ /])(node|tsx) (\S+ )*--test `}
}

// claim leaves out a file that counts on some other runner's globals.
func (nodeTest) claim(t *tree, file string) (string, bool) {
	dir, ok := t.claimScript(file, "node", "tsx")
	return dir, ok && (t.contains(file, "node:test") || !usesTestGlobals().Match(t.read(file)) ||
		t.manifest(dir).uses([]string{"node --test", "tsx --test"}) != "" || t.manifest(dir).Scripts["test"] == "")
}

var usesTestGlobals = lazy.Regexp(`(?m)^(describe|it|test|suite)[.(]`)

// plan starts a file by itself if its path has a character of globs. Node 21 and later read the arguments of --test as
// globs and earlier versions do not, so no spelling of such a path suits both.
func (n nodeTest) plan(t *tree, s suite) (invocations []Invocation) {
	program, how := []string{"node"}, t.firstStart(s.dir, "node --test", nodeOptions)
	if t.manifest(s.dir).uses([]string{"node --test", "tsx --test"}) == "tsx --test" {
		program, how = t.bin(s.dir, "tsx"), t.firstStart(s.dir, "tsx --test", nodeOptions)
	}
	for _, g := range groupBy(s.tests, func(test Test) string {
		if globCharacter().MatchString(below(s.dir, test.Path)) {
			return test.Path
		}
		return ""
	}) {
		inv := how.invocation(program, suite{tests: g.tests})
		if g.key == "" {
			inv.Options = append(slices.Clone(inv.Options), "--test")
		}
		// The report names the file that declares a test. If that is a helper, only a run by itself shows that a file ran.
		inv.next = func(missing []Test) (alone []Invocation) {
			for _, test := range missing {
				if len(g.tests) > 1 {
					alone = append(alone, t.planSuite(n, suite{dir: s.dir, tests: []Test{test}})...)
				}
			}
			return alone
		}
		invocations = append(invocations, inv)
	}
	return invocations
}

func (nodeTest) prepare(x *execution) error {
	x.useNodeModules()
	reporter, err := x.install("mars_node.mjs")
	x.Options = append(x.Options,
		"--test-reporter=spec", "--test-reporter-destination=stdout",
		"--test-reporter="+reporter, "--test-reporter-destination="+x.reportFile())
	return err
}

func (nodeTest) read(x *execution) error {
	err := x.readEvents()
	if len(x.Tests) != 1 || x.Whole || x.wasNotFound() {
		return err
	}
	file, byItself := x.Tests[0].Path, !slices.Contains(x.words(), "--test")
	switch {
	case len(x.results) > 0:
		x.ran[file] = true
	case byItself: // it failed to load, or is a plain script of assertions
		status := map[bool]Status{true: Passed, false: Failed}[x.exitCode == 0]
		x.add(Result{File: file, Status: status, Broken: status == Failed, Output: x.tail.String()})
		return nil
	}
	return err
}
