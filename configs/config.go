// Package configs loads the operator's settings: from flags, then the environment, then the
// configuration file, then the commented defaults in defaults/.
package configs

import (
	"errors"
	"fmt"
	"time"
)

// Config holds every setting. Each section has a Go file and a file in defaults/.
type Config struct {
	Server    Server    `mapstructure:"server"`
	NATS      NATS      `mapstructure:"nats"`
	Redis     Redis     `mapstructure:"redis"`
	Queue     Queue     `mapstructure:"queue"`
	Worker    Worker    `mapstructure:"worker"`
	Retention Retention `mapstructure:"retention"`
	Log       Log       `mapstructure:"log"`
	Execution Execution `mapstructure:"execution"`
	CodeIntel CodeIntel `mapstructure:"code_intel"`
	Sandbox   Sandbox   `mapstructure:"sandbox"`
	Commits   Commits   `mapstructure:"commits"`
	Model     Model     `mapstructure:"model"`
	Agent     Agent     `mapstructure:"agent"`
	Budget    Budget    `mapstructure:"budget"`
	Agents    Agents    `mapstructure:"agents"`
	Repos     Repos     `mapstructure:"repos"`
	LSP       LSP       `mapstructure:"lsp"`
	Forges    Forges    `mapstructure:"forges"`
	Notify    Notify    `mapstructure:"notify"`

	sources map[string]Source
}

// Source says where a setting came from.
type Source string

// The sources, strongest first.
const (
	SourceFlag    Source = "flag"
	SourceEnv     Source = "env"
	SourceFile    Source = "config"
	SourceDefault Source = "default"
)

// Source returns where the setting with this key, such as "code_intel.enabled", came from.
func (c *Config) Source(key string) Source {
	if source, ok := c.sources[key]; ok {
		return source
	}
	return SourceDefault
}

func (c *Config) validate() error {
	return errors.Join(
		c.Server.validate(), c.NATS.validate(), c.Redis.validate(), c.Queue.validate(), c.Worker.validate(),
		c.Retention.validate(), c.Log.validate(), c.Execution.validate(), c.CodeIntel.validate(),
		c.Sandbox.validate(), c.Commits.validate(), c.Model.validate(), c.Agent.validate(), c.Budget.validate(), c.Repos.validate(),
		c.LSP.validate(),
		c.Agents.validate(), c.Forges.validate(), c.Notify.validate(),
	)
}

// valueError is a bad value of one key. Load adds where the value came from.
type valueError struct {
	key string
	err error
}

func (e *valueError) Error() string { return e.key + ": " + e.err.Error() }

// badValue names the key of a bad value. It returns nil if err is nil.
func badValue(key string, err error) error {
	if err == nil {
		return nil
	}
	return &valueError{key, err}
}

// atLeast checks the lower bound of a number or a duration.
func atLeast[T int | int64 | time.Duration](key string, value, least T) error {
	if value >= least {
		return nil
	}
	return badValue(key, fmt.Errorf("must be at least %v, not %v", least, value))
}
