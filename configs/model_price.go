package configs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// maxDollars keeps every amount, counted in millionths, far inside an int64.
const maxDollars = 1e9

// ParseDollars reads an amount as people write it, such as 2.5 or $2.50.
func ParseDollars(text string) (float64, error) {
	amount, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(text), "$"), 64)
	if inRange := amount >= 0 && amount <= maxDollars; err != nil || !inRange {
		return 0, fmt.Errorf("%q is not an amount of dollars, such as 2.50", text)
	}
	return amount, nil
}

// Dollars is an amount as the operator wrote it. It is kept as text because an empty price, which is
// unknown, differs from 0, which is free.
type Dollars string

// Or returns the amount, or fallback if it is empty.
func (d Dollars) Or(fallback float64) float64 {
	if amount, err := ParseDollars(string(d)); err == nil {
		return amount
	}
	return fallback
}

func (d Dollars) validate(key string) (err error) {
	if d != "" {
		_, err = ParseDollars(string(d))
	}
	return badValue(key, err)
}

// Price is what a million of a model's tokens cost.
type Price struct {
	Input       Dollars `mapstructure:"input"`
	CachedInput Dollars `mapstructure:"cached_input"`
	CacheWrite  Dollars `mapstructure:"cache_write"`
	Output      Dollars `mapstructure:"output"`
}

// Known reports whether a call's cost can be worked out.
func (p Price) Known() bool { return p.Input != "" && p.Output != "" }

func (p Price) validate(section string) error {
	if p != (Price{}) && !p.Known() {
		given := section + ".input"
		if p.Input == "" {
			given = section + ".output"
		}
		return badValue(given, errors.New("a price needs both input and output"))
	}
	return errors.Join(p.Input.validate(section+".input"), p.Output.validate(section+".output"),
		p.CachedInput.validate(section+".cached_input"), p.CacheWrite.validate(section+".cache_write"))
}
