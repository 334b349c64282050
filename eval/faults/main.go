// Command faults checks mars's choice of tests by breaking things.
//
//	faults -checkout DIR -setup COMMAND -runner NAME -suite COMMAND -truth FILE [-mars PATH]
//
// It puts one fault at a time into the checkout (in function bodies, constants, templates, data files and config), runs
// the whole suite, and keeps the test files that fail in the truth file. A later run goes on where that file ends. With
// -mars it then records an earlier commit, and checks that `mars test --list` names every failing file for each fault.
//
// It edits the checkout and moves its HEAD, so give it a clone that holds no work.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

type options struct {
	suite              suite
	setup, truth, mars string
	count, back        int
	seed               uint64
}

func main() {
	var o options
	flag.StringVar(&o.suite.checkout, "checkout", "", "a clone of the repo, with no uncommitted work")
	flag.StringVar(&o.setup, "setup", "true", "the shell command that installs the repo's dependencies")
	flag.StringVar(&o.suite.runner, "runner", "", "whose output the suite prints: go, pytest, django, vitest or maven")
	flag.StringVar(&o.suite.command, "suite", "go test", "the shell command that runs every test; for go, without packages")
	flag.DurationVar(&o.suite.timeout, "timeout", 15*time.Minute, "a fault that makes the suite take longer is left out")
	flag.StringVar(&o.truth, "truth", "", "the file that keeps which test files fail on each fault")
	flag.IntVar(&o.count, "faults", 50, "how many faults the truth file should hold")
	flag.Uint64Var(&o.seed, "seed", 1, "chooses the faults")
	flag.StringVar(&o.mars, "mars", "", "the binary to check; without it only the truth file is made")
	flag.IntVar(&o.back, "back", 20, "record this many commits before HEAD; below 0, do not record")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options) error {
	if o.suite.checkout == "" || o.suite.runner == "" || o.truth == "" {
		return errors.New("-checkout, -runner and -truth are needed; see -help")
	}
	if changes, err := o.git("status", "--porcelain", "--untracked-files=no"); err != nil {
		return err
	} else if changes != "" {
		return fmt.Errorf("the checkout has uncommitted changes:\n%s", changes)
	}
	head, err := o.git("rev-parse", "HEAD")
	if err != nil {
		return err
	}
	t, err := loadTruth(o.truth)
	if err != nil {
		return err
	}
	if t.Commit != "" && t.Commit != head {
		return fmt.Errorf("%s was made at %s, but the checkout is at %s", o.truth, t.Commit, head)
	}
	t.Commit = head
	listing, err := o.git("ls-files", "-z")
	if err != nil {
		return err
	}
	o.suite.files = strings.Split(strings.TrimSuffix(listing, "\x00"), "\x00")
	if len(t.usable()) < o.count {
		if err := o.runSetup(ctx); err != nil {
			return err
		}
		faults, err := seed(o.suite.checkout, o.suite.files, o.seed)
		if err != nil {
			return err
		}
		if err := t.extend(ctx, o.suite, faults, o.count, o.truth); err != nil {
			return err
		}
	}
	if o.mars == "" {
		return nil
	}
	return compare(ctx, o, t)
}

func (o options) runSetup(ctx context.Context) error {
	output, passed, err := o.suite.execute(ctx, "sh", "-c", o.setup)
	if err == nil && !passed {
		return fmt.Errorf("the set-up command failed:\n%s", output)
	}
	return err
}

func (o options) git(args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stderr = o.suite.checkout, os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(output)), nil
}
