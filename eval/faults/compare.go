package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// listing is the part of `mars test --list --json` that is checked.
type listing struct {
	Tests  []string `json:"tests"`
	All    bool     `json:"all"`
	Source string   `json:"source"`
}

// missed returns the failed files that the listing lacks. A suite that cannot start fails with any test at all.
func (l listing) missed(failed []string) []string {
	return slices.DeleteFunc(slices.Clone(failed), func(file string) bool {
		return slices.Contains(l.Tests, file) || file == "" && len(l.Tests) > 0
	})
}

// compare records an earlier commit, asks mars about each fault, and prints the figures. A miss is an error.
func compare(ctx context.Context, o options, t *truth) error {
	// The recording is kept beside the truth, so that a change to the selection alone can be checked without recording again.
	recording, err := filepath.Abs(o.truth + ".recording")
	if err != nil {
		return err
	}
	var flags []string
	if o.back >= 0 {
		flags = []string{"--recording", recording}
		if _, err := os.Stat(recording); err != nil {
			if err := o.record(ctx, t.Commit, recording); err != nil {
				return err
			}
		}
	}
	everything, err := o.list(ctx, "--all")
	if err != nil {
		return err
	}
	var caught, unsafe, recorded, selected, failing int
	trials := t.usable()
	for _, tried := range trials {
		var l listing
		err := tried.with(o.suite.checkout, func() (err error) {
			l, err = o.list(ctx, flags...)
			return err
		})
		if err != nil {
			return fmt.Errorf("%v: %w", tried.fault, err)
		}
		if len(l.missed(tried.Failed)) > 0 && !tried.Confirmed {
			if err := o.confirm(ctx, t, tried); err != nil {
				return err
			}
		}
		log.Printf("%v: %d fail, %d listed by the %s", tried.fault, len(tried.Failed), len(l.Tests), l.Source)
		if missed := l.missed(tried.Failed); len(missed) > 0 {
			unsafe++
			fmt.Printf("missed: %v: %q\n", tried.fault, missed)
		}
		if len(tried.Failed) > 0 {
			caught++
		}
		if l.Source == "recording" {
			recorded++
		}
		selected += len(l.Tests)
		if failing += len(tried.Failed); slices.Contains(tried.Failed, "") {
			failing += len(everything.Tests) - len(tried.Failed)
		}
	}
	share := func(files int) float64 { return float64(files) / float64(len(trials)*len(everything.Tests)) }
	fmt.Printf("faults %d, caught by the suite %d, missed by mars %d, answered from the recording %d\n",
		len(trials), caught, unsafe, recorded)
	fmt.Printf("test files %d, share selected %.3f, share failing %.3f\n", len(everything.Tests), share(selected), share(failing))
	if unsafe > 0 {
		return errors.New("mars left out test files that fail")
	}
	return nil
}

// confirm runs the suite on a fault again and keeps the files that fail both times, so that a flaky test is not a miss.
func (o options) confirm(ctx context.Context, t *truth, tried *trial) error {
	again, err := t.try(ctx, o.suite, tried.fault)
	if err != nil {
		return err
	}
	tried.Failed = slices.DeleteFunc(tried.Failed, func(file string) bool { return !slices.Contains(again, file) })
	tried.Confirmed = true
	return t.save(o.truth)
}

func (o options) record(ctx context.Context, head, recording string) error {
	checkOut := func(commit string) error {
		if _, err := o.git("checkout", "-q", "--detach", commit); err != nil {
			return err
		}
		return o.runSetup(ctx)
	}
	err := checkOut(head + "~" + strconv.Itoa(o.back))
	if err == nil {
		err = o.recordConfined(ctx, recording)
	}
	return errors.Join(err, checkOut(head))
}

func (o options) recordConfined(ctx context.Context, recording string) error {
	program, err := exec.LookPath(o.mars)
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(recording), "recording")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	output, _, err := o.suite.confined(ctx, "MARS_HOME=/tmp/home /tmp/mars test --record --recording /tmp/out/recording",
		"--ro-bind", program, "/tmp/mars", "--bind", dir, "/tmp/out")
	// A suite with failing tests still gives a recording, so only the file tells whether this worked.
	if err = errors.Join(err, os.Rename(filepath.Join(dir, "recording"), recording)); err != nil {
		return fmt.Errorf("mars made no recording: %w\n%s", err, output)
	}
	return nil
}

func (o options) list(ctx context.Context, flags ...string) (listing, error) {
	cmd := exec.CommandContext(ctx, o.mars, append([]string{"test", "--repo", o.suite.checkout, "--list", "--json"}, flags...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return listing{}, fmt.Errorf("mars test --list: %w\n%s%s", err, output, &stderr)
	}
	var l listing
	return l, json.Unmarshal(output, &l)
}
