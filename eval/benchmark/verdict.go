package benchmark

import (
	"fmt"
	"math"

	"mars/protocol"
)

// significance is the p below which a difference over several cases counts.
const significance = 0.05

// judge compares the arms case by case, on what they discovered and on how
// precise their lists were. It gives no credit for a changed path.
func judge(control, treatment [][]protocol.ScoredArm) (verdict string, findings []string) {
	measures := []struct {
		name string
		of   func(protocol.Rates) *float64
	}{
		{"hit rate", func(r protocol.Rates) *float64 { return r.DiscoveredHitRate }},
		{"precision", func(r protocol.Rates) *float64 { return r.Precision }},
	}
	var better, worse bool
	findings = []string{}
	for kind, name := range protocol.PathKinds {
		for _, measure := range measures {
			var t tally
			for i := range control {
				t.add(measure.of(caseRates(control[i], kind)), measure.of(caseRates(treatment[i], kind)))
			}
			if t == (tally{}) {
				continue
			}
			lone := len(control) == 1
			if lone || t.p() < significance {
				better, worse = better || t.wins > t.losses, worse || t.losses > t.wins
			}
			findings = append(findings, fmt.Sprintf("%s, %s: %s", name, measure.name, t.describe(lone)))
		}
	}
	switch {
	case len(control) == 0:
		return "no case ran", findings
	case len(findings) == 0:
		return "no verdict: nothing was expected beyond the changed paths", findings
	case better && worse:
		return "mixed: the graph did better on some measures and worse on others", findings
	case better:
		return "the graph did better", findings
	case worse:
		return "the graph did worse", findings
	}
	return "no clear difference", findings
}

// tally counts the cases in which the graph scored higher, lower and the same.
type tally struct{ wins, losses, ties int }

func (t *tally) add(control, treatment *float64) {
	switch {
	case control == nil || treatment == nil:
	case *treatment > *control:
		t.wins++
	case *treatment < *control:
		t.losses++
	default:
		t.ties++
	}
}

// p is the two-sided sign test: how often a fair coin splits at least this unevenly.
func (t tally) p() float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	n, tail := t.wins+t.losses, 0.0
	for k := range min(t.wins, t.losses) + 1 {
		tail += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	return min(2*tail, 1)
}

func (t tally) describe(lone bool) string {
	switch {
	case !lone:
		return fmt.Sprintf("of %d cases, higher with the graph in %d, lower in %d, the same in %d (p = %.2g)",
			t.wins+t.losses+t.ties, t.wins, t.losses, t.ties, t.p())
	case t.wins > 0:
		return "higher with the graph"
	case t.losses > 0:
		return "lower with the graph"
	}
	return "the same"
}
