package setup

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mars/configs"
	"mars/internal/home"
	"mars/protocol"
	"mars/tools"
	"mars/tools/sandbox"
	"mars/worker/workspace"
)

// Site is where a job runs a repo's code: this host, with its settings for that repo, under the job's profile.
type Site struct {
	Home    home.Home
	Config  *configs.Config
	Repo    protocol.Repo
	Profile protocol.Profile
}

// Settings returns what the operator has configured for the repo.
func (s Site) Settings() configs.Repo { return s.Config.Repos.For(s.Repo) }

// Sandbox returns the sandbox for one of the repo's trees, with the repo's mounts and variables.
func (s Site) Sandbox(root string) *sandbox.Sandbox {
	box, settings := sandbox.New(s.Home, s.Config.Sandbox, s.Repo.ID, root), s.Settings()
	box.ReadOnly, box.Env = append(box.ReadOnly, settings.Mounts...), append(box.Env, settings.Env...)
	// In a private clone, every untracked file is the job's own or the set-up command's.
	box.HideSecrets = box.HideSecrets && root == s.Repo.Root
	return &box
}

// Install gives the clone at dir what the repo's set-up command makes at the user's commit. It reports whether it could
// use a kept result. It does nothing for a repo that has no such command.
func (s Site) Install(ctx context.Context, dir, commit string, output io.Writer) (cached bool, err error) {
	if s.Settings().Setup == "" {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.Config.Agent.SetupTimeout)
	defer cancel()
	box := s.Sandbox(dir)
	box.Network, box.FillsCache = true, true // the command is the operator's, and runs on the user's own commit
	step := Step{
		Settings: s.Settings(), Dir: dir, Commit: commit, Runner: *box, Output: output,
		Cache: filepath.Join(s.Home.Cache("setup"), s.Repo.ID),
	}
	if s.Profile == protocol.ProfileHost {
		step.Runner = sandbox.Host{Root: dir}
	}
	if cached, err = step.Run(ctx); err != nil {
		return cached, fmt.Errorf("the repo's set-up command: %w", err)
	}
	return cached, nil
}

// Borrow copies the dependencies that a person has installed in their checkout into a clone, and points editable
// installs at the clone.
func Borrow(ctx context.Context, checkout, clone string) error {
	files, err := tools.ListFiles(ctx, clone)
	if err != nil {
		return err
	}
	var installed []string
	seen := map[string]bool{}
	for _, file := range append(files, ".") {
		dir := path.Dir(file)
		if seen[dir] {
			continue
		}
		seen[dir] = true
		for _, name := range []string{".venv", "venv", "node_modules", "vendor"} {
			_, missing := os.Lstat(filepath.Join(clone, dir, name))
			if _, err := os.Lstat(filepath.Join(checkout, dir, name)); err == nil && missing != nil {
				installed = append(installed, path.Join(dir, name))
			}
		}
	}
	if err := copyPaths(ctx, checkout, clone, installed, strings.NewReplacer(checkout, clone)); err != nil {
		return fmt.Errorf("copy the checkout's dependencies: %w", err)
	}
	return workspace.KeepOutOfCommits(clone, installed)
}

// proposals pairs a file in a repo's root with the command that installs what it lists. Of those for one ecosystem,
// the first whose file exists is taken.
var proposals = [][]struct{ file, command string }{
	{
		{"uv.lock", "uv sync --frozen"},
		{"poetry.lock", "POETRY_VIRTUALENVS_IN_PROJECT=1 poetry install"},
		{"pdm.lock", "pdm sync"},
		{"Pipfile.lock", "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev"},
		{"requirements-dev.txt", "python3 -m venv .venv && .venv/bin/pip install -r requirements-dev.txt"},
		{"requirements.txt", "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt pytest"},
		{"pyproject.toml", "python3 -m venv .venv && .venv/bin/pip install -e . pytest"},
	},
	{
		{"pnpm-lock.yaml", "pnpm install --frozen-lockfile"},
		{"yarn.lock", "yarn install --frozen-lockfile"},
		{"bun.lock", "bun install --frozen-lockfile"},
		{"bun.lockb", "bun install --frozen-lockfile"},
		{"package-lock.json", "npm ci"},
	},
	{{"go.sum", "go mod download"}},
	{{"Cargo.lock", "cargo fetch --locked"}},
	{{"Gemfile.lock", "bundle config set --local path vendor/bundle && bundle install"}},
	{{"composer.lock", "composer install"}},
}

// Propose returns a set-up command for the tree at root, and the files that suggest it. It is empty if none does.
func Propose(root string) (command string, files []string) {
	var commands []string
	for _, ecosystem := range proposals {
		if at := slices.IndexFunc(ecosystem, func(p struct{ file, command string }) bool {
			_, err := os.Stat(filepath.Join(root, p.file))
			return err == nil
		}); at >= 0 {
			commands, files = append(commands, ecosystem[at].command), append(files, ecosystem[at].file)
		}
	}
	return strings.Join(commands, " && "), files
}
