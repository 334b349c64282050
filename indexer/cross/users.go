package cross

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/protocol"
)

const (
	// maxUsers is how many repos are named for one symbol.
	maxUsers = 5
	// jobPatience is how long a job's start waits for other repos to be indexed or linked.
	jobPatience = 10 * time.Second
)

// Users finds the repos of the fleet that use some symbols of a job's repo, or request a route that one of them handles. That
// repo need not be one of the fleet's. A symbol that its tree lacks has no users.
func (f Fleet) Users(ctx context.Context, of protocol.Repo, names []protocol.SymbolName) (res protocol.OutsideUsers, err error) {
	f.Repos = Distinct(append(slices.Clone(f.Repos), Repo{ID: of.ID, Name: filepath.Base(of.Root), Root: of.Root, Current: true}))
	if f.Patience = jobPatience; len(f.Repos) == 1 {
		return res, nil
	}
	q, err := f.begin(ctx)
	if err != nil {
		return res, err
	}
	own, users, drawnOn := q.current(), make([][]protocol.OutsideUser, len(names)), joined{}
	var sought *targets
	var nameOf []int // of each target
	if own.summary != nil {
		own.fail(q.read(ctx, own, func(r graph.Reader) error {
			sought, nameOf = newTargets(own), nil
			for i, name := range names {
				for _, s := range withRoutes(r, name) {
					sought.add(r, s)
					nameOf = append(nameOf, i)
				}
			}
			return nil
		}))
	}
	if sought != nil {
		drawnOn.consider(q.dependencies(), own)
		err = q.eachCrossing(ctx, sought, func(user *member, found []crossing) {
			found = slices.DeleteFunc(found, func(c crossing) bool { return c.confidence == graph.Weak })
			slices.SortStableFunc(found, func(a, b crossing) int { return a.rank() - b.rank() })
			for _, c := range found {
				users[nameOf[c.target]] = countUse(users[nameOf[c.target]], user, c.use)
				drawnOn.add(user, own)
			}
		})
	}
	for i, list := range users {
		slices.SortFunc(list, func(a, b protocol.OutsideUser) int { return cmp.Or(b.Uses-a.Uses, strings.Compare(a.Repo, b.Repo)) })
		if listed := list[:min(len(list), maxUsers)]; len(list) > 0 {
			res.Symbols = append(res.Symbols, protocol.UsedSymbol{SymbolName: names[i], Users: listed, Omitted: len(list) - len(listed)})
		}
	}
	var answer query.Answer
	others := drawnOn.otherVersions(ctx, &answer)
	// Most fleets have some repo that is read only in part, which is no news for a job whose code has no users.
	unseen := slices.ContainsFunc(q.cover(&answer).Gaps, func(g Gap) bool { return g.Status != graph.Partial })
	if unseen || len(res.Symbols) > 0 || len(others) > 0 {
		res.Message = answer.Message
	}
	return res, err
}

// withRoutes returns the symbols of a name, and the routes that they handle.
func withRoutes(r graph.Reader, name protocol.SymbolName) (symbols []graph.Symbol) {
	file, ok := r.FileByPath(name.Path)
	if !ok {
		return nil
	}
	for _, s := range r.Symbols(file.ID) {
		if s.QualifiedName != name.QualifiedName {
			continue
		}
		symbols = append(symbols, s)
		for _, e := range r.Inbound(s.ID) {
			if route := r.Symbol(e.From); route.Kind == graph.KindRoute && !slices.Contains(symbols, route) {
				symbols = append(symbols, route)
			}
		}
	}
	return symbols
}

// countUse adds a use to its repo's count. The first gives the place.
func countUse(users []protocol.OutsideUser, user *member, u use) []protocol.OutsideUser {
	i := slices.IndexFunc(users, func(known protocol.OutsideUser) bool { return known.Repo == user.Name })
	if i < 0 {
		return append(users, protocol.OutsideUser{Repo: user.Name, Uses: 1, Path: u.from.File, Line: u.line})
	}
	users[i].Uses++
	return users
}
