package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"mars/internal/lazy"
)

// Kind sorts faults by what can be done about them.
type Kind int

// The kinds of fault.
const (
	Unavailable    Kind = iota // it may pass
	Rejected                   // the same request would fail again
	Overflow                   // the request is longer than the model's context
	MalformedCall              // the model wrote a tool call that the server could not read
	StaleReasoning             // the server no longer accepts the reasoning in the conversation
)

// statusOverloaded is Anthropic's own status.
const statusOverloaded = 529

// filtered is the Refusal of a reply that a provider's filter stopped.
const filtered = "the provider's content filter stopped the reply"

// Error is a request that failed. It holds no API key.
type Error struct {
	Kind    Kind
	Status  int // 0 if there was no HTTP answer
	Message string
	// Window is the size of the model's context, if an Overflow stated it.
	Window int

	host, remedy string
	// meant is Status, or the status that an error inside an answer with HTTP 200 stands for.
	meant       int
	retryAfter  time.Duration
	outputLimit int    // the longest reply, if the server stated it
	body        []byte // the server's own words
	cause       error
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return fmt.Sprintf("model endpoint %s: %s", e.host, e.Message)
	}
	return fmt.Sprintf("model endpoint %s: HTTP %d: %s", e.host, e.Status, e.Message)
}

// Unauthorized reports whether the server refused the key, or the lack of one.
func (e *Error) Unauthorized() bool {
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden
}

// Remedy says what the operator can try.
func (e *Error) Remedy() string {
	switch {
	case e.remedy != "":
		return e.remedy
	case e.Unauthorized():
		return "check model.api_key"
	case e.meant == http.StatusTooManyRequests:
		return "run fewer jobs at once, or raise model.max_wait or your rate limit with the provider"
	case e.Kind == Unavailable:
		return "check that the server at model.endpoint is up"
	}
	return "check model.endpoint, model.api and model.name, and that the server has tool calling switched on"
}

// busy reports whether the provider has asked for less traffic, from every job and not only this one.
func (e *Error) busy() bool {
	return e.meant == http.StatusTooManyRequests || e.meant == http.StatusServiceUnavailable || e.meant == statusOverloaded
}

// statusError reads an answer other than 200.
func statusError(resp *http.Response) *Error {
	data, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // the status alone will do
	e := bodyError(resp.StatusCode, data)
	wait := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(wait, 64); err == nil && seconds >= 0 {
		e.retryAfter = max(time.Duration(min(seconds, 1e6)*float64(time.Second)), time.Millisecond)
	} else if at, err := http.ParseTime(wait); err == nil {
		e.retryAfter = max(time.Until(at), time.Millisecond)
	}
	return e
}

// complaint is an error as any of the providers writes it.
type complaint struct {
	Message string          `json:"message"`
	Type    string          `json:"type"`
	Code    json.RawMessage `json:"code"`
	// Details is Google's list of typed details, such as RetryInfo and QuotaFailure.
	Details []struct {
		RetryDelay string `json:"retryDelay"`
		Violations []struct {
			QuotaID string `json:"quotaId"`
		} `json:"violations"`
	} `json:"details"`
}

// readComplaint leaves empty whatever fails to parse.
func readComplaint(data []byte) complaint {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) == nil && len(list) > 0 { // Gemini wraps its error in a list
		data = list[0]
	}
	var outer struct {
		complaint
		Error json.RawMessage `json:"error"`
	}
	_ = json.Unmarshal(data, &outer)
	_ = json.Unmarshal(outer.Error, &outer.complaint)
	_ = json.Unmarshal(outer.Error, &outer.Message)
	return outer.complaint
}

// statusOfName gives the status of the errors that arrive by name in mid-stream.
var statusOfName = map[string]int{
	"overloaded_error": statusOverloaded, "server_is_overloaded": http.StatusServiceUnavailable,
	"rate_limit_error": http.StatusTooManyRequests, "rate_limit_exceeded": http.StatusTooManyRequests,
	"api_error": http.StatusInternalServerError, "server_error": http.StatusInternalServerError,
	"invalid_request_error": http.StatusBadRequest, "invalid_prompt": http.StatusBadRequest,
}

