package metrics

import (
	"cmp"
	"slices"

	"mars/coordinator/store"
	"mars/protocol"
)

// spending gathers the counters of each role, model or submitter.
type spending map[string]protocol.Counters

func (s spending) add(member, counter string, value int64) {
	if s[member] == nil {
		s[member] = protocol.Counters{}
	}
	s[member][counter] += value
}

// list puts the dearest first.
func (s spending) list() []protocol.Spending {
	list := []protocol.Spending{}
	for member, counters := range s {
		list = append(list, counters.Spending(member))
	}
	slices.SortFunc(list, func(a, b protocol.Spending) int {
		return cmp.Or(cmp.Compare(b.KnownUSD, a.KnownUSD), cmp.Compare(a.Name, b.Name))
	})
	return list
}

// sumCosts sums each repo's totals from a day on.
func sumCosts(repos []protocol.RepoInfo, totals [][]store.Total, fromDay string) protocol.Costs {
	byRepo, groups := spending{}, map[string]spending{store.ByRole: {}, store.ByModel: {}, store.BySubmitter: {}}
	for i, r := range repos {
		var callsWithNoCost int64
		for _, total := range totals[i] {
			group, member, counter := total.Spending()
			switch {
			case total.Day < fromDay:
			case groups[group] != nil:
				groups[group].add(member, counter, total.Value)
				if group == store.ByRole && counter == protocol.ModelCalls {
					callsWithNoCost -= total.Value
				}
			case slices.Contains(protocol.SpendingCounters, total.Name):
				byRepo.add(r.Root, total.Name, total.Value)
				if total.Name == protocol.ModelCalls {
					callsWithNoCost += total.Value
				}
			}
		}
		// These belong to jobs from before mars counted cost, and must not look free.
		if callsWithNoCost > 0 {
			byRepo.add(r.Root, protocol.UnpricedCalls, callsWithNoCost)
		}
	}
	all := protocol.Counters{}
	for _, counters := range byRepo {
		all.Add(counters)
	}
	return protocol.Costs{
		Total: all.Spending("all"), Repos: byRepo.list(),
		Roles: groups[store.ByRole].list(), Models: groups[store.ByModel].list(), Submitters: groups[store.BySubmitter].list(),
	}
}
