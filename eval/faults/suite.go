package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/mod/modfile"
)

// A suite runs all of a checkout's tests and reads which failed from the runner's output. It shares no code with mars.
type suite struct {
	checkout string
	runner   string
	command  string
	timeout  time.Duration
	files    []string // the tracked files
}

// A failure is a test that failed. A suite that fails and names no test, as when it cannot start, gives one with no file.
type failure struct {
	File string `json:"file"`
	Test string `json:"test"`
}

// errUnusable marks a run that says nothing about tests: the fault does not compile, or the suite hangs.
var errUnusable = errors.New("the suite did not compile or did not end")

var failureLines = map[string]*regexp.Regexp{
	"pytest": regexp.MustCompile(`(?m)^(?:FAILED|ERROR) (?P<file>[^\s:]+\.py)(?P<test>::\S+)?`),
	"django": regexp.MustCompile(`(?m)^(?:FAIL|ERROR): (?P<test>\S+) \((?:unittest\.loader\._FailedTest\.)?(?P<dotted>[\w.]+)\)`),
	"vitest": regexp.MustCompile(`(?m)^ FAIL +(?:\|\S+\| +)?(?P<file>\S+)(?P<test>.*)`),
	"maven":  regexp.MustCompile(`(?m)^\[ERROR\] (?P<dotted>[\w.]+)(?P<test>\S*).* <<< (?:FAILURE|ERROR)!$`),
}

func (s suite) run(ctx context.Context) ([]failure, error) {
	if s.runner == "go" {
		return s.runGo(ctx)
	}
	pattern, ok := failureLines[s.runner]
	if !ok {
		return nil, fmt.Errorf("unknown runner %q", s.runner)
	}
	output, passed, err := s.confined(ctx, s.command)
	if err != nil || passed {
		return nil, err
	}
	if strings.Contains(output, "COMPILATION ERROR") {
		return nil, errUnusable
	}
	var failures []failure
	for _, match := range pattern.FindAllStringSubmatch(output, -1) {
		f := failure{Test: match[pattern.SubexpIndex("test")]}
		if i := pattern.SubexpIndex("dotted"); i >= 0 {
			f.File, f.Test = s.fileOf(match[i]), match[i]+" "+f.Test
		} else {
			f.File = match[pattern.SubexpIndex("file")]
		}
		failures = append(failures, f)
	}
	if len(failures) == 0 {
		return []failure{{}}, nil
	}
	return failures, nil
}

// fileOf finds the file that holds a test named like package.module.Class.method.
func (s suite) fileOf(dotted string) string {
	for name := strings.ReplaceAll(dotted, ".", "/"); name != "."; name = path.Dir(name) {
		for _, file := range s.files {
			if strings.HasSuffix("/"+file, "/"+name+".py") || strings.HasSuffix(file, "/"+name+".java") {
				return file
			}
		}
	}
	return ""
}

// confined runs a shell command that can write only to the checkout, the user's cache and a temporary folder. A seeded
// fault can remove any guard in the code, and a test that checks the guard then does the damage that it prevents.
func (s suite) confined(ctx context.Context, command string) (output string, passed bool, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", false, err
	}
	checkout, err := filepath.Abs(s.checkout)
	if err != nil {
		return "", false, err
	}
	temp, err := os.MkdirTemp("", "faults-")
	if err != nil {
		return "", false, err
	}
	defer os.RemoveAll(temp)
	return s.execute(ctx, "bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all", "--cap-drop", "ALL",
		"--die-with-parent", "--bind", checkout, checkout, "--bind-try", cache, cache, "--bind", temp, temp, "--setenv", "TMPDIR", temp,
		"sh", "-c", command)
}

func (s suite) execute(ctx context.Context, program string, args ...string) (output string, passed bool, err error) {
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	cmd := exec.CommandContext(limited, program, args...)
	cmd.Dir, cmd.Env = s.checkout, append(os.Environ(), "NO_COLOR=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	text, err := cmd.CombinedOutput()
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return "", false, ctx.Err()
	case limited.Err() != nil:
		return "", false, errUnusable
	case errors.As(err, &exit):
		return string(text), false, nil
	}
	return string(text), err == nil, err
}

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
