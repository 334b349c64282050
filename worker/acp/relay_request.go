package acp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mars/configs"
	"mars/internal/lazy"
)

// relayedFields are the fields of a model call that shape its reply. The rest is left out, because
// some fields choose another model or a dearer tier, and others have the provider call other hosts.
var relayedFields = strings.Fields(`model messages input system instructions tools tool_choice parallel_tool_calls
	max_tokens max_completion_tokens max_output_tokens temperature top_p top_k stop stop_sequences seed
	thinking reasoning reasoning_effort output_config text verbosity response_format context_management truncation
	cache_control prompt_cache_key previous_response_id include store stream stream_options`)

// agentRunTool matches the types of tool that the agent runs itself. The others, such as web search,
// run at the provider, which would give the sandbox a network.
var agentRunTool = lazy.Regexp(`^(|function|custom|namespace|local_shell|apply_patch|tool_search\w*|(bash|text_editor|memory)_\d+)$`)

type checkedRequest struct {
	body        []byte
	offersTools bool
}

// checkRequest returns a model call as it may leave the sandbox: for the job's model, whose price is
// the one that is known, and with no way to make the provider reach out.
func checkRequest(body []byte, api configs.API, modelName string) (checkedRequest, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil || fields == nil {
		return checkedRequest{}, errors.New("it is not a JSON object")
	}
	maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return !slices.Contains(relayedFields, name) })
	for _, name := range []string{"messages", "input", "system"} {
		var content any
		_ = json.Unmarshal(fields[name], &content) // a missing field holds nothing
		if err := checkContent(content); err != nil {
			return checkedRequest{}, err
		}
	}
	var tools []json.RawMessage
	_ = json.Unmarshal(fields["tools"], &tools) // what is no list is left out
	tools = slices.DeleteFunc(tools, func(raw json.RawMessage) bool {
		var tool any
		return json.Unmarshal(raw, &tool) != nil || !runByAgent(tool)
	})
	if fields["tools"], _ = json.Marshal(tools); len(tools) == 0 { // all was parsed from JSON
		delete(fields, "tools")
		delete(fields, "tool_choice")
	}
	if modelName != "" {
		fields["model"], _ = json.Marshal(modelName) // a string
	}
	if api == configs.APIChat && string(fields["stream"]) == "true" {
		fields["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	}
	body, err := json.Marshal(fields)
	return checkedRequest{body, len(tools) > 0}, err
}

func runByAgent(tool any) bool {
	fields, isObject := tool.(map[string]any)
	kind, _ := fields["type"].(string)
	inner, _ := fields["tools"].([]any)
	return isObject && agentRunTool().MatchString(kind) && !slices.ContainsFunc(inner, func(tool any) bool { return !runByAgent(tool) })
}

// checkContent refuses a conversation that names an address for the provider to fetch, such as an
// image's. It walks untyped JSON because it must also see the kinds of content that are added later.
func checkContent(value any) error {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if err := checkContent(item); err != nil {
				return err
			}
		}
	case map[string]any:
		for name, field := range value {
			address, isText := field.(string)
			switch {
			case name == "input" && value["type"] == "tool_use": // the arguments of one of the agent's own tools
			case name == "tools":
				if !runByAgent(map[string]any{"tools": field}) {
					return errors.New("it adds a tool that the provider would run")
				}
			case isText && (name == "url" || strings.HasSuffix(name, "_url")) && !strings.HasPrefix(address, "data:"):
				return fmt.Errorf("its %s would have the provider fetch an address", name)
			default:
				if err := checkContent(field); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
