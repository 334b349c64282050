package configs

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"mars/internal/failure"
)

const (
	// minContextSize is the least room in which a role's prompt, its tools and a reply fit.
	minContextSize = 2048
	// minOutputTokens is the lowest limit on a reply that every API takes.
	minOutputTokens = 16
	// assumedContextSize holds where neither the operator nor the endpoint gives a size.
	assumedContextSize = 32768
)

// Tiers lists the model tiers that a role may name.
var Tiers = []string{"fast", "coding", "reasoning"}

// API is the protocol that an endpoint speaks.
type API string

// The APIs.
const (
	APIChat      API = "chat"      // OpenAI's chat completions, and the many servers that imitate them
	APIResponses API = "responses" // OpenAI's Responses
	APIAnthropic API = "anthropic" // Anthropic's Messages
)

var (
	apis    = []API{APIChat, APIResponses, APIAnthropic}
	efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
)

// provider is what mars knows of a hosted API before it has asked.
type provider struct {
	api         API
	contextSize int
}

// providers is keyed by domain, and so covers regional hosts such as eu.api.openai.com.
var providers = map[string]provider{
	"api.anthropic.com":                 {APIAnthropic, 200_000},
	"api.openai.com":                    {APIResponses, 200_000},
	"generativelanguage.googleapis.com": {APIChat, 200_000},
}

// Endpoint names one model. An empty or zero field means that the operator has not said.
type Endpoint struct {
	URL             string `mapstructure:"endpoint"`
	Name            string `mapstructure:"name"`
	APIKey          string `mapstructure:"api_key"`
	API             API    `mapstructure:"api"`
	Effort          string `mapstructure:"effort"`
	ContextSize     int    `mapstructure:"context_size"`
	MaxOutputTokens int    `mapstructure:"max_output_tokens"`
	Price           Price  `mapstructure:"price"`
}

func (e Endpoint) provider() provider {
	if address, err := url.Parse(e.URL); err == nil {
		for domain, known := range providers {
			if strings.HasSuffix("."+strings.ToLower(address.Hostname()), "."+domain) {
				return known
			}
		}
	}
	return provider{APIChat, assumedContextSize}
}

// HostAPI is the API that the endpoint's host is known for, or else chat.
func (e Endpoint) HostAPI() API { return e.provider().api }

// ChosenAPI is the API to speak: the configured one, or else the host's.
func (e Endpoint) ChosenAPI() API { return cmp.Or(e.API, e.HostAPI()) }

// AssumedContextSize is the configured size of the context, or else a cautious guess.
func (e Endpoint) AssumedContextSize() int { return cmp.Or(e.ContextSize, e.provider().contextSize) }

// Model names the model endpoint, and says how to talk to it.
type Model struct {
	Endpoint `mapstructure:",squash"`
	Stream   bool                `mapstructure:"stream"`
	Timeout  time.Duration       `mapstructure:"timeout"`
	Retries  int                 `mapstructure:"retries"`
	MaxWait  time.Duration       `mapstructure:"max_wait"`
	Tiers    map[string]Endpoint `mapstructure:"tiers"`
}

// ModelFor returns the model settings with one tier's laid over them, or says how to set a model.
func (c *Config) ModelFor(tier string) (Model, error) {
	own := c.Model.Tiers[tier]
	if own.URL != "" && own.URL != c.Model.URL && c.Source("model.endpoint") == SourceFlag {
		own = Endpoint{} // the flag wins, and the tier's name and key belong to another server
	}
	m := c.Model
	m.Endpoint = m.overlay(own)
	if m.URL == "" {
		return m, failure.New(failure.Refused, "no model is configured").
			Try("set model.endpoint (and model.name) in ~/.mars/config.yaml, or MARS_MODEL_ENDPOINT, or pass --model-endpoint URL")
	}
	// An operator who has bounded the retries means that bound for an outage too.
	if c.Source("model.retries") != SourceDefault && c.Source("model.max_wait") == SourceDefault {
		m.MaxWait = 0
	}
	return m, nil
}

// overlay lays own over e. What belongs to e's server or to e's model is not passed on to another.
func (e Endpoint) overlay(own Endpoint) Endpoint {
	otherServer := own.URL != "" && own.URL != e.URL
	if otherServer {
		e.APIKey, e.API, e.Effort = "", "", ""
	}
	if otherServer || own.Name != "" && own.Name != e.Name {
		e.Price = Price{}
	}
	return Endpoint{
		URL: cmp.Or(own.URL, e.URL), Name: cmp.Or(own.Name, e.Name), APIKey: strings.TrimSpace(cmp.Or(own.APIKey, e.APIKey)),
		API: cmp.Or(own.API, e.API), Effort: cmp.Or(own.Effort, e.Effort), Price: cmp.Or(own.Price, e.Price),
		ContextSize: cmp.Or(own.ContextSize, e.ContextSize), MaxOutputTokens: cmp.Or(own.MaxOutputTokens, e.MaxOutputTokens),
	}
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
		m.Endpoint.validate("model"),
		atLeast("model.timeout", m.Timeout, time.Millisecond),
		atLeast("model.retries", m.Retries, 0),
		atLeast("model.max_wait", m.MaxWait, 0),
	}
	for _, name := range Tiers {
		errs = append(errs, m.Tiers[name].validate("model.tiers."+name))
	}
	return errors.Join(errs...)
}

func (e Endpoint) validate(section string) error {
	return errors.Join(
		checkURL(section+".endpoint", e.URL),
		emptyOrOneOf(section+".api", e.API, apis),
		emptyOrOneOf(section+".effort", e.Effort, efforts),
		atLeast(section+".context_size", cmp.Or(e.ContextSize, minContextSize), minContextSize),
		atLeast(section+".max_output_tokens", cmp.Or(e.MaxOutputTokens, minOutputTokens), minOutputTokens),
		e.Price.validate(section+".price"),
	)
}

func emptyOrOneOf[T ~string](key string, value T, allowed []T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return badValue(key, fmt.Errorf("%q is none of %v", value, allowed))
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
