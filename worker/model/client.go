// Package model talks to OpenAI-compatible chat endpoints.
//
// Such servers agree on less than the name suggests. The client reads every form of reply that is
// known to occur, and learns from a server's refusals which optional fields to leave out. It uses
// net/http directly because client libraries reject arguments sent as an object, and drop the
// reasoning fields that must be sent back.
package model

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"mars/configs"
)

const (
	firstPause = time.Second
	// longestPause also bounds Retry-After: a server that asks for more is out of service for this job.
	longestPause  = 2 * time.Minute
	maxReplyBytes = 64 << 20
)

// A redirect would turn the POST into a GET, or carry the conversation to a host that nobody named.
var web = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Client serves one conversation at a time.
type Client struct {
	// OnRetry, if set, hears of each fault that the client waits out.
	OnRetry func(cause error, pause time.Duration)

	cfg      configs.Model
	dialect  dialect
	answered bool
	sleep    func(context.Context, time.Duration) error
}

// New returns a client of the endpoint in cfg.
func New(cfg configs.Model) *Client {
	return &Client{cfg: cfg, dialect: dialect{stream: cfg.Stream}, sleep: sleep}
}

// Complete returns the model's next message. Its error is an *Error, or that of the context.
func (c *Client) Complete(ctx context.Context, req Request) (Reply, error) {
	for retries := 0; ; {
		sent := c.dialect.body(c.cfg.Name, req)
		var reply Reply
		fault := c.exchange(ctx, "chat/completions", &sent, func(body io.Reader) (err error) {
			reply, err = readReply(body)
			return err
		})
		switch {
		case fault == nil:
			c.answered = true
			return reply, nil
		case ctx.Err() != nil:
			return Reply{}, ctx.Err()
		case fault.Kind != Overflow && c.dialect.adapt(sent, fault.Message):
			continue
		case fault.Kind != Unavailable || retries >= c.cfg.Retries || fault.retryAfter > longestPause,
			!c.answered && errors.Is(fault.cause, syscall.ECONNREFUSED): // a wrong address, more likely than a restart
			return Reply{}, fault
		}
		pause := min(firstPause<<min(retries, 10), longestPause)
		pause = cmp.Or(fault.retryAfter, pause+rand.N(pause/4))
		retries++
		if c.OnRetry != nil {
			c.OnRetry(fault, pause)
		}
		if err := c.sleep(ctx, pause); err != nil {
			return Reply{}, err
		}
	}
}

// Models lists the names of the endpoint's models.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	var list struct {
		Data []struct {
			ID string `json:"id"`
		} `json:"data"`
	}
	if fault := c.exchange(ctx, "models", nil, func(body io.Reader) error { return json.NewDecoder(body).Decode(&list) }); fault != nil {
		return nil, fault
	}
	names := make([]string, len(list.Data))
	for i, entry := range list.Data {
		names[i] = entry.ID
	}
	return names, nil
}

// exchange makes one request, and gives it up once the server has been silent for too long.
func (c *Client) exchange(ctx context.Context, path string, payload *body, read func(io.Reader) error) *Error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(c.cfg.Timeout, func() { cancel(fmt.Errorf("no answer for %s (model.timeout)", c.cfg.Timeout)) })
	defer silence.Stop()

	resp, err := c.send(ctx, path, payload)
	if err != nil {
		return c.describe(cmp.Or(context.Cause(ctx), err))
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return c.describe(statusError(resp))
	}
	heard := func() { silence.Reset(c.cfg.Timeout) }
	if err := read(watched{io.LimitReader(resp.Body, maxReplyBytes), heard}); err != nil {
		return c.describe(cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

func (c *Client) send(ctx context.Context, path string, payload *body) (*http.Response, error) {
	address, err := url.Parse(c.cfg.URL)
	if err != nil {
		return nil, err
	}
	// People paste the server's root and the full path as often as the base between them.
	base := strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/chat/completions")
	address.Path = cmp.Or(base, "/v1") + "/" + path
	method, data := http.MethodGet, []byte(nil)
	if payload != nil {
		method = http.MethodPost
		if data, err = json.Marshal(payload); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	// Local servers drop a connection after an answer without saying so, and a POST on it would fail.
	req.Close = true
	req.Header.Set("Content-Type", "application/json")
	if c.cfg.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+c.cfg.APIKey)
	}
	return web.Do(req)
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

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
