package configs

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// Sandbox configures the isolated profile, and what the file tools keep from a caller.
type Sandbox struct {
	Network              bool     `mapstructure:"network"`
	ReadOnly             []string `mapstructure:"read_only"`
	Env                  []string `mapstructure:"env"`
	AllowCredentialFiles bool     `mapstructure:"allow_credential_files"`
	MemoryMB             int64    `mapstructure:"memory_mb"`
	Processes            int64    `mapstructure:"processes"`
	CPUSeconds           int64    `mapstructure:"cpu_seconds"`
	DiskMB               int64    `mapstructure:"disk_mb"`
}

func (s Sandbox) validate() error {
	for _, path := range s.ReadOnly {
		if !filepath.IsAbs(path) {
			return badValue("sandbox.read_only", fmt.Errorf("%q must start with / or ~/", path))
		}
	}
	for _, entry := range s.Env {
		if name, _, _ := strings.Cut(entry, "="); name == "" || strings.HasPrefix(name, "MARS_") {
			return badValue("sandbox.env", fmt.Errorf("%q must be a variable's name, and not one of mars's own", name))
		}
	}
	return errors.Join(
		limitInRange("sandbox.memory_mb", s.MemoryMB, 0), limitInRange("sandbox.processes", s.Processes, 8),
		limitInRange("sandbox.cpu_seconds", s.CPUSeconds, 1), limitInRange("sandbox.disk_mb", s.DiskMB, 1),
	)
}

// limitInRange also has an upper bound, so that a limit in megabytes can be counted in bytes.
func limitInRange(key string, value, least int64) error {
	const most = 1_000_000_000
	if value > most {
		return badValue(key, fmt.Errorf("%d must be at most %d", value, most))
	}
	return atLeast(key, value, least)
}
