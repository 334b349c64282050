package configs

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"mars/internal/lazy"
)

// The kinds of forge.
const (
	GitHub = "github"
	GitLab = "gitlab"
	Gitea  = "gitea"
)

// Forges lists the servers on which mars may read issues and open pull requests.
type Forges []Forge

// Forge is one server. mars signs in with a token or, on GitHub, as an app.
type Forge struct {
	Kind             string        `mapstructure:"kind"`
	URL              string        `mapstructure:"url"`
	TokenEnv         string        `mapstructure:"token_env"`
	AppID            string        `mapstructure:"app_id"`
	PrivateKeyFile   string        `mapstructure:"private_key_file"`
	WebhookSecretEnv string        `mapstructure:"webhook_secret_env"`
	Poll             time.Duration `mapstructure:"poll"`

	// Token and WebhookSecret are the values of the variables above. Load fills them in.
	Token         string `mapstructure:"-" json:"-"`
	WebhookSecret string `mapstructure:"-" json:"-"`
}

// Interval is the time between two looks at the forge.
func (f Forge) Interval() time.Duration { return cmp.Or(f.Poll, 30*time.Second) }

func (fs Forges) validate() error {
	for i, f := range fs {
		err := f.validate()
		sameURL := func(other Forge) bool {
			return strings.EqualFold(strings.TrimRight(other.URL, "/"), strings.TrimRight(f.URL, "/"))
		}
		if err == nil && slices.ContainsFunc(fs[:i], sameURL) {
			err = errors.New("an earlier entry has the same url")
		}
		if err != nil {
			return badValue(fmt.Sprintf("forges[%d]", i), err)
		}
	}
	return nil
}

func (f Forge) validate() error {
	address, isWeb := webAddress(f.URL)
	isApp := f.AppID != "" || f.PrivateKeyFile != ""
	switch {
	case !slices.Contains([]string{GitHub, GitLab, Gitea}, f.Kind):
		return fmt.Errorf("kind: %q is not one of github, gitlab, gitea", f.Kind)
	case !isWeb || address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return errors.New("url: give the address of the forge's front page, such as https://github.com, with no password")
	case isApp && f.Kind != GitHub:
		return errors.New("app_id and private_key_file are for GitHub only")
	case isApp && (f.AppID == "" || f.PrivateKeyFile == "" || f.TokenEnv != ""):
		return errors.New("a GitHub App needs app_id and private_key_file, and no token_env")
	case !isApp && f.TokenEnv == "":
		return errors.New("token_env: name the environment variable that holds the token")
	case f.Interval() < 10*time.Millisecond:
		return fmt.Errorf("poll: must be at least 10ms, not %v", f.Poll)
	}
	return errors.Join(variableName("token_env", f.TokenEnv), variableName("webhook_secret_env", f.WebhookSecretEnv))
}

// Notify configures the webhook that is called when a workflow ends or needs input.
type Notify struct {
	URL       string `mapstructure:"url"`
	SecretEnv string `mapstructure:"secret_env"`

	// Secret is the value of the variable above. Load fills it in.
	Secret string `mapstructure:"-" json:"-"`
}

func (n Notify) validate() error {
	if _, isWeb := webAddress(n.URL); n.URL != "" && !isWeb {
		return badValue("notify.url", errors.New("not an http or https URL"))
	}
	return badValue("notify.secret_env", variableName("the value", n.SecretEnv))
}

func webAddress(text string) (*url.URL, bool) {
	address, err := url.Parse(text)
	return address, err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

// variablePattern takes capitals only, which tells a variable's name from a token that was pasted in its place.
var variablePattern = lazy.Regexp(`^([A-Z_][A-Z0-9_]*)?$`)

// variableName never repeats the value, which may be the secret itself.
func variableName(key, value string) error {
	if !variablePattern().MatchString(value) {
		return fmt.Errorf("%s must be the name of an environment variable, in capitals, such as FORGE_TOKEN", key)
	}
	return nil
}

// readSecrets fills in the secrets that the settings name by their variables.
func (c *Config) readSecrets(getenv func(name string) string) {
	read := func(name string) string { return strings.TrimSpace(getenv(name)) }
	for i := range c.Forges {
		f := &c.Forges[i]
		f.Token, f.WebhookSecret = read(f.TokenEnv), read(f.WebhookSecretEnv)
	}
	c.Notify.Secret = read(c.Notify.SecretEnv)
}

// SecretVariables names the environment variables that hold the forges' and the webhooks' secrets. A process
// takes them out of its environment once it has loaded its settings, so that no program that it starts inherits them.
func (c *Config) SecretVariables() []string {
	names := []string{c.Notify.SecretEnv}
	for _, f := range c.Forges {
		names = append(names, f.TokenEnv, f.WebhookSecretEnv)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
