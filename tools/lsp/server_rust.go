package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// rustAnalyzer is not inert: beside build scripts and macros, which have switches, a repo
// can name programs in .cargo/config.toml and rust-toolchain.toml, which have none.
func rustAnalyzer() *server {
	return &server{
		name: "rust-analyzer", language: "rust", command: []string{"rust-analyzer"}, languages: speaking("rust", ".rs"),
		onlyLFEndsLines: true,
		install:         "run `rustup component add rust-analyzer rust-src`",
		probe:           []string{"--version"}, prepare: prepareRust,
		markers: []string{"Cargo.toml", "rust-project.json"}, settings: []string{"Cargo.lock", "build.rs"},
		workspace: cargoWorkspace,
		ready:     func(_ project, s *signals) bool { return s.status.Quiescent },
		nominal:   true,
		diagnose:  rustDiagnostics, doubt: rustDoubt,
	}
}

func prepareRust(_ context.Context, l *launch) error {
	// Cargo would write target/ and Cargo.lock.
	l.env = []string{"CARGO_TARGET_DIR=" + filepath.Join(l.State, "target")}
	l.initial = `{
		"cargo": {"extraArgs": ["--locked"]},
		"checkOnSave": false,
		"workspace": {"symbol": {"search": {"kind": "all_symbols", "limit": 2000}}}
	}`
	if l.options.Confine == nil {
		return nil
	}
	l.env = append(l.env, "CARGO_NET_OFFLINE=true")
	if library := os.Getenv("RUST_SRC_PATH"); l.options.mayRun(library) {
		l.env, l.Reads = append(l.env, "RUST_SRC_PATH="+library), append(l.Reads, library)
	}
	return lendCrates(l)
}

// lendCrates shows a sandboxed Cargo the crates that the host has fetched, and not the logins beside them.
func lendCrates(l *launch) error {
	user, _ := os.UserHomeDir()
	cargoHome := cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(user, ".cargo"))
	for _, name := range []string{"registry", "git"} {
		fetched, link := filepath.Join(cargoHome, name), filepath.Join(l.State, name)
		if !l.options.mayRun(fetched) {
			continue
		}
		l.env, l.Reads = append(l.env, "CARGO_HOME="+l.State), append(l.Reads, fetched)
		if err := errors.Join(os.RemoveAll(link), os.Symlink(fetched, link)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// cargoWorkspace follows Cargo's rule: a package belongs to the nearest workspace that does not exclude it.
func cargoWorkspace(root, dir string) string {
	for _, folder := range upwards(dir) {
		var manifest struct{ Workspace *struct{ Exclude []string } }
		src, err := readSource(root, path.Join(folder, "Cargo.toml"))
		if err != nil || toml.Unmarshal([]byte(src.text), &manifest) != nil || manifest.Workspace == nil {
			continue
		}
		if !slices.ContainsFunc(manifest.Workspace.Exclude, func(excluded string) bool { return under(path.Join(folder, excluded), dir) }) {
			return folder
		}
	}
	return dir
}

// rustDiagnostics has the server run `cargo check`: its own analysis leaves out borrow checking and more.
func rustDiagnostics(ctx context.Context, q *inquiry) ([]wireDiagnostic, error) {
	const check = "cargo check"
	if !q.semantic || q.status().Health == "error" {
		return pulledDiagnostics(ctx, q)
	}
	var before int
	q.update(func(s *signals) { before, s.complaint = s.finished[check], "" })
	if err := q.notify("rust-analyzer/runFlycheck", json.RawMessage(`{"textDocument": null}`)); err != nil {
		return nil, err
	}
	if err := q.await(ctx, func(s *signals) bool { return s.finished[check] > before && s.done(check) }); err != nil {
		return nil, err
	}
	// The findings are pushed after the progress ends, but before the next answer.
	own, err := pulledDiagnostics(ctx, q)
	if complaint := observe(q.client, func(s *signals) string { return s.complaint }); complaint != "" {
		q.trust.doubt(complaint)
		return own, err
	}
	return q.lastPublished(), err
}

func (c *client) status() serverStatus {
	return observe(c, func(s *signals) serverStatus { return s.status })
}

func rustDoubt(_ context.Context, q *inquiry) (string, error) {
	const unfetched = "Failed to read Cargo metadata with dependencies for "
	status := q.status()
	// Offline, the standard library loads without its own dependencies, which no project can name.
	// Any other warning comes before this one, unless it is about a further workspace's dependencies.
	harmless := strings.HasPrefix(status.Message, unfetched+"sysroot") && !strings.Contains(status.Message, unfetched+"`")
	if status.Health == "ok" || status.Health == "warning" && harmless {
		return "", nil
	}
	if _, rest, found := strings.Cut(status.Message, unfetched+"`"); found {
		return "Cargo.lock is missing or out of date, or the dependencies are not fetched; run `cargo fetch` for `" + rest, nil
	}
	return cmp.Or(status.Message, "rust-analyzer reports a fault"), nil
}