var (
	malformedCall = lazy.Regexp(`tool_use_failed|output_parse_failed`)
	outOfCredit   = lazy.Regexp(`(?i)insufficient_quota|billing_error|credit balance|` +
		`spend.limit|reached your .*usage limit|limit: 0\b`)
	overRateLimit = lazy.Regexp(`(?i)request too large.*(per min|TPM)`)
	againstPolicy = lazy.Regexp(`(?i)content_filter|content management policy|_policy\b|policy_violation|usage polic`)
	staleWords    = lazy.Regexp("(?i)invalid_encrypted_content|`signature` in `thinking`|`?thinking`? blocks? .*(modified|bound)")
	overflowWords = lazy.Regexp(`(?i)context[ _-](length|size|window|limit)|prompt is too long|` +
		`maximum (model length|number of tokens)|too many (input )?tokens`)
	statedWindow = lazy.Regexp(`(?i)(?:n_ctx"?|context (?:length|size|window)(?: is| of)?|tokens >)\W{1,3}(\d{3,8})`)
	statedOutput = lazy.Regexp("(?i)max_(?:completion_|output_)?tokens.*?" +
		"(?:at most|\\d > |less than or equal to|<=|range of max_tokens is \\[1,)[ `]*(\\d{2,8})")
)

// bodyError classes a complaint. One that came with HTTP 200 may name the real status by its code or type.
func bodyError(status int, data []byte) *Error {
	c := readComplaint(data)
	code := strings.Trim(string(c.Code), `"`)
	e := &Error{Status: status, meant: status, body: data,
		Message: cmp.Or(c.Message, string(bytes.TrimSpace(data)), http.StatusText(status))}
	if number, _ := strconv.Atoi(code); status == http.StatusOK && number >= 400 && number < 600 {
		e.meant = number
	} else if status == http.StatusOK {
		e.meant = cmp.Or(statusOfName[code], statusOfName[c.Type], status)
	}
	dailyQuota := false
	for _, detail := range c.Details {
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
			e.retryAfter = max(delay, time.Second) // it is rounded down to whole seconds
		}
		for _, violation := range detail.Violations {
			dailyQuota = dailyQuota || strings.Contains(violation.QuotaID, "PerDay")
		}
	}
	words := c.Type + " " + code + " " + e.Message // not the whole body, which may quote the model
	switch {
	case malformedCall().MatchString(code):
		e.Kind = MalformedCall
	case e.meant == http.StatusPaymentRequired || dailyQuota || outOfCredit().MatchString(words):
		e.Kind, e.remedy = Rejected, "the account has no credit or quota left: check its billing with the provider"
	case overRateLimit().MatchString(words) || e.meant == http.StatusTooManyRequests && strings.Contains(words, "too large"):
		e.Kind = Rejected
		e.remedy = "one request exceeds the account's tokens a minute: raise that limit, " +
			"or lower model.context_size and model.max_output_tokens"
	case e.meant == http.StatusTooManyRequests:
	case againstPolicy().MatchString(words):
		e.Kind, e.remedy = Rejected, "the provider's content filter refused the conversation: reword the task, or use another model"
	case staleWords().MatchString(words):
		e.Kind = StaleReasoning
	case e.meant == http.StatusRequestEntityTooLarge || overflowWords().MatchString(words):
		e.Kind, e.Window = Overflow, firstNumber(statedWindow(), string(data)+e.Message)
	case e.meant > http.StatusOK && e.meant < 500 && e.meant != http.StatusRequestTimeout && e.meant != http.StatusConflict:
		e.Kind = Rejected
	}
	if e.Window == 0 {
		e.outputLimit = firstNumber(statedOutput(), e.Message)
	}
	return e
}

// firstNumber returns the number in the pattern's one group, or 0.
func firstNumber(pattern *regexp.Regexp, text string) (n int) {
	if match := pattern.FindStringSubmatch(text); match != nil {
		n, _ = strconv.Atoi(match[1]) // a few digits
	}
	return n
}
