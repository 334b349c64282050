package model

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"mars/configs"
	"mars/internal/plain"
)

// A redirect would turn the POST into a GET, or carry the conversation to a host that nobody named.
var web = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// call is one HTTP request: a POST if it has a body, and otherwise a GET.
type call struct {
	path   string
	header http.Header
	body   []byte
}

// exchange makes one request, and gives it up once the server has been silent for too long.
func (c *Client) exchange(ctx context.Context, sent call, read func(http.Header, io.Reader) error) *Error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(c.cfg.Timeout, func() { cancel(fmt.Errorf("no answer for %s (model.timeout)", c.cfg.Timeout)) })
	defer silence.Stop()

	resp, err := c.send(ctx, sent)
	if err != nil {
		return c.describe(cmp.Or(context.Cause(ctx), err))
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return c.describe(statusError(resp))
	}
	heard := func() { silence.Reset(c.cfg.Timeout) }
	if err := read(resp.Header, watched{io.LimitReader(resp.Body, maxReplyBytes), heard}); err != nil {
		return c.describe(cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

func (c *Client) send(ctx context.Context, sent call) (*http.Response, error) {
	address, err := url.Parse(c.cfg.URL)
	if err != nil {
		return nil, err
	}
	address.Path = c.basePath(address.Path) + "/" + sent.path
	method := http.MethodGet
	if sent.body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(sent.body))
	if err != nil {
		return nil, err
	}
	// Local servers drop a connection after an answer without saying so, and a POST on it would fail.
	req.Close = true
	maps.Copy(req.Header, sent.header)
	req.Header.Set("Content-Type", "application/json")
	keyHeader, keyPrefix := "Authorization", "Bearer "
	// Anthropic imitates chat completions, but its list of models takes only its own headers.
	if c.apiName == configs.APIAnthropic || c.cfg.HostAPI() == configs.APIAnthropic && sent.body == nil {
		keyHeader, keyPrefix = "X-Api-Key", ""
		req.Header.Set("Anthropic-Version", anthropicVersion)
	}
	if c.cfg.APIKey != "" {
		req.Header.Set(keyHeader, keyPrefix+c.cfg.APIKey)
	}
	return web.Do(req)
}

// basePath allows for how people paste an endpoint: as the server's root, as the full path, or as the base between them.
func (c *Client) basePath(path string) string {
	path = strings.TrimRight(path, "/")
	for _, operation := range []string{"/chat/completions", "/responses", "/messages"} {
		path = strings.TrimSuffix(path, operation)
	}
	// Anthropic's clients add /v1 themselves, so gateways give their address without it.
	if path == "" || c.apiName == configs.APIAnthropic && !strings.HasSuffix(path, "/v1") {
		path += "/v1"
	}
	return path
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
	e.host, e.body = c.host, []byte(c.cfg.Redact(string(e.body)))
	return e
}

// watched calls heard after every read.
type watched struct {
	from  io.Reader
	heard func()
}

func (w watched) Read(p []byte) (int, error) {
	defer w.heard()
	return w.from.Read(p)
}
