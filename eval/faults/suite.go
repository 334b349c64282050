package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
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
	"maven":  regexp.MustCompile(`(?m)^\[ERROR\] (?P<dotted>[\w.]+)(?P<test>\S*).* <<< (?:FAILURE|ERROR)!$`),
}

func (s suite) run(ctx context.Context) ([]failure, error) {
	switch s.runner {
	case "go":
		return s.runGo(ctx)
	case "vitest":
		return s.runVitest(ctx)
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

// confined runs a shell command that can write only to the checkout, the user's cache and a /tmp of its own. A seeded
// fault can remove any guard in the code, and a test that checks the guard then does the damage that it prevents. An old
// commit may never have had the guard. more are further options for bwrap.
func (s suite) confined(ctx context.Context, command string, more ...string) (output string, passed bool, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", false, err
	}
	checkout, err := filepath.Abs(s.checkout)
	if err != nil {
		return "", false, err
	}
	options := []string{
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all", "--cap-drop", "ALL", "--die-with-parent",
		"--tmpfs", "/tmp", "--setenv", "TMPDIR", "/tmp", "--bind", checkout, checkout, "--bind-try", cache, cache,
	}
	return s.execute(ctx, "bwrap", slices.Concat(options, more, []string{"sh", "-c", command})...)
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
