package tests

import (
	"strings"

	"github.com/joshdk/go-junit"
)

type bun struct{}

func (bun) traits() traits {
	return traits{
		name: "bun", extensions: scriptExtensions, command: `(^|[ /])bun test `,
		buildError: `Unhandled error between tests`,
	}
}

func (bun) claim(t *tree, file string) (string, bool) { return t.claimScript(file, "bun") }

// plan always names the files, since Bun's own search would take those of other runners.
func (bun) plan(t *tree, s suite) []Invocation {
	kept := keptOptions{withValue: "--preload --timeout --env-file --jsx-import-source --tsconfig-override --conditions"}
	inv := t.firstStart(s.dir, "bun test", kept).invocation(t.bin(s.dir, "bun", "test"), suite{tests: s.tests})
	for i, file := range inv.Targets { // without ./ a path is only a filter on the files that are named like tests
		inv.Targets[i] = "./" + strings.TrimPrefix(file, "./")
	}
	return []Invocation{inv}
}

func (bun) prepare(x *execution) error {
	x.useNodeModules()
	x.Options = append(x.Options, "--reporter=junit", "--reporter-outfile="+x.reportFile())
	return nil
}

func (bun) read(x *execution) error {
	return x.readJUnit(func(_ junit.Suite, t junit.Test) (string, string) {
		return x.inRepo(t.Properties["file"]), strings.TrimPrefix(t.Classname+" > "+t.Name, " > ")
	})
}
