package impact

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/tests"
)

// analysis is what the graph alone makes of a change.
type analysis struct {
	changes []change.File
	seeds   *seeds
	region  *region
	// reaching are the tests that can reach the change. hits adds the files where tests for its new code will go.
	reaching, hits []testHit
}

func analyse(ctx context.Context, r graph.Reader, changes []change.File) analysis {
	return analyseSeeds(changes, findSeeds(ctx, r, changes))
}

func analyseSeeds(changes []change.File, s *seeds) analysis {
	a := analysis{changes: changes, seeds: s}
	a.region = growRegion(a.seeds)
	a.reaching = rankTests(a.region, a.seeds)
	a.hits = slices.Concat(a.reaching, homesOfNewTests(a.seeds, a.reaching))
	return a
}

// picks hands the graph's choice to package tests. It keeps each test's route in routes.
func (a analysis) picks(r graph.Reader, routes map[string][]Hop) (p tests.Picks) {
	for _, t := range a.hits {
		routes[t.path] = t.route()
		pick := tests.Pick{Test: tests.Test{Path: t.path, Language: t.file.Language}, Why: narrate(routes[t.path])}
		for _, id := range t.cases {
			pick.Names = append(pick.Names, caseName(r, id))
		}
		p.Tests = append(p.Tests, pick)
	}
	for _, u := range slices.SortedFunc(maps.Keys(a.seeds.scopes), compareScopes) {
		c := a.seeds.scopes[u]
		p.Projects = append(p.Projects, tests.Project{Dir: u.folder, Cause: c.path, Why: c.why})
	}
	return p
}

// caseName names a test with the classes that hold it.
func caseName(r graph.Reader, id graph.ID) string {
	name := r.Symbol(id).Name
	if owner, ok := r.Owner(id); ok {
		return caseName(r, owner) + "." + name
	}
	return name
}

// Select returns only the Selection of Of, and whether anything has changed. It follows no change for which the rules in
// tests.yaml decide.
func Select(ctx context.Context, r graph.Reader, req Request) (selection tests.Selection, changed bool, err error) {
	changes, err := new(Result).collect(ctx, r, req)
	if err != nil {
		return selection, false, err
	}
	selection, err = req.choose(ctx, r, changes, func(changes []change.File) tests.Picks {
		return analyse(ctx, r, changes).picks(r, map[string][]Hop{})
	})
	return selection, len(changes) > 0, err
}

func (req Request) choose(
	ctx context.Context, r graph.Reader, changes []change.File, byGraph func([]change.File) tests.Picks,
) (tests.Selection, error) {
	return tests.Select(ctx, r, tests.Choice{
		Changes: changes, All: req.All, Recording: req.Recording, Outputs: req.Outputs, Settings: req.Settings, Shard: req.Shard,
		Graph: func(ctx context.Context, changes []change.File) (tests.Picks, error) {
			return byGraph(changes), ctx.Err()
		},
	})
}

// selectTests sets Selection, and from it Tests and Commands. The rules in tests.yaml or a recording may ask the graph
// about other changes than those of whole.
func (res *Result) selectTests(ctx context.Context, r graph.Reader, req Request, whole analysis, limit int) (err error) {
	routes := map[string][]Hop{}
	res.Selection, err = req.choose(ctx, r, whole.changes, func(changes []change.File) tests.Picks {
		if reflect.DeepEqual(changes, whole.changes) {
			return whole.picks(r, routes)
		}
		return analyse(ctx, r, changes).picks(r, routes)
	})
	if err != nil {
		return err
	}
	why := map[string]string{}
	for _, reason := range res.Selection.Reasons {
		why[reason.Path] = reason.Why
	}
	res.Tests = query.Cut(&res.Answer, "tests", res.Selection.Paths(), limit)
	for _, file := range res.Tests {
		if res.Evidence[file] = why[file]; routes[file] != nil {
			res.Routes[file] = routes[file]
		} else {
			res.Routes[file] = []Hop{fileHop(file, 0, "")}
		}
	}
	commands, err := tests.Commands(r.Root(), req.Settings, res.Selection)
	res.Commands = query.Cut(&res.Answer, "commands", commands, max(limit, defaultHits))
	return err
}
