package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

type responsesItem struct {
	Type             string          `json:"type"`
	ID               string          `json:"id"`
	Role             string          `json:"role"`
	Content          parts           `json:"content"`
	CallID           string          `json:"call_id"`
	Name             string          `json:"name"`
	Arguments        string          `json:"arguments"`
	Output           *parts          `json:"output"`
	Summary          json.RawMessage `json:"summary"`
	EncryptedContent string          `json:"encrypted_content"`
}

type responsesTool struct {
	Type  string          `json:"type"`
	Name  string          `json:"name"`
	Tools []responsesTool `json:"tools"` // of a namespace
}

func readResponses(req *Request) error {
	var body struct {
		Model        string          `json:"model"`
		Stream       bool            `json:"stream"`
		Instructions string          `json:"instructions"`
		Input        []responsesItem `json:"input"`
		Tools        []responsesTool `json:"tools"`
		MaxOutput    *int            `json:"max_output_tokens"`
		CacheKey     string          `json:"prompt_cache_key"`
		// These belong to chat completions.
		Messages        json.RawMessage `json:"messages"`
		MaxTokens       json.RawMessage `json:"max_tokens"`
		ReasoningEffort json.RawMessage `json:"reasoning_effort"`
	}
	if err := json.Unmarshal([]byte(req.Body), &body); err != nil {
		return err
	}
	req.Model, req.Stream = body.Model, body.Stream
	if body.MaxOutput != nil {
		req.MaxTokens = *body.MaxOutput
	}
	switch {
	case body.Model == "":
		return errors.New("missing required parameter: 'model'")
	case body.Messages != nil || body.MaxTokens != nil || body.ReasoningEffort != nil:
		return errors.New("unknown parameter: it belongs to chat completions")
	case body.MaxOutput != nil && req.MaxTokens < 16:
		return errors.New("invalid 'max_output_tokens': expected a value >= 16")
	case len(body.CacheKey) > 64:
		return errors.New("invalid cache key: string too long")
	}
	for _, tool := range body.Tools {
		switch tool.Type {
		case "namespace":
			for _, inner := range tool.Tools {
				req.tools = append(req.tools, tool.Name+namespaceMark+inner.Name)
			}
		case "function", "custom":
			req.tools = append(req.tools, tool.Name)
		default:
			req.tools = append(req.tools, tool.Type)
		}
	}
	if body.Instructions != "" {
		req.Messages = []Message{{Role: "system", Content: body.Instructions}}
	}
	err := req.addResponses(body.Input)
	req.signature = req.sign()
	return err
}

// namespaceMark joins the name of a namespace to that of a tool in it, in Offered and in Call.
const namespaceMark = "--"

func (r *Request) addResponses(items []responsesItem) error {
	reasoning := "" // the id of the reasoning in the reply that is being read
	for i, item := range items {
		switch item.Type {
		case "reasoning":
			switch {
			case item.EncryptedContent == "":
				return fmt.Errorf("item with id '%s' not found: items are not persisted when `store` is set to false", item.ID)
			case item.EncryptedContent != r.sign() || item.Summary == nil:
				return fmt.Errorf("invalid_encrypted_content: the encrypted content for item %s could not be verified", item.ID)
			case i+1 == len(items) || items[i+1].Type != "function_call" && items[i+1].Role != "assistant":
				return fmt.Errorf("item '%s' of type 'reasoning' was provided without its required following item", item.ID)
			}
			reasoning = item.ID
		case "function_call":
			if strings.HasPrefix(item.ID, "fc_reasoned") && reasoning == "" {
				return fmt.Errorf("item '%s' of type 'function_call' was provided without its required 'reasoning' item", item.ID)
			}
			if len(r.Messages) == 0 || r.Messages[len(r.Messages)-1].Role != "assistant" {
				r.Messages = append(r.Messages, Message{Role: "assistant"})
			}
			last := &r.Messages[len(r.Messages)-1]
			last.ToolCalls = append(last.ToolCalls, toolCall{ID: item.CallID, Function: function{item.Name, item.Arguments}})
		case "function_call_output":
			if reasoning = ""; item.Output == nil {
				return fmt.Errorf("missing required parameter: 'input[%d].output'", i)
			}
			r.Messages = append(r.Messages, Message{Role: "tool", ToolCallID: item.CallID, Content: item.Output.text()})
		default:
			r.Messages = append(r.Messages, Message{Role: item.Role, Content: item.Content.text()})
		}
	}
	return nil
}

func writeResponses(w http.ResponseWriter, req Request, r reply) {
	var items []string
	callItem := "fc_"
	if req.thinks {
		encrypted := ""
		if strings.Contains(req.Body, "reasoning.encrypted_content") {
			encrypted = fmt.Sprintf(`,"encrypted_content":%q`, req.signature)
		}
		items = append(items, fmt.Sprintf(`{"type":"reasoning","id":"rs_%d","summary":[]%s}`, req.Number, encrypted))
		callItem = "fc_reasoned_"
	}
	content := `{"type":"output_text","annotations":[],"text":` + encode(r.text) + `}`
	if r.refusal != "" {
		content = `{"type":"refusal","refusal":` + encode(r.refusal) + `}`
	}
	if r.text != "" || r.refusal != "" {
		items = append(items, fmt.Sprintf(`{"type":"message","id":"msg_%d","role":"assistant","status":"completed","content":[%s]}`,
			req.Number, content))
	}
	for _, call := range r.calls {
		name := `"name":` + encode(call.Function.Name)
		if namespace, inner, ok := strings.Cut(call.Function.Name, namespaceMark); ok {
			name = fmt.Sprintf(`"namespace":%q,"name":%q`, namespace, inner)
		}
		items = append(items, fmt.Sprintf(`{"type":"function_call","id":%q,"call_id":%q,%s,"arguments":%s,"status":"completed"}`,
			callItem+call.ID, call.ID, name, encode(call.Function.Arguments)))
	}
	u, status, details := req.used(), "completed", "null"
	if req.cut {
		status, details = "incomplete", `{"reason":"max_output_tokens"}`
	}
	response := fmt.Sprintf(`{"id":"resp_%d","object":"response","model":%q,"status":%q,"error":null,`+
		`"incomplete_details":%s,"output":[%s],`+
		`"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,`+
		`"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}}`,
		req.Number, Name, status, details, strings.Join(items, ","), u.prompt, u.cached, u.completion, u.prompt+u.completion)
	if !req.Stream {
		fmt.Fprint(w, response)
		return
	}
	sendEvent(w, "response.created", `,"response":{"id":"resp_%d","status":"in_progress","output":[]}`, req.Number)
	sendEvent(w, "ping", "")
	for i, item := range items {
		sendEvent(w, "response.output_item.added", `,"output_index":%d,"item":%s`, i, item)
		sendEvent(w, "response.output_item.done", `,"output_index":%d,"item":%s`, i, item)
	}
	sendEvent(w, "response."+status, `,"response":%s`, response)
}
