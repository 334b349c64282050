package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"slices"
)

// truth is what the whole suite says about each fault. It is kept in a file, because it is slow to make and does not
// depend on mars.
type truth struct {
	Commit   string    `json:"commit"`
	Baseline []failure `json:"baseline"` // the tests that fail with no fault
	Trials   []trial   `json:"trials"`
}

type trial struct {
	fault
	Unusable  bool     `json:"unusable,omitempty"`
	Failed    []string `json:"failed"`              // the test files with a new failure; "" if the suite could not start
	Confirmed bool     `json:"confirmed,omitempty"` // the files failed in a second run too
}

// loadTruth returns an empty truth if the file does not exist yet.
func loadTruth(file string) (*truth, error) {
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return &truth{}, nil
	} else if err != nil {
		return nil, err
	}
	t := &truth{}
	return t, json.Unmarshal(text, t)
}

func (t *truth) save(file string) error {
	text, err := json.MarshalIndent(t, "", " ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(file+".new", text, 0o644); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

func (t *truth) usable() []*trial {
	var trials []*trial
	for i := range t.Trials {
		if !t.Trials[i].Unusable {
			trials = append(trials, &t.Trials[i])
		}
	}
	return trials
}

// extend tries further faults until count of them are usable, and saves after each.
func (t *truth) extend(ctx context.Context, s suite, faults []fault, count int, file string) error {
	if len(t.Trials) == 0 {
		var err error
		if t.Baseline, err = s.run(ctx); err != nil {
			return fmt.Errorf("the suite, with no fault: %w", err)
		}
		if slices.Contains(t.Baseline, failure{}) {
			return errors.New("the suite fails with no fault and names no test; run its command by hand to see why")
		}
		log.Printf("%d tests fail with no fault", len(t.Baseline))
	}
	for _, f := range faults {
		if len(t.usable()) >= count {
			break
		}
		if slices.ContainsFunc(t.Trials, func(tried trial) bool { return tried.fault == f }) {
			continue
		}
		failed, err := t.try(ctx, s, f)
		if err != nil && !errors.Is(err, errUnusable) {
			return err
		}
		t.Trials = append(t.Trials, trial{fault: f, Unusable: err != nil, Failed: failed})
		log.Printf("%d. %v: %d test files fail (usable: %t)", len(t.Trials), f, len(failed), err == nil)
		if err := t.save(file); err != nil {
			return err
		}
	}
	return nil
}

// try returns the test files that have a new failure under the fault.
func (t *truth) try(ctx context.Context, s suite, f fault) ([]string, error) {
	var files []string
	err := f.with(s.checkout, func() error {
		failures, err := s.run(ctx)
		for _, failed := range failures {
			if !slices.Contains(t.Baseline, failed) {
				files = append(files, failed.File)
			}
		}
		return err
	})
	slices.Sort(files)
	return slices.Compact(files), err
}
