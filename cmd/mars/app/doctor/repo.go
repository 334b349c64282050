package doctor

import (
	"context"
	"os"
	"reflect"
	"strings"

	"mars/configs/roles"
	"mars/indexer/graph"
	"mars/indexer/graphs"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/tree"
	"mars/protocol"
	"mars/tools"
	"mars/worker/jobs/role"
	"mars/worker/setup"
)

func (in Installation) repo(ctx context.Context) []Check {
	if in.RepoErr != nil {
		return fault("repo", Info, in.RepoErr)
	}
	if _, err := git.Commit(ctx, in.Repo.Root, "HEAD"); err != nil || !in.Repo.Git {
		return fault("repo", Warn, failure.New(failure.Refused, "%s has no git commit", in.Repo.Root).
			Try("`mars start` and served role jobs need one"))
	}
	return finding("repo", OK, "%s", in.Repo.Root)
}

func (in Installation) roles(ctx context.Context) []Check {
	manifest, err := role.LoadManifest(ctx, tree.Tree{Root: in.Repo.Root})
	if err != nil {
		return fault("roles", Fail, err)
	}
	if head, err := git.Commit(ctx, in.Repo.Root, "HEAD"); err == nil && in.Repo.Git {
		committed, err := roles.Load(ctx, tree.Tree{Root: in.Repo.Root, Commit: head})
		if err != nil || !reflect.DeepEqual(committed.Roles, manifest.Roles) {
			return fault("roles", Warn, failure.New(failure.Refused, "the roles in %s/ differ from those at HEAD", roles.Dir).
				Try("commit them: `mars start`, served jobs and schedules read the commit"))
		}
	}
	from := "built in"
	if manifest.Own {
		from = roles.ManifestPath
	}
	return finding("roles", OK, "%s (%s)", strings.Join(manifest.Names(), ", "), from)
}

func (in Installation) graph(ctx context.Context) []Check {
	checks := in.graphState(ctx)
	// A tree that cannot be scanned is graphState's to report.
	if unread, _ := graphs.Unread(ctx, in.Config.CodeIntel, in.Repo.Root); len(unread) > 0 {
		checks = append(checks, finding("languages", Warn, "%s", graph.Totals{Unread: unread}.UnreadText())...)
	}
	return checks
}

func (in Installation) graphState(ctx context.Context) []Check {
	const missing = "not built yet; the first job or query builds it"
	if _, err := os.Stat(in.Home.Dir); err != nil {
		return finding("graph", Info, missing)
	}
	index, err := graphs.Open(in.Home, in.Config.CodeIntel, in.Repo.Root)
	if err != nil {
		return fault("graph", Fail, err)
	}
	defer index.Close()
	var checks []Check
	err = index.ReadAsIs(ctx, func(r graph.Reader) error {
		checks = finding("graph", OK, "%s; files: %d, symbols: %d, skipped: %d", r.Freshness().Status, r.Totals().Files, r.Totals().Symbols,
			len(r.Skipped()))
		if r.Freshness().Status == graph.Missing {
			checks = finding("graph", Info, missing)
		}
		return nil
	})
	if err != nil {
		return fault("graph", Warn, failure.New(failure.Internal, "%w", err).Try("`mars jobs submit index --full --wait` rebuilds it"))
	}
	return checks
}

// languageServers are optional, so a missing one is no fault.
func (in Installation) languageServers(ctx context.Context) (checks []Check) {
	for _, server := range tools.SurveyServers(ctx, in.Repo.Root, in.Config) {
		status := Info
		if server.Installed && server.Problem == "" {
			status = OK
		}
		checks = append(checks, finding("language server", status, "%s", server)...)
	}
	return checks
}

// setUp proposes a set-up command for a repo that declares dependencies and has none.
func (in Installation) setUp(context.Context) []Check {
	command, files := setup.Propose(in.Repo.Root)
	if command == "" || in.Config.Repos.For(protocol.Repo{ID: in.Repo.ID, Root: in.Repo.Root}).Setup != "" {
		return nil
	}
	return fault("set-up", Info, failure.New(failure.Refused, "a private clone gets nothing that %s lists, so its tests may not run",
		strings.Join(files, " or ")).Try("add to %s: repos: [{path: %q, setup: %q}]", in.Home.Config(), in.Repo.Root, command))
}
