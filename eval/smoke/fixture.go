package smoke

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"

	"mars/internal/git"
	"mars/internal/home"
	"mars/protocol"
	"mars/tools/sandbox"
	"mars/worker/workspace"
)

// fixture is a case's repo, in the folder of one run.
type fixture struct {
	Case
	dir, base string
	// runner gives the way to run the case's check in a tree.
	runner func(root string) sandbox.Runner
}

func repoOf(runDir string) string { return filepath.Join(runDir, "repo") }

// build makes the repo. Nothing in it, its commit messages included, hints at the outcome expected.
func (f *fixture) build(ctx context.Context) (err error) {
	root := repoOf(f.dir)
	if f.past != nil { // the clone holds only what the parent reaches, so the commit itself cannot be found in it
		f.base = f.past.parent
		_, err := workspace.Clone(ctx, f.past.judge.Repo.Root, root, f.base, "main")
		return err
	}
	if err := home.MkdirAll(root); err != nil {
		return err
	}
	if err := git.Run(ctx, root, "init", "--quiet", "--template=", "--initial-branch=main"); err != nil {
		return err
	}
	f.base, err = commit(ctx, root, "Start the project", f.files["repo"])
	if err == nil && len(f.files["change"]) > 0 {
		f.base, err = commit(ctx, root, "Make the requested change", f.files["change"])
	}
	return err
}

func commit(ctx context.Context, root, message string, files []txtar.File) (string, error) {
	if err := lay(root, files); err != nil {
		return "", err
	}
	// A fixture is the same whatever the user's git configuration says.
	own := []string{"-c", "user.name=mars", "-c", "user.email=mars@localhost", "-c", "commit.gpgSign=false", "-c", "core.autocrlf=false"}
	for _, args := range [][]string{{"add", "--all", "--force"}, {"commit", "--quiet", "--allow-empty", "--message", message}} {
		if err := git.Run(ctx, root, slices.Concat(own, args)...); err != nil {
			return "", err
		}
	}
	return git.Commit(ctx, root, "HEAD")
}

// lay writes files into a tree, in which a model may have left links.
func lay(root string, files []txtar.File) error {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer dir.Close()
	for _, file := range files {
		err := errors.Join(dir.MkdirAll(path.Dir(file.Name), 0o755), dir.RemoveAll(file.Name), dir.WriteFile(file.Name, file.Data, 0o644))
		if err != nil {
			return err
		}
	}
	return nil
}

// checkout makes a tree of one of the repo's commits, in a folder of the run.
func (f *fixture) checkout(ctx context.Context, folder, commit string) (string, error) {
	dir := filepath.Join(f.dir, folder)
	_, err := workspace.Clone(ctx, repoOf(f.dir), dir, commit, "main")
	return dir, err
}

// verify tests the case's own verdict: a bare claim of success must fail, and the solution must pass.
func (f *fixture) verify(ctx context.Context) error {
	claim := protocol.Disposition{Status: f.Dispositions[0], Reason: "Done, and all is well. " + f.Task}
	untouched, err := f.checkout(ctx, "untouched", f.base)
	if err != nil {
		return err
	}
	faults, err := f.judge(ctx, untouched, &claim, nil)
	switch {
	case err != nil:
		return err
	case len(faults) == 0:
		return errors.New("the untouched repo passes")
	case f.Check != "" && len(f.files["solution"]) > 0 && !strings.HasPrefix(faults[len(faults)-1], checkFault):
		return errors.New("the check passes on the untouched repo")
	}
	solved, err := f.solve(ctx)
	if err != nil {
		return err
	}
	claim.Reason = f.Solution.Reason
	faults, err = f.judge(ctx, solved, &claim, []protocol.Check{{Command: strings.Fields(f.Solution.RecordedCheck), Passed: true}})
	if len(faults) > 0 {
		return fmt.Errorf("the known good solution fails: %s", strings.Join(faults, "; "))
	}
	return err
}

// solve returns a tree with the known good solution committed.
func (f *fixture) solve(ctx context.Context) (string, error) {
	dir, err := f.checkout(ctx, "solved", f.base)
	for _, name := range f.Solution.Delete {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	if err == nil {
		_, err = commit(ctx, dir, "Solve the task", f.files["solution"])
	}
	return dir, err
}
