package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/tests"
	"mars/indexer/tests/record"
	"mars/internal/failure"
	"mars/internal/repo"
)

func (c *testCommand) recordingFile() string {
	return cmp.Or(c.recording, record.Path(c.home, repo.ID(c.root)))
}

// storedRecording never fails a run, because a CI cache may be empty or hold another version's file.
func (c *testCommand) storedRecording() record.Stored {
	return record.Stored{File: c.recordingFile(), Unused: func(err error) {
		if !errors.Is(err, fs.ErrNotExist) {
			c.notef("%v. The graph chooses the tests; `mars test --record` makes a new recording.", err)
		} else if c.recording != "" {
			c.notef("There is no recording at %s, so the graph chooses the tests.", c.recording)
		}
	}}
}

// outputs returns the files that the flags name, if they are in the repo, where CI caches and artifacts often must be.
func (c *testCommand) outputs() (paths []string) {
	for _, file := range []string{c.recording, c.junit} {
		if real, err := repo.RealPath(file); err == nil && file != "" {
			if name, err := filepath.Rel(c.root, real); err == nil && filepath.IsLocal(name) {
				paths = append(paths, filepath.ToSlash(name))
			}
		}
	}
	return paths
}

func (c *testCommand) startRecording(ctx context.Context, r graph.Reader) (err error) {
	file := c.recordingFile()
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return failure.New(failure.Usage, "--recording %s is a folder", file).Try("name a file in it")
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("--recording: %w", err) // now rather than after the tests
	}
	c.recorder, err = record.Start(ctx, r, os.TempDir())
	return err
}

func (c *testCommand) saveRecording(ctx context.Context, report tests.Report) error {
	recording, err := c.recorder.Finish(ctx, report)
	if err != nil {
		return err
	}
	if err := recording.Save(c.recordingFile()); err != nil {
		return fmt.Errorf("save the recording: %w", err)
	}
	c.notef("Recorded %s in %s.", query.Plural(len(recording.Tests), "test file"), c.recordingFile())
	const mostNamed = 10
	partial := recording.PartialTests()
	for _, test := range partial[:min(len(partial), mostNamed)] {
		c.notef("The graph still decides for %s: %s.", test.Path, test.Partial)
	}
	if len(partial) > mostNamed {
		c.notef("The same holds for %d more.", len(partial)-mostNamed)
	}
	return nil
}
