package smoke

import (
	"math"
	"testing"
)

func TestIntervals(t *testing.T) {
	side := func(passed, runs int) Side {
		return Side{Figures: Figures{PassRate: float64(passed) / float64(runs), PassRateInterval: rateInterval(passed, runs)}}
	}
	_, few := meanOf([]float64{1, 2, 3})
	_, many := meanOf([]float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10})
	for i, c := range [][2]Interval{
		{rateInterval(81, 263), {0.2553, 0.3662}},
		{rateInterval(0, 20), {0, 0.1611}},
		{rateGap(side(56, 70), side(48, 80)), {0.0524, 0.3339}},
		{*few, {-0.484, 4.484}},
		{*many, {2.772, 7.228}},
	} {
		if math.Abs(c[0].Low-c[1].Low) > 0.005 || math.Abs(c[0].High-c[1].High) > 0.005 {
			t.Errorf("%d: got %v, want %v", i, c[0], c[1])
		}
	}
	if _, one := meanOf([]float64{7}); one != nil {
		t.Errorf("one value has the interval %v", one)
	}
}
