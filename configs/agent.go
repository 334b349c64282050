package configs

import (
	"errors"
	"time"
)

// Agent bounds role jobs and lifecycles.
type Agent struct {
	Timeout        time.Duration `mapstructure:"timeout"`
	Budget         int           `mapstructure:"budget"`
	MaxCost        Dollars       `mapstructure:"max_cost"`
	ContextTimeout time.Duration `mapstructure:"context_timeout"`
	SetupTimeout   time.Duration `mapstructure:"setup_timeout"`
	TestTimeout    time.Duration `mapstructure:"test_timeout"`
	MaxRepairs     int           `mapstructure:"max_repairs"`
	MaxRework      int           `mapstructure:"max_rework"`
}

func (a Agent) validate() error {
	return errors.Join(
		atLeast("agent.timeout", a.Timeout, time.Millisecond),
		atLeast("agent.budget", a.Budget, 0),
		a.MaxCost.validate("agent.max_cost"),
		atLeast("agent.context_timeout", a.ContextTimeout, time.Millisecond),
		atLeast("agent.setup_timeout", a.SetupTimeout, time.Millisecond),
		atLeast("agent.test_timeout", a.TestTimeout, time.Millisecond),
		atLeast("agent.max_repairs", a.MaxRepairs, 0),
		atLeast("agent.max_rework", a.MaxRework, 0),
	)
}
