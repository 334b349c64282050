package configs

import (
	"errors"
	"time"
)

// CodeIntel configures the code graph.
type CodeIntel struct {
	Enabled          bool          `mapstructure:"enabled"`
	AutoRefreshFiles int           `mapstructure:"auto_refresh_files"`
	MaxFiles         int           `mapstructure:"max_files"`
	MaxFileBytes     int64         `mapstructure:"max_file_bytes"`
	ParseTimeout     time.Duration `mapstructure:"parse_timeout"`
	CacheBytes       int64         `mapstructure:"cache_bytes"`
}

func (c CodeIntel) validate() error {
	return errors.Join(
		atLeast("code_intel.auto_refresh_files", c.AutoRefreshFiles, 0),
		atLeast("code_intel.max_files", c.MaxFiles, 1),
		atLeast("code_intel.max_file_bytes", c.MaxFileBytes, 1),
		atLeast("code_intel.parse_timeout", c.ParseTimeout, time.Millisecond),
		atLeast("code_intel.cache_bytes", c.CacheBytes, 1),
	)
}
