package configs

// CodeIntel configures the code graph.
type CodeIntel struct {
	Enabled          bool `mapstructure:"enabled"`
	AutoRefreshFiles int  `mapstructure:"auto_refresh_files"`
}

func (c CodeIntel) validate() error {
	return atLeast("code_intel.auto_refresh_files", c.AutoRefreshFiles, 0)
}
