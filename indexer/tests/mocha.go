package tests

import (
	"cmp"
)

type mocha struct{}

func (mocha) traits() traits {
	return traits{
		name: "mocha", extensions: scriptExtensions, command: `(^|[ /])mocha `,
		buildError: `Exception during run|(?m)^\s*(Syntax|Reference|Type)Error\b`,
	}
}

func (mocha) claim(t *tree, file string) (string, bool) { return t.claimScript(file, "mocha") }

// plan always names the files, since where Mocha should look is usually among the script's arguments.
func (mocha) plan(t *tree, s suite) []Invocation {
	kept := keptOptions{
		withValue: "-r --require --import --loader --config --ui -u --file -t --timeout -n --node-option",
		flags:     "--exit --check-leaks --experimental-*",
	}
	return []Invocation{t.firstStart(s.dir, "mocha", kept).invocation(t.bin(s.dir, "mocha"), suite{tests: s.tests})}
}

func (mocha) prepare(x *execution) error {
	x.useNodeModules()
	x.Options = append(x.Options, "--reporter=json", "--reporter-option=output="+x.reportFile())
	return nil
}

func (mocha) read(x *execution) error {
	type test struct {
		FullTitle, File string
		Duration        float64
		Err             struct{ Stack, Message string }
	}
	var report struct{ Passes, Failures, Pending []test }
	if err := x.readJSON(&report); err != nil {
		return err
	}
	add := func(tests []test, status Status) {
		for _, t := range tests {
			output := cmp.Or(t.Err.Stack, t.Err.Message)
			x.add(Result{File: x.inRepo(t.File), Name: t.FullTitle, Status: status, Output: output, Seconds: t.Duration / 1000})
		}
	}
	add(report.Passes, Passed)
	add(report.Failures, Failed)
	add(report.Pending, Skipped)
	return nil
}
