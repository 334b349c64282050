package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	// fleetOpenFiles is the limit under which every command on the fleet runs, so one that held a file for each repo would fail.
	fleetOpenFiles = 128
	// fewUsers is how many of the services use the second library.
	fewUsers     = 20
	serviceFiles = 8
	// minFleet has more users than a trace lists.
	minFleet = 102
)

const useSource = `package service

import "example.com/%[1]s"

func use%[1]s() { %[1]s.Write("") }
`

const stepSource = `package service

// Handle%[1]dStep%[2]d validates an order.
func Handle%[1]dStep%[2]d(order int) bool { return order > %[2]d }
`

// fleet is a made-up company: two Go libraries, and services that all use the first, and of which a few use the second.
type fleet struct {
	*bench
	dir, home string
	size      int
}

// measureFleet times questions across many registered repos against the same question to one of them.
func (b *bench) measureFleet(ctx context.Context, out io.Writer, size int) error {
	f := &fleet{bench: b, dir: filepath.Join(b.scratch, "repos"), home: filepath.Join(b.scratch, "home"), size: max(size, minFleet)}
	if err := f.write(ctx); err != nil {
		return err
	}
	services, listed := f.size-2, 100
	rest := fmt.Sprintf("(+%d more edges", services+1-listed) // each service has one, and so has the library
	reached := fmt.Sprintf("other repos reached from money (%d):", fewUsers)
	var t table
	for _, step := range []struct {
		measure, want string
		args          []string
	}{
		{"Register", "Registered", []string{"register", "--scan", f.dir}},
		{"First index of all", fmt.Sprint(f.size, " repos with"), []string{"tools", "run", "code_index", "--all"}},
		{"First trace, which links every service", rest, []string{"trace", "logs.Write", "--all"}},
	} {
		s, err := f.run(ctx, step.want, step.args...)
		if err != nil {
			return err
		}
		t.add(step.measure, s.String(), megabytes(s.memory))
	}
	questions := []struct {
		measure, want string
		args          []string
	}{
		{"Trace in the library alone", "logs.Flush calls it", []string{"trace", "logs.Write", "--repo", filepath.Join(f.dir, "logs")}},
		{
			fmt.Sprintf("Trace, with %d users", fewUsers), fmt.Sprintf("inbound (%d)", fewUsers+1),
			[]string{"trace", "money.Write", "--all"},
		},
		{fmt.Sprintf("Trace, with %d users", services), rest, []string{"trace", "logs.Write", "--all"}},
		{"Search for a name in one repo", "service0017:step3.go", []string{"search", "Handle17Step3", "--all"}},
		{"Search for words in every repo", "20 results", []string{"search", "validate", "the", "order", "--all"}},
		{fmt.Sprintf("Impact, reaching %d repos", fewUsers), reached, []string{"impact", "--repo", "money", "--all", "write.go"}},
	}
	samples := make([][]sample, len(questions))
	for range b.runs { // in turns, so that a change in the machine's speed falls on all
		for i, q := range questions {
			s, err := f.run(ctx, q.want, q.args...)
			if err != nil {
				return err
			}
			samples[i] = append(samples[i], s)
		}
	}
	alone := middle(samples[0])
	for i, q := range questions {
		s := middle(samples[i])
		comparison := fmt.Sprintf("%s, %.1f× (%.1f×)", megabytes(s.memory), ratio(s.wall, alone.wall), ratio(s.cpu, alone.cpu))
		t.add(q.measure, s.String(), comparison)
	}
	fmt.Fprintf(out, "\n### %d registered repos, with at most %d open files\n\n", f.size, fleetOpenFiles)
	t.print(out, false)
	return nil
}

func (f *fleet) run(ctx context.Context, want string, args ...string) (sample, error) {
	limited := fmt.Sprintf(`ulimit -n %d && exec "$0" "$@"`, fleetOpenFiles)
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", limited, f.mars}, args...)...)
	cmd.Dir, cmd.Env = f.scratch, append(os.Environ(), "MARS_HOME="+f.home)
	return timed(cmd, want)
}

func (f *fleet) write(ctx context.Context) error {
	var err error
	for _, name := range []string{"logs", "money"} {
		err = errors.Join(err, f.writeRepo(ctx, name, map[string]string{
			"go.mod":   "module example.com/" + name + "\n",
			"write.go": "package " + name + "\n\nfunc Write(text string) int { return len(text) }\n",
			"flush.go": "package " + name + "\n\nfunc Flush() { Write(\"\") }\n",
		}))
	}
	for i := 0; i < f.size-2 && err == nil; i++ {
		name, libraries := fmt.Sprintf("service%04d", i), []string{"logs", "money"}
		if i >= fewUsers {
			libraries = libraries[:1]
		}
		files := map[string]string{"go.mod": "module example.com/" + name + "\n"}
		for _, library := range libraries {
			files["go.mod"] += "require example.com/" + library + " v0.0.0\n"
			files[library+".go"] = fmt.Sprintf(useSource, library)
		}
		for step := range serviceFiles {
			files[fmt.Sprintf("step%d.go", step)] = fmt.Sprintf(stepSource, i, step)
		}
		err = f.writeRepo(ctx, name, files)
	}
	return err
}

func (f *fleet) writeRepo(ctx context.Context, name string, files map[string]string) error {
	root := filepath.Join(f.dir, name)
	_, err := timed(exec.CommandContext(ctx, "git", "init", "--quiet", "--template=", root), "")
	for file, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(root, file), []byte(text), 0o600))
	}
	if err == nil {
		_, err = timed(exec.CommandContext(ctx, "git", "-C", root, "add", "."), "")
	}
	return err
}
