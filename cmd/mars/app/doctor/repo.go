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
	"mars/tools"
	"mars/worker/jobs/role"
)

func (p Patient) repo(ctx context.Context) []Check {
	if p.RepoErr != nil {
		return fault("repo", Info, p.RepoErr)
	}
	if _, err := git.Commit(ctx, p.Repo.Root, "HEAD"); err != nil || !p.Repo.Git {
		return fault("repo", Warn, failure.New(failure.Refused, "%s has no git commit", p.Repo.Root).Try("`mars start` and served role jobs need one"))
	}
	return finding("repo", OK, "%s", p.Repo.Root)
}

func (p Patient) roles(ctx context.Context) []Check {
	manifest, err := role.LoadManifest(ctx, tree.Tree{Root: p.Repo.Root})
	if err != nil {
		return fault("roles", Fail, err)
	}
	if head, err := git.Commit(ctx, p.Repo.Root, "HEAD"); err == nil && p.Repo.Git {
		if committed, err := roles.Load(ctx, tree.Tree{Root: p.Repo.Root, Commit: head}); err != nil || !reflect.DeepEqual(committed.Roles, manifest.Roles) {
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

func (p Patient) graph(ctx context.Context) []Check {
	checks := p.graphState(ctx)
	// A tree that cannot be scanned is graphState's to report.
	if unread, _ := graphs.Unread(ctx, p.Config.CodeIntel, p.Repo.Root); len(unread) > 0 {
		checks = append(checks, finding("languages", Warn, "%s", graph.Totals{Unread: unread}.UnreadText())...)
	}
	return checks
}

func (p Patient) graphState(ctx context.Context) []Check {
	const missing = "not built yet; the first job or query builds it"
	if _, err := os.Stat(p.Home.Dir); err != nil {
		return finding("graph", Info, missing)
	}
	index, err := graphs.Open(p.Home, p.Config.CodeIntel, p.Repo.Root)
	if err != nil {
		return fault("graph", Fail, err)
	}
	defer index.Close()
	var checks []Check
	err = index.ReadAsIs(ctx, func(r graph.Reader) error {
		checks = finding("graph", OK, "%s; files: %d, symbols: %d, skipped: %d", r.Freshness().Status, r.Totals().Files, r.Totals().Symbols, len(r.Skipped()))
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
func (p Patient) languageServers(ctx context.Context) (checks []Check) {
	for _, server := range tools.SurveyServers(ctx, p.Repo.Root, p.Config) {
		status := Info
		if server.Installed && server.Problem == "" {
			status = OK
		}
		checks = append(checks, finding("language server", status, "%s", server)...)
	}
	return checks
}
