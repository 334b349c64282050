package benchmark

import (
	"math"
	"slices"

	"mars/protocol"
)

func score(job protocol.JobInfo, arm protocol.Arm, changed []string, expected protocol.ByKind[[]string]) protocol.ScoredArm {
	scored := protocol.ScoredArm{JobID: job.ID, Worker: job.Worker, Arm: arm}
	// A path is found whichever list it is in: the user and an arm may differ on what is a test.
	all := slices.Concat(arm.Listed.Files, arm.Listed.Tests, arm.Listed.Docs)
	for kind, hits := range scored.Each() {
		wanted, list := *expected.Each()[kind], *arm.Listed.Each()[kind]
		*hits = protocol.Hits{Given: []string{}, Discovered: []string{}, Missed: []string{}}
		for _, path := range wanted {
			switch {
			case slices.Contains(changed, path):
				hits.Given = append(hits.Given, path)
			case slices.Contains(all, path):
				hits.Discovered = append(hits.Discovered, path)
			default:
				hits.Missed = append(hits.Missed, path)
			}
		}
		hits.ListSize = float64(len(list))
		hits.HitRate = share(len(hits.Given)+len(hits.Discovered), len(wanted))
		if toFind := len(wanted) - len(hits.Given); toFind > 0 {
			hits.DiscoveredHitRate = share(len(hits.Discovered), toFind)
			hits.Precision = share(common(list, wanted), len(list))
			hits.FirstHitRate = share(common(list[:min(len(list), 1)], wanted), 1)
		}
	}
	return scored
}

func common(list, wanted []string) (n int) {
	for _, path := range list {
		if slices.Contains(wanted, path) {
			n++
		}
	}
	return n
}

func share(part, whole int) *float64 {
	if whole == 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}

// sumUp sums up the whole batch, and each of its repos.
func sumUp(cases []protocol.BenchmarkCase) protocol.Benchmark {
	report := protocol.Benchmark{Cases: cases, Summary: summarize(cases)}
	var order []string
	byRepo := map[string][]protocol.BenchmarkCase{}
	for _, c := range cases {
		if byRepo[c.RepoPath] == nil {
			order = append(order, c.RepoPath)
		}
		byRepo[c.RepoPath] = append(byRepo[c.RepoPath], c)
	}
	if len(order) > 1 {
		for _, root := range order {
			report.Repos = append(report.Repos, protocol.RepoSummary{RepoPath: root, Summary: summarize(byRepo[root])})
		}
	}
	return report
}

func summarize(cases []protocol.BenchmarkCase) protocol.BenchmarkSummary {
	s := protocol.BenchmarkSummary{Cases: len(cases)}
	var control, treatment [][]protocol.ScoredArm
	for _, c := range cases {
		if c.Error != "" {
			s.Failed++
			continue
		}
		control, treatment = append(control, c.Control), append(treatment, c.Treatment)
	}
	s.Control, s.Treatment = summarizeArm(control), summarizeArm(treatment)
	s.IndexMS = spreadOf(treatment, func(a protocol.ScoredArm) float64 { return float64(a.IndexMS) })
	s.ControlAvgDurationMS, s.TreatmentAvgDurationMS = s.Control.DurationMS.Mean, s.Treatment.DurationMS.Mean
	s.ControlAvgContextBytes, s.TreatmentAvgContextBytes = s.Control.ContextBytes.Mean, s.Treatment.ContextBytes.Mean
	s.ExpectedFilesHitRate, s.ExpectedTestsHitRate = s.Treatment.Files.HitRate, s.Treatment.Tests.HitRate
	s.ExpectedDocsHitRate = s.Treatment.Docs.HitRate
	s.Verdict, s.Findings = judge(control, treatment)
	return s
}

// summarizeArm takes one arm's trials, case by case.
func summarizeArm(cases [][]protocol.ScoredArm) protocol.ArmSummary {
	s := protocol.ArmSummary{
		DurationMS:   spreadOf(cases, func(a protocol.ScoredArm) float64 { return a.DurationMS }),
		ContextBytes: spreadOf(cases, func(a protocol.ScoredArm) float64 { return float64(a.ContextBytes) }),
	}
	for kind, rates := range s.Each() {
		all := apply(cases, func(trials []protocol.ScoredArm) protocol.Rates { return caseRates(trials, kind) })
		// A list's size is given for the same cases as its hit rate.
		if asked := slices.DeleteFunc(slices.Clone(all), func(r protocol.Rates) bool { return r.HitRate == nil }); len(asked) > 0 {
			all = asked
		}
		*rates = meanRates(all)
	}
	return s
}

func caseRates(trials []protocol.ScoredArm, kind int) protocol.Rates {
	return meanRates(apply(trials, func(a protocol.ScoredArm) protocol.Rates { return a.Each()[kind].Rates }))
}

// meanRates averages each rate over the entries that have it.
func meanRates(all []protocol.Rates) protocol.Rates {
	of := func(rate func(protocol.Rates) *float64) *float64 {
		known := slices.DeleteFunc(apply(all, rate), func(value *float64) bool { return value == nil })
		if len(known) == 0 {
			return nil
		}
		return new(mean(apply(known, func(value *float64) float64 { return *value })))
	}
	return protocol.Rates{
		HitRate:           of(func(r protocol.Rates) *float64 { return r.HitRate }),
		DiscoveredHitRate: of(func(r protocol.Rates) *float64 { return r.DiscoveredHitRate }),
		Precision:         of(func(r protocol.Rates) *float64 { return r.Precision }),
		FirstHitRate:      of(func(r protocol.Rates) *float64 { return r.FirstHitRate }),
		ListSize:          mean(apply(all, func(r protocol.Rates) float64 { return r.ListSize })),
	}
}

// spreadOf describes the trials of a lone case, or else the cases' means.
func spreadOf(cases [][]protocol.ScoredArm, measure func(protocol.ScoredArm) float64) protocol.Spread {
	values := apply(cases, func(trials []protocol.ScoredArm) float64 { return mean(apply(trials, measure)) })
	if len(cases) == 1 {
		values = apply(cases[0], measure)
	}
	if len(values) == 0 {
		return protocol.Spread{}
	}
	slices.Sort(values)
	at := func(fraction float64) float64 {
		whole, rest := math.Modf(fraction * float64(len(values)-1))
		below, above := values[int(whole)], values[min(int(whole)+1, len(values)-1)]
		return below + rest*(above-below)
	}
	return protocol.Spread{Mean: mean(values), Min: at(0), Q1: at(0.25), Median: at(0.5), Q3: at(0.75), Max: at(1)}
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(max(len(values), 1))
}

func apply[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}
