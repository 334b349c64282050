package forge

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/plain"
)

const gitTimeout = 10 * time.Minute

// GitEnv returns the variables with which git signs in to the forge that an HTTP URL is on. It returns
// none for a URL elsewhere, for one with a password of its own, or if this process has no token.
func (servers Servers) GitEnv(ctx context.Context, address string) ([]string, error) {
	repo, elsewhere := servers.Locate(address)
	if elsewhere == nil && strings.HasPrefix(address, repo.URL+"/") && (repo.Settings.Token != "" || repo.Settings.AppID != "") {
		return repo.gitEnv(ctx)
	}
	return nil, nil
}

// gitEnv passes settings to git through its environment, where neither a list of processes nor a file shows them.
func (r Repo) gitEnv(ctx context.Context) ([]string, error) {
	user, password, err := r.gitLogin(ctx, r.Path)
	if err != nil {
		return nil, err
	}
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT")) // the operator's own settings stay
	var env []string
	for _, setting := range [][2]string{
		{"http." + r.URL + "/.extraHeader", "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))},
		{"http.followRedirects", "false"},
		{"credential.helper", ""}, // a wrong token must fail, and not fall back on the operator's own login
	} {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count)), nil
}

// Remote moves commits between a local repo and its repo on a forge.
//
// git runs in an empty git folder that shares only the local repo's objects. So that repo's configuration, which could
// name a proxy or rewrite the URL, has no say over where the token goes, and none of its refs is written.
type Remote struct {
	repo    Repo
	gitDir  *home.Scratch
	objects string
}

// Remote connects the local repo at root to r. It keeps a folder under scratch until it is closed.
func (r Repo) Remote(ctx context.Context, root, scratch string) (*Remote, error) {
	out, err := git.Text(ctx, root, "rev-parse", "--path-format=absolute", "--git-path", "objects", "--git-path", "shallow", "HEAD")
	if err != nil {
		return nil, err
	}
	found := strings.Split(out, "\n")
	if len(found) != 3 {
		return nil, fmt.Errorf("the path %q holds a line break", root)
	}
	objects, shallowFile, head := found[0], found[1], found[2]
	gitDir, err := home.NewScratch(scratch, "remote-"+rand.Text())
	if err != nil {
		return nil, err
	}
	dir := gitDir.Dir
	files := map[string]string{
		"HEAD":       "ref: refs/heads/main\n",
		"config":     "[core]\nrepositoryFormatVersion = 1\nbare = true\n[extensions]\nobjectFormat = " + git.ObjectFormat(head) + "\n",
		"refs/known": head + "\n", // so that a fetch brings only what is new
	}
	if shallow, err := os.ReadFile(shallowFile); err == nil {
		files["shallow"] = string(shallow)
	}
	err = os.Mkdir(filepath.Join(dir, "refs"), 0o700)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	if err != nil {
		return nil, errors.Join(err, gitDir.Remove())
	}
	return &Remote{r, gitDir, objects}, nil
}

// Close removes the remote's folder.
func (r *Remote) Close() error { return r.gitDir.Remove() }

// run returns what git printed, also if it failed.
func (r *Remote) run(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	env, err := r.repo.gitEnv(ctx)
	if err != nil {
		return "", err
	}
	var stdout bytes.Buffer
	stderr := plain.Tail{Limit: 1000}
	cmd := git.Command(ctx, r.gitDir.Dir, args...)
	cmd.Env = append(append(cmd.Env, env...), "GIT_DIR="+r.gitDir.Dir, "GIT_OBJECT_DIRECTORY="+r.objects)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), &git.Error{Subcommand: args[0], Stderr: plain.Line(stderr.String()), Err: errors.Join(ctx.Err(), err)}
	}
	return stdout.String(), nil
}

// Branches is the forge's side of a repo at one moment.
type Branches struct {
	Default string
	// Heads holds each branch's newest commit.
	Heads map[string]string
}

// Branches lists the repo's branches on the forge.
func (r *Remote) Branches(ctx context.Context) (Branches, error) {
	out, err := r.run(ctx, "ls-remote", "--symref", "--", r.repo.CloneURL(), "HEAD", "refs/heads/*")
	branches := Branches{Heads: map[string]string{}}
	for line := range strings.Lines(out) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if name, ok := strings.CutPrefix(value, "ref: refs/heads/"); ok && ref == "HEAD" {
			branches.Default = name
		} else if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
			branches.Heads[name] = value
		}
	}
	return branches, err
}

// FetchBranch brings a branch's commits into the local repo, and returns the newest.
func (r *Remote) FetchBranch(ctx context.Context, branch string) (string, error) {
	return r.fetch(ctx, "refs/heads/"+branch)
}

// FetchPull does the same for a pull request, whose branch may be in a fork.
func (r *Remote) FetchPull(ctx context.Context, number int) (string, error) {
	return r.fetch(ctx, r.repo.pullHead(number))
}

func (r *Remote) fetch(ctx context.Context, ref string) (string, error) {
	const target = "refs/fetched"
	_, err := r.run(ctx, "fetch", "--quiet", "--no-tags", "--recurse-submodules=no", "--", r.repo.CloneURL(), "+"+ref+":"+target)
	if err != nil {
		return "", err
	}
	id, err := r.run(ctx, "rev-parse", "--verify", target)
	return strings.TrimSpace(id), err
}

var (
	// ErrBranchMoved means that someone else has pushed to the branch, or has deleted it.
	ErrBranchMoved = errors.New("the branch on the forge is not where mars left it")
	// ErrPushRefused means that the forge will not take the push, so that trying again is no use until a person acts.
	ErrPushRefused = errors.New("the forge refused the push")
)

// Push sets a branch to commit, provided that it is still at expected, which is empty for a new branch.
// The forge makes that comparison, so no one's commits are lost in a race. Repeating a push that worked does nothing.
func (r *Remote) Push(ctx context.Context, branch, commit, expected string) error {
	ref := "refs/heads/" + branch
	out, err := r.run(ctx, "push", "--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no",
		"--force-with-lease="+ref+":"+expected, "--", r.repo.CloneURL(), commit+":"+ref)
	failed, ok := errors.AsType[*git.Error](err)
	switch {
	case !ok:
		return err
	case strings.Contains(out, "(stale info)"):
		return ErrBranchMoved
	case strings.Contains(out, "[remote rejected]") || strings.Contains(failed.Stderr, "returned error: 403"):
		return failure.New(failure.Refused, "%w: %s", ErrPushRefused, failed.Stderr)
	}
	return failure.New(failure.Busy, "%w", err)
}
