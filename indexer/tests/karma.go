package tests

import "slices"

// karma runs a whole package, directly or through Angular's `ng test`: its configuration alone says which files it loads.
// It fails by itself if it finds no test.
type karma struct{}

func (karma) traits() traits {
	return traits{name: "karma", extensions: scriptExtensions, unit: oneProject}
}

func (karma) claim(t *tree, file string) (string, bool) { return t.claimScript(file, "karma", "ng") }

func (karma) plan(t *tree, s suite) []Invocation {
	s.whole = true
	kept := keptOptions{withValue: "--browsers --karma-config --project", flags: "*.{js,cjs,mjs,ts}"}
	if t.has(s.dir, "angular.json") {
		return []Invocation{t.firstStart(s.dir, "ng test", kept).invocation(t.bin(s.dir, "ng", "test", "--watch=false"), s)}
	}
	inv := t.firstStart(s.dir, "karma start", kept).invocation(t.bin(s.dir, "karma", "start"), s)
	inv.Options = append(slices.Clone(inv.Options), "--single-run")
	return []Invocation{inv}
}

func (karma) prepare(x *execution) error {
	x.useNodeModules()
	return nil
}

func (karma) read(x *execution) error { return x.addExitCode() }
