package coordinator

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"mars/configs"
	"mars/coordinator/auth"
	"mars/coordinator/store"
	"mars/indexer/cross"
	"mars/protocol"
)

// maxUserSearches keeps a burst of role jobs from crowding out the coordinator.
const maxUserSearches = 2

// userFinder tells a role job which other repos use the code that it is about to change.
type userFinder struct {
	Options
	ledger *store.Ledger
	turns  *semaphore.Weighted
}

func newUserFinder(options Options, ledger *store.Ledger) *userFinder {
	return &userFinder{options, ledger, semaphore.NewWeighted(maxUserSearches)}
}

func (f *userFinder) find(ctx context.Context, job protocol.Job, symbols []protocol.SymbolName) (users protocol.OutsideUsers, err error) {
	// A job that answers comments on a pull request runs under the name of whoever opened it, but a forge's user steers it.
	if strings.HasPrefix(job.Key, protocol.PullRequestKind+"/") {
		return users, nil
	}
	visible, err := f.visibleTo(ctx, job.SubmittedBy)
	if err != nil || len(visible) == 0 {
		return users, err
	}
	// The worker gives up after this long, and nobody else wants the answer.
	ctx, cancel := context.WithTimeout(ctx, f.Config.Agent.ContextTimeout)
	defer cancel()
	if err := f.turns.Acquire(ctx, 1); err != nil {
		return users, err
	}
	defer f.turns.Release(1)
	return cross.Fleet{Home: f.Home, Settings: f.Config.CodeIntel, Repos: visible}.Users(ctx, job.Repo, symbols)
}

// visibleTo returns the registered repos that whoever submitted a job may see now. A schedule, a user of a forge and a token
// that has been revoked or has expired see none.
func (f *userFinder) visibleTo(ctx context.Context, submitter string) (visible []cross.Repo, err error) {
	by := auth.Operator()
	if submitter != by.Name {
		tokens, err := f.ledger.Tokens(ctx)
		i := slices.IndexFunc(tokens, func(t protocol.Token) bool {
			return t.Name == submitter && (t.ExpiresAt == nil || t.ExpiresAt.After(time.Now()))
		})
		if err != nil || i < 0 || isForgeUser(f.Config.Forges, submitter) {
			return nil, err
		}
		by = tokens[i].Principal
	}
	registered, err := f.ledger.Registered(ctx)
	for _, r := range registered {
		if by.Repos.Has(r.ID) {
			visible = append(visible, cross.RepoOf(r))
		}
	}
	return visible, err
}

// isForgeUser reports whether a name has the form login@host, which a token's name can have too.
func isForgeUser(forges configs.Forges, name string) bool {
	return slices.ContainsFunc(forges, func(f configs.Forge) bool {
		address, err := url.Parse(f.URL)
		return err == nil && strings.HasSuffix(strings.ToLower(name), "@"+strings.ToLower(address.Host))
	})
}
