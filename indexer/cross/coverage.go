package cross

import (
	"errors"
	"fmt"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/internal/failure"
)

// Failed is the status of a repo that could not be looked at, for another reason than having no graph.
const Failed graph.Status = "failed"

// Coverage says how much of the fleet an answer rests on.
type Coverage struct {
	// Repos counts those that were asked.
	Repos int `json:"repos"`
	// Unchecked counts those whose graphs were taken as they were last indexed. Git's index has not changed in them since, but a
	// file may have.
	Unchecked int `json:"unchecked"`
	// Gaps lists the repos that the answer may be wrong about, the worst first.
	Gaps []Gap `json:"gaps"`
}

// Gap is a repo that could not be looked at, or only in part.
type Gap struct {
	Repo   string       `json:"repo"`
	Status graph.Status `json:"status"` // missing, failed, stale or partial
	Reason string       `json:"reason"`
}

const (
	maxGaps = 100
	// maxNoted is how many entries of a list the message names.
	maxNoted = 3
)

// cover says in an answer what the question could not look at.
func (q *question) cover(a *query.Answer) Coverage {
	c := Coverage{Repos: len(q.members)}
	gaps := map[graph.Status][]Gap{}
	for _, m := range q.members {
		if gap, ok := m.gap(); ok {
			gaps[gap.Status] = append(gaps[gap.Status], gap)
		} else if !m.checked {
			c.Unchecked++
		}
	}
	for _, kind := range []struct {
		status  graph.Status
		wording string
	}{
		{graph.Missing, "Could not look at %s with no graph"}, {Failed, "Could not look at %s"},
		{graph.Stale, "The graph is stale in %s"}, {graph.Partial, "Could not look at all of %s"},
	} {
		if list := gaps[kind.status]; len(list) > 0 {
			a.Partial, c.Gaps = true, append(c.Gaps, list...)
			a.Note(kind.wording+": %s.", query.Plural(len(list), "repo"), someOf(list))
		}
	}
	if len(gaps[graph.Stale]) > 0 {
		a.Status = graph.Stale
	} else if len(q.readable()) == 0 {
		a.Status = graph.Missing
	} else if a.Status == "" {
		a.Status = graph.Fresh
	}
	if c.Gaps = query.Cut(a, "gaps", c.Gaps, maxGaps); c.Unchecked > 0 {
		a.Note("%d of the %d repos are taken as last indexed: a file edited there since is not seen.", c.Unchecked, c.Repos)
	}
	return c
}

func (m *member) gap() (Gap, bool) {
	switch s := m.summary; {
	case errors.Is(m.problem, errNoGraph):
		return Gap{m.Name, graph.Missing, errNoGraph.Error()}, true
	case m.problem != nil:
		return Gap{m.Name, Failed, failure.Line(m.problem)}, true
	case s == nil: // the question was cancelled
	case s.Status == graph.Stale:
		return Gap{m.Name, graph.Stale, s.Message}, true
	case len(s.Unreadable) > 0:
		return Gap{m.Name, graph.Partial, s.Unreadable[0] + " could not be parsed, so what it offers and requires is unknown"}, true
	case s.Partial:
		return Gap{m.Name, graph.Partial, s.Message}, true
	}
	return Gap{}, false
}

func (g Gap) String() string {
	const longest = 160
	return fmt.Sprintf("%s (%s)", g.Repo, query.Shorten(strings.TrimSuffix(g.Reason, "."), longest))
}

// someOf words the first entries of a list, and counts the rest.
func someOf[T any](list []T) string {
	var texts []string
	for _, entry := range list[:min(len(list), maxNoted)] {
		texts = append(texts, fmt.Sprint(entry))
	}
	if more := len(list) - len(texts); more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(texts, "; ")
}
