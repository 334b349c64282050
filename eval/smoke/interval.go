package smoke

import "math"

// Interval is a 95% confidence interval. It says how far another draw of such cases could move a figure.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

const z95 = 1.959964

// rateInterval is Wilson's score interval, which holds up for few runs, and where all or none pass.
func rateInterval(passed, runs int) Interval {
	n := float64(max(runs, 1))
	rate, pull := float64(passed)/n, z95*z95/n
	centre, half := (rate+pull/2)/(1+pull), z95*math.Sqrt(rate*(1-rate)/n+pull/(4*n))/(1+pull)
	return Interval{max(centre-half, 0), min(centre+half, 1)}
}

// rateGap is Newcombe's interval for a's pass rate less b's. It does not use the pairing of the runs, which only widens it.
func rateGap(a, b Side) Interval {
	gap := a.PassRate - b.PassRate
	return Interval{
		Low:  gap - math.Hypot(a.PassRate-a.PassRateInterval.Low, b.PassRateInterval.High-b.PassRate),
		High: gap + math.Hypot(a.PassRateInterval.High-a.PassRate, b.PassRate-b.PassRateInterval.Low),
	}
}

// meanOf returns the mean with Student's interval, which is nil for fewer than two values.
func meanOf(values []float64) (mean float64, interval *Interval) {
	n := float64(len(values))
	for _, value := range values {
		mean += value / n
	}
	if len(values) < 2 {
		return mean, nil
	}
	var squares float64
	for _, value := range values {
		squares += (value - mean) * (value - mean)
	}
	half := t95(len(values)-1) * math.Sqrt(squares/(n-1)/n)
	return mean, &Interval{mean - half, mean + half}
}

// t95 is the two-sided 95% point of Student's distribution. Past the table, the series is right to 0.005.
func t95(degrees int) float64 {
	if table := []float64{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262}; degrees <= len(table) {
		return table[degrees-1]
	}
	d := float64(degrees)
	return z95 + 2.3723/d + 2.8225/(d*d)
}
