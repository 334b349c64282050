package model

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"mars/configs"
)

// infoTimeout bounds the question about a model, without whose answer a job can still run.
const infoTimeout = 15 * time.Second

// Info is what an endpoint tells of one model. A limit of 0 is one that it does not tell.
type Info struct {
	Name                   string
	ContextSize, MaxOutput int

	adaptiveThinking, budgetThinking, refusesEffort bool
}

type capability struct {
	Supported bool `json:"supported"`
}

// modelEntry holds the fields in which providers state a model's limits.
type modelEntry struct {
	ID string `json:"id"`

	MaxInputTokens      int `json:"max_input_tokens"`      // Anthropic
	MaxTokens           int `json:"max_tokens"`            // Anthropic
	MaxModelLen         int `json:"max_model_len"`         // vLLM
	ContextLength       int `json:"context_length"`        // OpenRouter, Together
	ContextWindow       int `json:"context_window"`        // Groq
	MaxCompletionTokens int `json:"max_completion_tokens"` // Groq
	MaxContextLength    int `json:"max_context_length"`    // Mistral
	Meta                struct {
		ContextSize int `json:"n_ctx"` // llama.cpp; its n_ctx_train is not what the server holds
	} `json:"meta"`
	TopProvider struct {
		MaxCompletionTokens int `json:"max_completion_tokens"` // OpenRouter
	} `json:"top_provider"`
	Capabilities json.RawMessage `json:"capabilities"` // its shape differs between providers
}

func (e modelEntry) info() Info {
	var anthropic struct {
		Effort   *capability `json:"effort"`
		Thinking struct {
			Types struct {
				Adaptive capability `json:"adaptive"`
				Enabled  capability `json:"enabled"`
			} `json:"types"`
		} `json:"thinking"`
	}
	_ = json.Unmarshal(e.Capabilities, &anthropic) // another provider's shape leaves it empty
	return Info{
		Name: e.ID,
		ContextSize: max(cmp.Or(e.MaxInputTokens, e.MaxModelLen, e.ContextLength, e.ContextWindow, e.MaxContextLength,
			e.Meta.ContextSize), 0),
		MaxOutput:        max(cmp.Or(e.MaxTokens, e.MaxCompletionTokens, e.TopProvider.MaxCompletionTokens), 0),
		adaptiveThinking: anthropic.Thinking.Types.Adaptive.Supported,
		budgetThinking:   anthropic.Thinking.Types.Enabled.Supported,
		refusesEffort:    anthropic.Effort != nil && !anthropic.Effort.Supported,
	}
}

// Catalog is an endpoint's list of models.
type Catalog struct {
	Names []string
	// Chosen is the configured model, or nil if the endpoint does not know it.
	Chosen *Info
}

// Catalog asks the endpoint for its models, which costs no tokens. Its error is an *Error.
func (c *Client) Catalog(ctx context.Context) (Catalog, error) {
	// Anthropic's list comes in pages and leaves out aliases, so the model is asked for by name.
	if c.cfg.Name != "" && (c.apiName == configs.APIAnthropic || c.cfg.HostAPI() == configs.APIAnthropic) {
		if entry, fault := get[modelEntry](ctx, c, "models/"+c.cfg.Name); fault == nil && entry.ID != "" {
			return Catalog{[]string{entry.ID}, new(entry.info())}, nil
		}
	}
	list, fault := get[struct {
		Data []modelEntry `json:"data"`
	}](ctx, c, "models")
	if fault != nil {
		return Catalog{}, fault
	}
	// Gemini lists a model with a prefix, and Ollama with a tag, that a request need not have.
	bare := func(name string) string { return strings.TrimSuffix(strings.TrimPrefix(name, "models/"), ":latest") }
	var catalog Catalog
	for _, entry := range list.Data {
		catalog.Names = append(catalog.Names, entry.ID)
		if bare(entry.ID) == bare(c.cfg.Name) || c.cfg.Name == "" && len(list.Data) == 1 {
			catalog.Chosen = new(entry.info())
		}
	}
	return catalog, nil
}

func get[T any](ctx context.Context, c *Client, path string) (value T, fault *Error) {
	fault = c.exchange(ctx, call{path: path}, func(_ http.Header, body io.Reader) error { return json.NewDecoder(body).Decode(&value) })
	return value, fault
}

// Limits returns the limits that hold for the model: the operator's, else the endpoint's, else an
// assumed context and no known limit on replies. It also tells the client what the model can do.
func (c *Client) Limits(ctx context.Context) Info {
	ctx, cancel := context.WithTimeout(ctx, infoTimeout)
	defer cancel()
	if catalog, err := c.Catalog(ctx); err == nil && catalog.Chosen != nil {
		c.info = *catalog.Chosen
	}
	c.info.ContextSize = cmp.Or(c.cfg.ContextSize, c.info.ContextSize, c.cfg.AssumedContextSize())
	c.info.MaxOutput = cmp.Or(c.cfg.MaxOutputTokens, c.info.MaxOutput)
	return c.info
}
