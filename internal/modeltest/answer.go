package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// Answer writes the response to one request.
type Answer func(w http.ResponseWriter, req Request)

// Say answers with text and no tool call.
func Say(text string) Answer {
	return func(w http.ResponseWriter, req Request) { reply(w, req, text, nil) }
}

// Call answers with tool calls: a name, then its arguments as JSON, and so on.
func Call(namesAndArguments ...string) Answer {
	return func(w http.ResponseWriter, req Request) {
		var calls []toolCall
		for i := 0; i < len(namesAndArguments); i += 2 {
			id := fmt.Sprintf("call_%d_%d", req.Number, i/2)
			calls = append(calls, toolCall{i / 2, id, function{namesAndArguments[i], namesAndArguments[i+1]}})
		}
		reply(w, req, "", calls)
	}
}

// Write answers with a call of file_write.
func Write(path, content string) Answer {
	return Call("file_write", encode(map[string]string{"path": path, "content": content}))
}

// Shell answers with a call of shell_exec.
func Shell(command string) Answer {
	return Call("shell_exec", encode(map[string]string{"shell_command": command}))
}

// End answers with a call that records a disposition.
func End(status string) Answer {
	return Call("job_disposition_record", encode(map[string]string{"status": status, "reason": "as scripted"}))
}

// Status answers with exactly this status and body, and any headers as name, value, and so on.
func Status(code int, body string, headers ...string) Answer {
	return func(w http.ResponseWriter, _ Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

// Hang calls each signal, and then answers nothing until the client gives up.
func Hang(signals ...func()) Answer {
	return func(_ http.ResponseWriter, req Request) {
		for _, signal := range signals {
			signal()
		}
		<-req.Gone
	}
}

func reply(w http.ResponseWriter, req Request, text string, calls []toolCall) {
	usage := fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":10}`, len(req.Body)/4)
	if !req.Stream {
		message := encode(Message{Role: "assistant", Content: text, ToolCalls: calls})
		fmt.Fprintf(w, `{"model":%q,"choices":[{"message":%s,"finish_reason":"stop"}],"usage":%s}`, Name, message, usage)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	deltas := []Message{{Role: "assistant", Content: text}}
	for _, call := range calls {
		rest := toolCall{Index: call.Index, Function: function{Arguments: call.Function.Arguments}}
		call.Function.Arguments = ""
		deltas = append(deltas, Message{ToolCalls: []toolCall{call}}, Message{ToolCalls: []toolCall{rest}})
	}
	for _, delta := range deltas {
		fmt.Fprintf(w, "data: {\"model\":%q,\"choices\":[{\"delta\":%s}]}\n\n", Name, encode(delta))
	}
	fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n")
	fmt.Fprintf(w, "data: {\"choices\":[],\"usage\":%s}\n\ndata: [DONE]\n\n", usage)
}

func encode[T Message | map[string]string](value T) string {
	data, _ := json.Marshal(value) // strings and numbers only
	return string(data)
}
