package cross

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"mars/indexer"
	"mars/indexer/graph"
	"mars/indexer/impact"
	"mars/indexer/query"
	"mars/indexer/trace"
)

const (
	defaultReached = 50
	// maxWaves bounds how many repos deep a change is followed.
	maxWaves = 10
)

// Impact is what a change may affect in its own repo, and in the others.
type Impact struct {
	impact.Result
	// Repo is where the change is.
	Repo string `json:"repo"`
	// Repos are the others that it reaches, the surest and then the nearest first.
	Repos         []Reached      `json:"repos"`
	OtherVersions []OtherVersion `json:"other_versions"`
	Fleet         Coverage       `json:"fleet"`
}

// Reached is what a change in one repo may affect in another.
type Reached struct {
	Repo string `json:"repo"`
	// Confidence is exact if exact edges alone lead from the repo to the change.
	Confidence graph.Confidence `json:"confidence"`
	// Through names the repos whose affected code it uses, and Uses are those uses, the nearest to the change first.
	Through []string     `json:"through"`
	Uses    []trace.Edge `json:"uses"`
	// These are as in impact.Result. Commands run at the root of this repo.
	Files    []string          `json:"files"`
	Tests    []string          `json:"tests"`
	Commands []string          `json:"commands"`
	Evidence map[string]string `json:"evidence"`
	Omitted  map[string]int    `json:"omitted,omitempty"`

	own  impact.Result
	wave int
}

// effects is the symbols of one repo that a change may make behave differently.
type effects struct {
	*targets
	of []impact.Effect // as symbols
}

// entry is a use of an effect in another repo.
type entry struct {
	use
	to   graph.Symbol
	sure bool
	// distance orders the effects of one repo by how near to the change they are.
	distance int
}

// spreading is one change on its way through the fleet.
type spreading struct {
	*question
	origin  *member
	limit   int
	joined  joined
	entries map[*member][]entry
	reached map[*member]*Reached
}

// Impact finds what a change in one repo affects there, and follows it into each repo that uses the affected code, and on from those.
func (f Fleet) Impact(ctx context.Context, changed Repo, req impact.Request) (res Impact, err error) {
	q, err := f.begin(ctx)
	if err != nil {
		return res, err
	}
	s := &spreading{
		question: q, origin: q.member(changed), limit: cmp.Or(req.Limit, defaultReached),
		joined: joined{}, entries: map[*member][]entry{}, reached: map[*member]*Reached{},
	}
	if err := q.check(ctx, s.origin); err != nil {
		return res, err
	}
	var first *effects
	err = q.read(ctx, s.origin, func(r graph.Reader) (err error) {
		first = &effects{targets: newTargets(s.origin)}
		req.OnEffect = func(e impact.Effect) { first.add(r, e) }
		res.Result, err = impact.Of(ctx, r, req)
		return err
	})
	if err == nil && s.origin.summary != nil {
		err = s.spread(ctx, first)
	}
	if err != nil {
		return res, err
	}
	res.SetRepo(changed.Name)
	res.Repo, res.Repos = changed.Name, query.Cut(&res.Answer, "repos", s.ranked(), s.limit)
	res.OtherVersions = s.joined.otherVersions(ctx, &res.Answer)
	res.Fleet = q.cover(&res.Answer)
	return res, nil
}

func (e *effects) add(r graph.Reader, effect impact.Effect) {
	if e.of = append(e.of, effect); effect.Absent {
		e.addGone(effect.Symbol)
	} else if e.library.summary != nil {
		e.targets.add(r, effect.Symbol)
	}
}

// spread goes on while a wave finds a use that no earlier one did.
func (s *spreading) spread(ctx context.Context, first *effects) error {
	sources := []*effects{first}
	for wave := 0; wave < maxWaves && len(sources) > 0; wave++ {
		grown := map[*member]bool{}
		for _, source := range sources {
			if len(source.of) > 0 {
				s.joined.consider(s.dependencies(), source.library)
			}
			err := s.eachCrossing(ctx, source.targets, func(user *member, found []crossing) {
				grown[user] = user != s.origin && s.enter(user, source, found) || grown[user]
			})
			if err != nil {
				return err
			}
		}
		var mu sync.Mutex
		sources = nil
		due := slices.DeleteFunc(s.readable(), func(m *member) bool { return !grown[m] })
		err := forEach(ctx, due, func(ctx context.Context, m *member) error {
			reached, next, err := s.analyse(ctx, m)
			mu.Lock()
			defer mu.Unlock()
			if reached.wave = wave; s.reached[m] != nil {
				reached.wave = s.reached[m].wave
			}
			if s.reached[m] = reached; err == nil && next != nil {
				sources = append(sources, next)
			}
			return err
		})
		if err != nil {
			return err
		}
		slices.SortFunc(sources, func(a, b *effects) int { return strings.Compare(a.library.Name, b.library.Name) })
	}
	return nil
}

