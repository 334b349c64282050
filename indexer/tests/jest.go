package tests

import (
	"slices"
	"strings"
)

// jest also stands for react-scripts, which wraps it.
type jest struct{}

func (jest) traits() traits {
	return traits{name: "jest", extensions: scriptExtensions, command: `(^|[ /])(jest|react-scripts test) `}
}

func (jest) claim(t *tree, file string) (string, bool) {
	return t.claimScript(file, "jest", "react-scripts")
}

func (j jest) plan(t *tree, s suite) []Invocation {
	kept := keptOptions{withValue: "-c --config --env --rootDir --testTimeout", flags: "-i --runInBand --forceExit"}
	program, arguments := "jest", []string(nil)
	if t.manifest(s.dir).uses([]string{"react-scripts test", "jest"}) == "react-scripts test" {
		program, arguments = "react-scripts", []string{"test", "--watchAll=false"}
	}
	return configured{t, j, program, kept, func(how start, s suite) Invocation {
		inv := how.invocation(t.bin(how.dir, program, arguments...), s)
		if !s.whole {
			inv.Options = append(slices.Clone(inv.Options), "--runTestsByPath") // else each path is a regular expression
		}
		return inv
	}}.plan(s)
}

func (jest) prepare(x *execution) error {
	x.useNodeModules()
	x.Options = append(x.Options, "--json", "--outputFile="+x.reportFile())
	return nil
}

func (jest) read(x *execution) error {
	var report struct {
		TestResults []struct {
			Name, Status, Message string
			AssertionResults      []struct {
				AncestorTitles, FailureMessages []string
				Title, Status                   string
				Duration                        float64
			}
		}
	}
	if err := x.readJSON(&report); err != nil {
		return err
	}
	for _, file := range report.TestResults {
		name, unexplained := x.inRepo(file.Name), file.Status == "failed"
		x.ran[name] = true
		for _, t := range file.AssertionResults {
			r := Result{File: name, Status: Skipped, Output: strings.Join(t.FailureMessages, "\n"), Seconds: t.Duration / 1000}
			r.Name = strings.TrimPrefix(strings.Join(append(t.AncestorTitles, t.Title), " > "), " > ")
			if t.Status == "passed" || t.Status == "failed" {
				r.Status = Status(t.Status)
			}
			unexplained = unexplained && r.Status != Failed
			x.add(r)
		}
		if unexplained {
			x.add(Result{File: name, Status: Failed, Broken: true, Output: file.Message})
		}
	}
	return nil
}
