package tests

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mars/internal/lazy"
)

type playwright struct{}

func (playwright) traits() traits {
	return traits{name: "playwright", extensions: scriptExtensions, command: `(^|[ /])playwright test `}
}

func (playwright) claim(t *tree, file string) (string, bool) {
	return t.claimScript(file, "playwright")
}

var playwrightTestDir = lazy.Regexp(`testDir\s*:\s*['"]([^'"]+)['"]`)

// isInPlaywrightFolder recognises a test that imports its own fixtures in place of Playwright.
func (t *tree) isInPlaywrightFolder(file string) bool {
	configs := []string{"playwright.config.ts", "playwright.config.js", "playwright.config.mjs", "playwright.config.mts"}
	dir, ok := t.nearest(path.Dir(file), configs...)
	return ok && slices.ContainsFunc(configs, func(name string) bool {
		m := playwrightTestDir().FindSubmatch(t.read(path.Join(dir, name)))
		return m != nil && path.Join(dir, string(m[1])) != dir && within(file, path.Join(dir, string(m[1])))
	})
}

func (p playwright) plan(t *tree, s suite) []Invocation {
	return configured{t, p, "playwright", keptOptions{withValue: "-c --config -j --workers"}, func(how start, s suite) Invocation {
		inv := how.invocation(t.bin(how.dir, "playwright", "test"), s)
		for i, file := range inv.Targets { // each is a regular expression
			inv.Targets[i] = regexp.QuoteMeta(strings.TrimPrefix(file, "./")) + "$"
			if strings.HasPrefix(file, "./") {
				inv.Targets[i] = "/" + inv.Targets[i]
			}
		}
		return inv
	}}.plan(s)
}

func (playwright) prepare(x *execution) error {
	x.useNodeModules()
	x.Options = append(x.Options, "--reporter=list,json")
	x.Env = append(x.Env,
		Var{Name: "PLAYWRIGHT_JSON_OUTPUT_NAME", Value: x.reportFile()}, Var{Name: "PLAYWRIGHT_JSON_OUTPUT_FILE", Value: x.reportFile()})
	return nil
}

type playwrightSuite struct {
	Title, File string
	Suites      []playwrightSuite
	Specs       []struct {
		Title string
		Tests []struct {
			ProjectName, Status string
			Results             []struct {
				Duration float64
				Error    struct{ Message string }
			}
		}
	}
}

func (playwright) read(x *execution) error {
	var report struct {
		Config struct{ RootDir string }
		Suites []playwrightSuite
		Errors []struct {
			Message  string
			Location struct{ File string }
		}
	}
	if err := x.readJSON(&report); err != nil {
		return err
	}
	for _, s := range report.Suites {
		s.addTo(x, x.inRepo(filepath.Join(report.Config.RootDir, s.File)), "")
	}
	for _, e := range report.Errors {
		if file := x.inRepo(e.Location.File); file != "" {
			x.add(Result{File: file, Status: Failed, Broken: true, Output: e.Message})
		}
	}
	return nil
}

func (s playwrightSuite) addTo(x *execution, file, prefix string) {
	statuses := map[string]Status{"expected": Passed, "flaky": Passed, "skipped": Skipped, "unexpected": Failed}
	for _, spec := range s.Specs {
		for _, t := range spec.Tests {
			r := Result{File: file, Name: prefix + spec.Title, Status: statuses[t.Status]}
			if t.ProjectName != "" {
				r.Name += " [" + t.ProjectName + "]"
			}
			for _, attempt := range t.Results {
				r.Output, r.Seconds = attempt.Error.Message, attempt.Duration/1000
			}
			if len(t.Results) > 0 { // else the run was stopped before this test
				x.add(r)
			}
		}
	}
	for _, inner := range s.Suites {
		inner.addTo(x, file, prefix+inner.Title+" > ")
	}
}
