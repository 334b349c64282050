package acp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// These stand for values in an agent's command and environment. The bridge fills them in, since only it knows the first.
const (
	relayMark = "{relay}" // the relay's address, without /v1
	stateMark = "{state}" // an empty folder that the agent may write
	keyMark   = "{key}"   // what the relay takes in place of a key
	modelMark = "{model}" // model.name
)

// The bridge gets the other values in these variables.
const (
	stateVariable = "MARS_RELAY_STATE"
	keyVariable   = "MARS_RELAY_KEY"
	modelVariable = "MARS_RELAY_MODEL"
)

// knownSettings point the agents that mars knows, and others that use the providers' libraries, at the relay.
var knownSettings = []string{
	"ANTHROPIC_BASE_URL=" + relayMark, "ANTHROPIC_API_KEY=" + keyMark, "ANTHROPIC_AUTH_TOKEN=",
	"OPENAI_BASE_URL=" + relayMark + "/v1", "OPENAI_API_KEY=" + keyMark,

	"CLAUDE_CONFIG_DIR=" + stateMark, "ANTHROPIC_MODEL=" + modelMark, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	"API_TIMEOUT_MS=86400000", // the relay answers only once an outage is over, and has its own limits

	"CODEX_HOME=" + stateMark, "CODEX_API_KEY=" + keyMark,
}

// codexConfig is needed because Codex takes its provider from no variable. Its own sandbox is
// switched off, since that cannot start inside mars's.
const codexConfig = `model_provider = "mars"
approval_policy = "never"
sandbox_mode = "danger-full-access"
web_search = "disabled"

[model_providers.mars]
name = "mars"
base_url = "%s/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
`

func environment(o Options, token, state string) []string {
	values := []string{stateVariable + "=" + state, keyVariable + "=" + token, modelVariable + "=" + o.Model.Name}
	return slices.Concat(knownSettings, o.Program.Env, values)
}

// prepareAgent runs in the bridge. It writes the agent's configuration, and returns what fills in the marks.
func prepareAgent(relay string) (*strings.Replacer, error) {
	config, model, state := fmt.Sprintf(codexConfig, relay), os.Getenv(modelVariable), os.Getenv(stateVariable)
	if model != "" {
		config = fmt.Sprintf("model = %q\n", model) + config
	}
	err := errors.Join(os.MkdirAll(state, 0o700), os.WriteFile(filepath.Join(state, "config.toml"), []byte(config), 0o600))
	return strings.NewReplacer(relayMark, relay, stateMark, state, keyMark, os.Getenv(keyVariable), modelMark, model), err
}