// enter notes a repo's uses of some effects, and reports whether any is new.
func (s *spreading) enter(user *member, source *effects, found []crossing) (grown bool) {
	known := map[use]bool{}
	for _, e := range s.entries[user] {
		known[e.use] = true
	}
	slices.SortStableFunc(found, func(a, b crossing) int { return a.target - b.target })
	for _, c := range found {
		effect := source.of[c.target]
		// A use that runs nothing is affected only by a change to the very thing that it names. An import's list of names, and a
		// member of an unknown value, would make a change reach nearly every user.
		describes := c.typeOnly && !effect.Absent && (!effect.Changed || c.from.Index == 0)
		if known[c.use] || describes || c.confidence == graph.Weak && c.member {
			continue
		}
		sure := effect.Sure && c.confidence == graph.Exact &&
			(source.library == s.origin || s.reached[source.library].Confidence == graph.Exact)
		known[c.use], grown = true, true
		s.entries[user] = append(s.entries[user], entry{c.use, source.symbols[c.target], sure, c.target})
		s.joined.add(user, source.library)
	}
	return grown
}

// analyse finds what a repo's entries affect in it. With an error, it still gives the uses.
func (s *spreading) analyse(ctx context.Context, m *member) (_ *Reached, next *effects, err error) {
	entries := s.entries[m]
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(a.rank()-b.rank(), a.distance-b.distance, strings.Compare(a.from.File, b.from.File), a.line-b.line)
	})
	reached := &Reached{Repo: m.Name, Confidence: graph.Candidate}
	if slices.ContainsFunc(entries, func(e entry) bool { return e.sure }) {
		reached.Confidence = graph.Exact
	}
	through := map[string]bool{}
	for i, e := range entries {
		if through[e.to.Repo] = true; i < s.limit {
			reached.Uses = append(reached.Uses, edgeOf(m, e.use, e.to))
		}
	}
	reached.Through = slices.Sorted(maps.Keys(through))
	leadsOn := len(s.dependencies().users[m]) > 0 || len(m.summary.Routes) > 0
	if err = s.inTime(m); err == nil {
		err = s.read(ctx, m, func(r graph.Reader) (err error) {
			req := impact.Request{Limit: s.limit}
			if leadsOn {
				next = &effects{targets: newTargets(m)}
				req.OnEffect = func(e impact.Effect) { next.add(r, e) }
			}
			for _, e := range entries {
				id, ok := e.from.in(r)
				if !ok {
					return indexer.ErrMoving
				}
				req.Entries = append(req.Entries, impact.Entry{
					From: id, Line: e.line, Type: e.edgeType, Confidence: e.confidence, To: e.to,
				})
			}
			reached.own, err = impact.Of(ctx, r, req)
			return err
		})
	}
	own := &reached.own
	own.Omit("uses", len(entries)-len(reached.Uses))
	reached.Files, reached.Tests = append([]string{}, own.Files...), append([]string{}, own.Tests...)
	reached.Commands, reached.Evidence, reached.Omitted = append([]string{}, own.Commands...), map[string]string{}, own.Omitted
	maps.Copy(reached.Evidence, own.Evidence)
	return reached, next, err
}

// rank puts sure before unsure, calls before other uses, and code before tests. An import says least.
func (e entry) rank() int {
	confidence, edgeType := graph.Candidate, e.edgeType
	if e.sure {
		confidence = graph.Exact
	}
	if edgeType == graph.Imports {
		confidence = graph.Weak
	}
	return trace.Rank(confidence, edgeType, e.from.InTest)
}

func (s *spreading) ranked() (all []Reached) {
	for _, r := range s.reached {
		all = append(all, *r)
	}
	slices.SortFunc(all, func(a, b Reached) int {
		return cmp.Or(confidenceRank(a.Confidence)-confidenceRank(b.Confidence), a.wave-b.wave, strings.Compare(a.Repo, b.Repo))
	})
	return all
}

// Text is the result as a model reads it: the change's own repo, and then each that it reaches.
func (res Impact) Text() string {
	const detailed, listed, explained, commandBytes = 10, 10, 3, 600
	p := &query.Page{}
	if p.WriteString(res.Result.Text()); len(res.ChangedPaths) == 0 {
		return p.String()
	}
	if len(res.Repos) == 0 {
		p.Line("other repos: none known to be reached from %s", res.Repo)
		return p.String()
	}
	p.Line("other repos reached from %s (%d):", res.Repo, len(res.Repos)+res.Omitted["repos"])
	var rest []string
	for i, r := range res.Repos {
		if i >= detailed {
			rest = append(rest, r.Repo)
			continue
		}
		use, section := r.Uses[0], &query.Page{}
		p.Line("  %s (%s): %s, such as %s:%d %s %s", r.Repo, r.Confidence, query.Plural(len(r.Uses)+r.Omitted["uses"], "use"),
			use.Path, use.Line, use.Type, query.InRepo(use.ToRepo, query.ShortName(use.Target)))
		r.own.WriteCode(section, listed, explained, commandBytes)
		for line := range strings.Lines(section.String()) {
			p.WriteString("    " + line)
		}
	}
	p.Names("  also", rest, len(rest), res.Omitted["repos"])
	return p.String()
}
