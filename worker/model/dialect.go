package model

import (
	"encoding/json"
	"regexp"
	"strings"
)

// body is a chat request as it is sent.
type body struct {
	Model               string          `json:"model,omitempty"`
	Messages            []Message       `json:"messages"`
	Tools               json.RawMessage `json:"tools,omitempty"`
	ToolChoice          string          `json:"tool_choice,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	Stream              bool            `json:"stream,omitempty"`
	StreamOptions       *streamOptions  `json:"stream_options,omitempty"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

// dialect is what a server has said that it does not take. Each field changes once at most, so
// adapting comes to an end.
type dialect struct {
	stream bool
	// max_tokens comes first: a server that lacks it says so, while one that lacks its newer name
	// tends to ignore that, and then sets no limit at all.
	newTokenField, noTokenField bool
	noToolChoice, noStreamUsage bool
}

func (d dialect) body(name string, req Request) body {
	b := body{Model: name, Messages: req.Messages, Tools: req.Tools, Stream: d.stream}
	switch {
	case d.noTokenField:
	case d.newTokenField:
		b.MaxCompletionTokens = req.MaxTokens
	default:
		b.MaxTokens = req.MaxTokens
	}
	if req.MustCall && !d.noToolChoice {
		b.ToolChoice = "required"
	}
	if d.stream && !d.noStreamUsage {
		b.StreamOptions = &streamOptions{IncludeUsage: true}
	}
	return b
}

var (
	refusesStream = regexp.MustCompile(`(?i)(not support|unsupported|cannot use)[^.]*\bstream|\bstream(ing)?\b[^.]*(not |un)supported`)
	namesChoice   = regexp.MustCompile(`(?i)tool.choice`)
)

// adapt gives up the optional field of sent that the server's complaint names, and reports whether there was one.
func (d *dialect) adapt(sent body, complaint string) bool {
	switch {
	case sent.MaxTokens > 0 && (strings.Contains(complaint, "max_tokens") || strings.Contains(complaint, "max_completion_tokens")):
		d.newTokenField = true
	case sent.MaxCompletionTokens > 0 && strings.Contains(complaint, "max_completion_tokens"):
		d.noTokenField = true
	case sent.ToolChoice != "" && namesChoice.MatchString(complaint):
		d.noToolChoice = true
	case sent.StreamOptions != nil && strings.Contains(complaint, "stream_options"):
		d.noStreamUsage = true
	case sent.Stream && refusesStream.MatchString(complaint):
		d.stream = false
	default:
		return false
	}
	return true
}
