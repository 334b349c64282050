package configs

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"mars/internal/failure"
	"mars/internal/tree"
)

//go:embed defaults/*.yaml
var defaults embed.FS

// DefaultFile returns the commented default configuration.
func DefaultFile() []byte {
	// Neither call can fail: the files are embedded under this very pattern.
	names, _ := fs.Glob(defaults, "defaults/*.yaml")
	sections := make([][]byte, len(names))
	for i, name := range names {
		sections[i], _ = defaults.ReadFile(name)
	}
	return bytes.Join(sections, []byte("\n"))
}

// Inputs are the sources of settings beside the defaults.
type Inputs struct {
	File     string
	Optional bool              // whether File may be missing
	Flags    map[string]string // by key
	Getenv   func(name string) string
}

// EnvName is the environment variable of a key.
func EnvName(key string) string {
	return "MARS_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// Default returns the settings that apply when the operator has set nothing.
func Default() *Config {
	cfg, err := Load(Inputs{Getenv: func(string) string { return "" }})
	if err != nil {
		panic(fmt.Sprintf("the built-in configuration is invalid: %v", err))
	}
	return cfg
}

// Load resolves every setting. An unknown key or a bad value is an error that names it.
func Load(in Inputs) (*Config, error) {
	settings, err := parse(DefaultFile())
	if err != nil {
		return nil, err
	}
	keys := settings.AllKeys()
	cfg := &Config{sources: map[string]Source{}}
	if err := cfg.readFile(settings, keys, in); err != nil {
		return nil, err
	}
	for _, key := range keys {
		if value, ok := in.Flags[key]; ok {
			settings.Set(key, value)
			cfg.sources[key] = SourceFlag
		} else if value := in.Getenv(EnvName(key)); value != "" {
			settings.Set(key, value)
			cfg.sources[key] = SourceEnv
		}
	}
	if err = settings.UnmarshalExact(cfg, viper.DecodeHook(convert)); err == nil {
		err = cfg.validate()
	}
	if err != nil {
		return nil, cfg.explain(err, in.File)
	}
	cfg.readSecrets(in.Getenv)
	return cfg, nil
}

func parse(data []byte) (*viper.Viper, error) {
	settings := viper.New()
	settings.SetConfigType("yaml")
	return settings, settings.ReadConfig(bytes.NewReader(data))
}

// readFile lays the configuration file over settings.
func (c *Config) readFile(settings *viper.Viper, keys []string, in Inputs) error {
	if in.File == "" {
		return nil
	}
	data, err := os.ReadFile(in.File)
	if in.Optional && errors.Is(err, fs.ErrNotExist) {
		return refuseMisnamed(in.File)
	}
	if err != nil {
		return fmt.Errorf("read the configuration: %w", err)
	}
	file, err := parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", in.File, errors.Unwrap(err))
	}
	if hasSecondDocument(data) {
		return failure.New(failure.Refused, "%s holds more than one YAML document", in.File).Try("remove the line --- between them")
	}
	for _, key := range slices.Sorted(slices.Values(file.AllKeys())) {
		value := file.Get(key)
		isSection := slices.ContainsFunc(keys, func(known string) bool { return strings.HasPrefix(known, key+".") })
		switch {
		case isSection && value != nil:
			return failure.New(failure.Refused, "%s: %s is a section, not a value", in.File, key).Try("`mars config` lists its keys")
		case !isSection && !slices.Contains(keys, key) && !strings.HasPrefix(key+".", agentsKey+"."):
			return failure.New(failure.Refused, "%s: unknown key %s", in.File, key).Try("`mars config` lists the keys")
		case value != nil: // a key with nothing after it keeps its default
			settings.Set(key, value)
			c.sources[key] = SourceFile
		}
	}
	return nil
}

// refuseMisnamed keeps a configuration under another spelling of the missing file's name from being ignored in silence.
func refuseMisnamed(file string) error {
	entries, _ := os.ReadDir(filepath.Dir(file)) // a new home has no folder yet
	for _, entry := range entries {
		if name := filepath.Base(file); entry.Name() != name && tree.SameName(entry.Name(), name) {
			return failure.New(failure.Refused, "%s must be named %s", filepath.Join(filepath.Dir(file), entry.Name()), name).Try("rename it")
		}
	}
	return nil
}

// hasSecondDocument finds settings that viper would pass over in silence.
func hasSecondDocument(data []byte) bool {
	var first, second yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(data))
	return documents.Decode(&first) == nil && documents.Decode(&second) == nil && len(second.Content[0].Content) > 0
}

// explain words the first bad value for the place where the user wrote it.
func (c *Config) explain(err error, file string) error {
	bad, ok := errors.AsType[*valueError](err)
	if decode, isDecode := errors.AsType[*mapstructure.DecodeError](err); isDecode {
		bad, ok = &valueError{decode.Name(), decode.Unwrap()}, true
	}
	if !ok {
		return err
	}
	key, _, _ := strings.Cut(bad.key, "[")
	switch c.Source(key) {
	case SourceFlag:
		return failure.New(failure.Usage, "bad flag value for %w", bad)
	case SourceEnv:
		return failure.New(failure.Refused, "%s: bad value for %w", EnvName(key), bad)
	default:
		return failure.New(failure.Refused, "%s: bad value for %w", file, bad)
	}
}
