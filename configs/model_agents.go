package configs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/failure"
)

// agentsKey is the one section whose keys the operator names.
const agentsKey = "agents"

// Agents holds the agent programs that may run a role in place of mars's own loop, by lower-case name.
type Agents map[string]AgentProgram

// AgentProgram is a program that speaks the Agent Client Protocol on its standard input and output.
type AgentProgram struct {
	Command []string `mapstructure:"command"`
	// Tier is the model tier that the agent uses, in place of the role's.
	Tier   string   `mapstructure:"tier"`
	Env    []string `mapstructure:"env"`    // NAME=value
	Mounts []string `mapstructure:"mounts"` // read-only in the sandbox
}

// Named returns one agent, or says which ones there are.
func (as Agents) Named(name string) (AgentProgram, error) {
	program, ok := as[strings.ToLower(name)]
	if !ok {
		return program, failure.New(failure.NotFound, "no agent %q is configured on this host, which has %v", name,
			slices.Sorted(maps.Keys(as))).
			Try("set agents.%s.command in ~/.mars/config.yaml", name)
	}
	return program, nil
}

// RoleModel returns the model of a role that names this tier, and its agent program if it names one.
// An agent's own tier wins over the role's. With an error, the settings are filled in as far as they can be.
func (c *Config) RoleModel(tier, agent string) (Model, AgentProgram, error) {
	var program AgentProgram
	var agentErr error
	if agent != "" {
		program, agentErr = c.Agents.Named(agent)
	}
	settings, err := c.ModelFor(cmp.Or(program.Tier, tier))
	return settings, program, cmp.Or(agentErr, err)
}

func (as Agents) validate() error {
	for _, name := range slices.Sorted(maps.Keys(as)) {
		if err := as[name].validate(agentsKey + "." + name); err != nil {
			return err
		}
	}
	return nil
}

func (a AgentProgram) validate(section string) error {
	switch {
	case len(a.Command) == 0 || a.Command[0] == "":
		return badValue(section+".command", errors.New("name the agent's program"))
	case !filepath.IsAbs(a.Command[0]) && strings.ContainsAny(a.Command[0], " /"):
		// A relative path would be looked for in the repo.
		return badValue(section+".command", errors.New("write a list such as [opencode, acp], with a name or an absolute path first"))
	}
	for _, path := range a.Mounts {
		if !filepath.IsAbs(path) {
			return badValue(section+".mounts", fmt.Errorf("%q must start with / or ~/", path))
		}
	}
	for _, entry := range a.Env {
		if name, _, hasValue := strings.Cut(entry, "="); !hasValue || name == "" {
			return badValue(section+".env", fmt.Errorf("write %q as NAME=value: nothing is passed on from this host", name))
		}
	}
	return emptyOrOneOf(section+".tier", a.Tier, Tiers)
}
