package configs

import "fmt"

// Budget bounds what the whole fleet spends on models.
type Budget struct {
	DailyUSD float64 `mapstructure:"daily_usd"`
}

func (b Budget) validate() error {
	if !(b.DailyUSD >= 0) { // NaN too
		return badValue("budget.daily_usd", fmt.Errorf("must be at least 0, not %v", b.DailyUSD))
	}
	return nil
}
