package protocol

import "math"

// MicroUSD gives a limit in dollars in the unit of CostMicroUSD. A limit above 0 stays above 0.
func MicroUSD(dollars float64) int64 {
	if dollars <= 0 {
		return 0
	}
	return max(int64(math.Round(min(dollars, 1e12)*1e6)), 1)
}

// CostLeft returns what the counted calls leave of a limit in dollars. Work that several jobs share
// passes it to the next one as RoleSpec.MaxCostUSD, and stops when it is 0.
func (c Counters) CostLeft(limit float64) float64 {
	return float64(max(MicroUSD(limit)-c[CostMicroUSD], 0)) / 1e6
}
