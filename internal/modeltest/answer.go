package modeltest

import (
	"fmt"
	"io"
	"net/http"
)

// Answer writes the response to one request.
type Answer func(w http.ResponseWriter, req Request)

// Say answers with text and no tool call.
func Say(text string) Answer {
	return func(w http.ResponseWriter, req Request) { req.write(w, req, reply{text: text}) }
}

// Call answers with tool calls: a name, then its arguments as JSON, and so on.
func Call(namesAndArguments ...string) Answer {
	return func(w http.ResponseWriter, req Request) {
		var calls []toolCall
		for i := 0; i < len(namesAndArguments); i += 2 {
			id := fmt.Sprintf("call_%d_%d", req.Number, i/2)
			calls = append(calls, toolCall{i / 2, id, function{namesAndArguments[i], namesAndArguments[i+1]}})
		}
		req.write(w, req, reply{calls: calls})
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

// Refuse answers as a model that declines the task.
func Refuse(why string) Answer {
	return func(w http.ResponseWriter, req Request) { req.write(w, req, reply{refusal: why}) }
}

// Thinking puts signed reasoning before an answer. The endpoint takes it back only unchanged, and
// only after the very conversation that led to it.
func Thinking(answer Answer) Answer {
	return func(w http.ResponseWriter, req Request) {
		req.thinks = true
		answer(w, req)
	}
}

// Cut marks an answer as stopped by the limit on output tokens.
func Cut(answer Answer) Answer {
	return func(w http.ResponseWriter, req Request) {
		req.cut = true
		answer(w, req)
	}
}

// Using gives an answer this usage. Of the prompt's tokens, cached were read from the provider's cache.
func Using(prompt, cached, completion int, answer Answer) Answer {
	return func(w http.ResponseWriter, req Request) {
		req.usage = &usage{prompt, cached, completion}
		answer(w, req)
	}
}

// reply is what the model says, in no API's form.
type reply struct {
	text, refusal string
	calls         []toolCall
}

type usage struct{ prompt, cached, completion int }

func (r Request) used() usage {
	if r.usage != nil {
		return *r.usage
	}
	return usage{prompt: len(r.Body) / 4, completion: 10}
}
