package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// sample is the cost of one process.
type sample struct {
	wall, cpu time.Duration
	memory    int64 // peak resident bytes
}

// timed runs a command, and fails unless it succeeds and prints want: a quick wrong answer is no result.
func timed(cmd *exec.Cmd, want string) (sample, error) {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	start := time.Now()
	err := cmd.Run()
	wall := time.Since(start)
	if err == nil && !strings.Contains(output.String(), want) {
		err = fmt.Errorf("it did not print %q", want)
	}
	if err != nil {
		return sample{}, fmt.Errorf("%s: %w: %.400s", cmd, err, output.String())
	}
	s := sample{wall: wall, cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		if s.memory = usage.Maxrss; runtime.GOOS != "darwin" {
			s.memory *= 1024
		}
	}
	return s, nil
}

// median takes a measurement n times and returns the middle one by wall time.
func median(n int, measure func(i int) (sample, error)) (sample, error) {
	samples := make([]sample, n)
	for i := range samples {
		var err error
		if samples[i], err = measure(i); err != nil {
			return sample{}, err
		}
	}
	return middle(samples), nil
}

func middle(samples []sample) sample {
	if len(samples) == 0 {
		return sample{}
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.wall, b.wall) })
	return samples[len(samples)/2]
}

// measurement is something to time, and how often.
type measurement struct {
	runs int
	take func() (sample, error)
}

// inTurns returns the medians of mars and of the peer. They take turns, so that a change in the machine's speed falls on both.
func (b *bench) inTurns(mars, peer measurement) (sample, sample, error) {
	if b.peer == "" {
		peer.runs = 0
	}
	var samples [2][]sample
	for turn := range max(mars.runs, peer.runs) {
		for side, m := range []measurement{mars, peer} {
			if turn >= m.runs {
				continue
			}
			s, err := m.take()
			if err != nil {
				return sample{}, sample{}, err
			}
			samples[side] = append(samples[side], s)
		}
	}
	return middle(samples[0]), middle(samples[1]), nil
}

func (b *bench) marsCommand(ctx context.Context, home string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.mars, args...)
	cmd.Env = append(os.Environ(), "MARS_HOME="+home)
	return cmd
}

func (b *bench) tool(ctx context.Context, home, root, name, args, want string) (sample, error) {
	return timed(b.marsCommand(ctx, home, "tools", "run", name, "--repo", root, "--args-json", args, "--json"), want)
}

// runPeer runs codegraph in a folder, with its telemetry, update check and daemon off.
func (b *bench) runPeer(ctx context.Context, root, want string, args ...string) (sample, error) {
	cmd := exec.CommandContext(ctx, b.peer, args...)
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "DO_NOT_TRACK=1", "CODEGRAPH_TELEMETRY=0", "CODEGRAPH_NO_UPDATE_CHECK=1", "CODEGRAPH_NO_DAEMON=1")
	return timed(cmd, want)
}

// copyTree copies a folder's content, and lets the copy reach the disk so that no measurement pays for that.
func copyTree(ctx context.Context, from, to string) error {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	_, err := timed(exec.CommandContext(ctx, "cp", "-RP", from+"/.", to), "")
	if err == nil {
		_, err = timed(exec.CommandContext(ctx, "chmod", "-R", "u+w", to), "")
	}
	syscall.Sync()
	return err
}

// diskUse sums the sizes of the files under a folder.
func diskUse(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
