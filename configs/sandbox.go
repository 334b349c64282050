package configs

import (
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
	return nil
}
