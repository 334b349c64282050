package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

var goTestFunction = regexp.MustCompile(`(?m)^func ((?:Test|Example|Fuzz)\w*)\(`)

// runGo runs the suite. A panic ends a whole package's run, so that package is run again without the files that have
// failed, until every other test has had its turn.
func (s suite) runGo(ctx context.Context) ([]failure, error) {
	goMod, err := os.ReadFile(filepath.Join(s.checkout, "go.mod"))
	if err != nil {
		return nil, err
	}
	module := modfile.ModulePath(goMod)
	var failures []failure
	var runPackages func(arguments string, skipped []string) error
	runPackages = func(arguments string, skipped []string) error {
		output, _, err := s.confined(ctx, s.command+" -json "+arguments)
		if err != nil {
			return err
		}
		packages, err := readGoEvents(output)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(packages)) {
			result, dir := packages[name], path.Clean("."+strings.TrimPrefix(name, module))
			if !result.failed {
				continue
			}
			fileOf, err := s.goTests(dir)
			if err != nil {
				return err
			}
			failedFiles, skip := map[string]bool{}, slices.Clone(skipped)
			for test, file := range fileOf {
				// If no test started, the package failed while it loaded, which fails every test in it.
				if result.blames(test) || len(result.tests)+len(skipped) == 0 {
					failures, failedFiles[file] = append(failures, failure{File: file, Test: test}), true
				}
			}
			for test, file := range fileOf {
				if result.tests[test] == "pass" || result.tests[test] == "skip" || failedFiles[file] {
					skip = append(skip, test)
				}
			}
			if result.panicked && len(failedFiles) > 0 && len(skip) < len(fileOf) {
				if err := runPackages(fmt.Sprintf("-skip '^(%s)$' ./%s", strings.Join(skip, "|"), dir), skip); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err = runPackages("./...", nil)
	return failures, err
}

type goPackage struct {
	failed, panicked bool
	tests            map[string]string // the last action of each top-level test that started
}

// blames reports whether a test failed. A panic also cuts short the tests that run beside the one at fault, so those
// count only if no test is reported as failed.
func (p *goPackage) blames(test string) bool {
	cutShort := p.tests[test] == "run" || p.tests[test] == "cont"
	return p.tests[test] == "fail" || cutShort && !slices.Contains(slices.Collect(maps.Values(p.tests)), "fail")
}

func readGoEvents(output string) (map[string]*goPackage, error) {
	packages := map[string]*goPackage{}
	for line := range strings.Lines(output) {
		var event struct{ Action, Package, Test, Output string }
		if json.Unmarshal([]byte(line), &event) != nil {
			continue
		}
		if event.Action == "build-fail" {
			return nil, errUnusable
		}
		if packages[event.Package] == nil {
			packages[event.Package] = &goPackage{tests: map[string]string{}}
		}
		switch p := packages[event.Package]; {
		case event.Action == "output":
			p.panicked = p.panicked || strings.HasPrefix(event.Output, "panic: ")
		case event.Test == "":
			p.failed = p.failed || event.Action == "fail"
		case strings.Contains(event.Test, "/"):
		default:
			p.tests[event.Test] = event.Action
		}
	}
	return packages, nil
}

// goTests maps the tests of the package in dir to their files.
func (s suite) goTests(dir string) (map[string]string, error) {
	fileOf := map[string]string{}
	for _, file := range s.files {
		if path.Dir(file) != dir || !strings.HasSuffix(file, "_test.go") {
			continue
		}
		text, err := os.ReadFile(filepath.Join(s.checkout, file))
		if err != nil {
			return nil, err
		}
		for _, match := range goTestFunction.FindAllSubmatch(text, -1) {
			fileOf[string(match[1])] = file
		}
	}
	return fileOf, nil
}
