package configs

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"mars/internal/failure"
)

// minContextSize is the least room in which a role's prompt, its tools and a reply fit.
const minContextSize = 2048

// Tiers lists the model tiers that a role may name.
var Tiers = []string{"fast", "coding", "reasoning"}

// Endpoint names one model.
type Endpoint struct {
	URL         string `mapstructure:"endpoint"`
	Name        string `mapstructure:"name"`
	APIKey      string `mapstructure:"api_key"`
	ContextSize int    `mapstructure:"context_size"`
}

// Model names the model endpoint, and says how to talk to it.
type Model struct {
	Endpoint        `mapstructure:",squash"`
	MaxOutputTokens int                 `mapstructure:"max_output_tokens"`
	Stream          bool                `mapstructure:"stream"`
	Timeout         time.Duration       `mapstructure:"timeout"`
	Retries         int                 `mapstructure:"retries"`
	Tiers           map[string]Endpoint `mapstructure:"tiers"`
}

// ModelFor returns the model settings with one tier's laid over them, or says how to set a model.
func (c *Config) ModelFor(tier string) (Model, error) {
	m, own := c.Model, c.Model.Tiers[tier]
	if own.URL != "" && own.URL != m.URL {
		if c.Source("model.endpoint") == SourceFlag {
			own = Endpoint{} // the flag wins, and the tier's name and key belong to another server
		} else {
			m.APIKey = ""
		}
	}
	m.Endpoint = Endpoint{
		URL: cmp.Or(own.URL, m.URL), Name: cmp.Or(own.Name, m.Name),
		APIKey: strings.TrimSpace(cmp.Or(own.APIKey, m.APIKey)), ContextSize: cmp.Or(own.ContextSize, m.ContextSize),
	}
	if m.URL == "" {
		return m, failure.New(failure.Refused, "no model is configured").
			Try("set model.endpoint (and model.name) in ~/.mars/config.yaml, or MARS_MODEL_ENDPOINT, or pass --model-endpoint URL")
	}
	m.MaxOutputTokens = min(m.MaxOutputTokens, m.ContextSize/4)
	return m, nil
}

// Redact returns text without any of the configured API keys.
func (m Model) Redact(text string) string {
	keys := []string{m.APIKey}
	for _, tier := range m.Tiers {
		keys = append(keys, tier.APIKey)
	}
	slices.SortFunc(keys, func(a, b string) int { return len(b) - len(a) }) // one key may hold another
	for _, key := range keys {
		if key = strings.TrimSpace(key); !placeholder(key) {
			text = strings.ReplaceAll(text, key, "[redacted]")
		}
	}
	return text
}

// placeholder reports whether a key is a short word, such as the "none" that a local server is
// given. Hiding that would garble the text.
func placeholder(key string) bool {
	return len(key) < 5 || len(key) < 8 && !strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsLetter(r) })
}

func (m Model) validate() error {
	errs := []error{
		checkURL("model.endpoint", m.URL),
		atLeast("model.context_size", m.ContextSize, minContextSize),
		atLeast("model.max_output_tokens", m.MaxOutputTokens, 16),
		atLeast("model.timeout", m.Timeout, time.Millisecond),
		atLeast("model.retries", m.Retries, 0),
	}
	for _, name := range Tiers {
		tier, key := m.Tiers[name], "model.tiers."+name
		errs = append(errs, checkURL(key+".endpoint", tier.URL),
			atLeast(key+".context_size", cmp.Or(tier.ContextSize, minContextSize), minContextSize))
	}
	return errors.Join(errs...)
}

// checkURL never repeats the value, which may hold a password.
func checkURL(key, value string) error {
	switch u, err := url.Parse(value); {
	case value == "":
		return nil
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return badValue(key, errors.New("not a URL such as http://127.0.0.1:8080/v1"))
	case u.User != nil:
		return badValue(key, errors.New("the URL holds a credential, which belongs in api_key"))
	}
	return nil
}
