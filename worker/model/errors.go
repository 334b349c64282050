package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"mars/internal/plain"
)

// Kind sorts faults by what can be done about them.
type Kind int

// The kinds of fault.
const (
	Unavailable Kind = iota // it may pass
	Rejected                // the same request would fail again
	Overflow                // the request is longer than the model's context
)

// Error is a request that failed. It holds no API key.
type Error struct {
	Kind    Kind
	Status  int // 0 if there was no HTTP answer
	Message string
	// Window is the size of the model's context, if an Overflow stated it.
	Window int

	host       string
	retryAfter time.Duration
	cause      error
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
	case e.Unauthorized():
		return "check model.api_key"
	case e.Kind == Rejected:
		return "check model.endpoint and model.name, and that the server has tool calling switched on"
	}
	return "check that the server at model.endpoint is up"
}

var (
	overflowWords = regexp.MustCompile(`(?i)context[ _-](length|size|window)|prompt is too long|maximum (model length|number of tokens)|too many (input )?tokens`)
	statedWindow  = regexp.MustCompile(`(?i)(?:n_ctx"?|context (?:length|size|window)(?: is| of)?)\W{1,3}(\d{3,8})`)
)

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

// bodyError classes a complaint. One that came with HTTP 200 may carry the real status as its code.
func bodyError(status int, data []byte) *Error {
	type complaint struct {
		Message string          `json:"message"`
		Code    json.RawMessage `json:"code"`
	}
	var outer struct {
		complaint
		Error json.RawMessage `json:"error"`
	}
	// Whatever fails to parse is left empty, and the body itself is then the message.
	_ = json.Unmarshal(data, &outer)
	_ = json.Unmarshal(outer.Error, &outer.complaint)
	_ = json.Unmarshal(outer.Error, &outer.Message)
	e := &Error{Status: status, Message: cmp.Or(outer.Message, strings.TrimSpace(string(data)), http.StatusText(status))}
	if code, err := strconv.Atoi(strings.Trim(string(outer.Code), `"`)); err == nil && status == http.StatusOK && code >= 400 && code < 600 {
		status = code
	}
	switch {
	case status == http.StatusTooManyRequests:
	case status == http.StatusRequestEntityTooLarge || overflowWords.Match(data):
		e.Kind = Overflow
		if match := statedWindow.FindSubmatch(data); match != nil {
			e.Window, _ = strconv.Atoi(string(match[1]))
		}
	case status > http.StatusOK && status < 500 && status != http.StatusRequestTimeout && status != http.StatusConflict:
		e.Kind = Rejected
	}
	return e
}

// describe makes any fault an Error that is safe to show: servers repeat a wrong key in their complaint.
func (c *Client) describe(err error) *Error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err // without the URL, whose query may hold a token
		}
		e = &Error{Message: err.Error(), cause: err}
	}
	e.Message, _ = plain.Cut(plain.Line(c.cfg.Redact(e.Message)), 600)
	if address, err := url.Parse(c.cfg.URL); err == nil {
		e.host = address.Host
	}
	return e
}
