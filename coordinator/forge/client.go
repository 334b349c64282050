package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"mars/internal/failure"
	"mars/internal/plain"
)

const (
	requestTimeout = time.Minute
	maxAnswerBytes = 32 << 20
	maxPages       = 500
	// longestWait is how long a call waits for a rate limit to lift. Beyond it the call fails, and is made again later.
	longestWait = 10 * time.Second
	// defaultWait is what GitHub asks for when a limit names no time.
	defaultWait = time.Minute
	cacheBytes  = 16 << 20
)

// client makes the JSON requests of one credential. It builds every URL itself and follows no redirect,
// so the credential goes to the configured server only.
type client struct {
	base  string
	token func(context.Context) (string, error)
	// writeGap is the least time between two requests that change something.
	writeGap time.Duration

	mu           sync.Mutex
	limitedUntil time.Time
	nextWrite    time.Time
	// cache holds answers with their ETags. GitHub does not count a request whose answer has not changed.
	cache  map[string]answer
	cached int
}

var httpClient = &http.Client{
	Timeout:       requestTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

type answer struct {
	body    []byte
	etag    string
	hasNext bool
}

// APIError is a request that the forge refused.
type APIError struct {
	Request string
	Status  int
	Message string
}

func (e *APIError) Error() string {
	return fmt.Sprintf("%s: the forge answered %d %s", e.Request, e.Status, e.Message)
}

// IsNotFound reports whether the forge said that something does not exist, or no longer does.
func IsNotFound(err error) bool {
	return hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusGone)
}

// IsRejected reports whether the forge refused a request for what it asks, and not for who asks or when.
func IsRejected(err error) bool {
	return IsNotFound(err) || hasStatus(err, http.StatusBadRequest) || hasStatus(err, http.StatusUnprocessableEntity) ||
		hasStatus(err, http.StatusLocked)
}

// rateLimit is the error of a request that was not sent, because the forge wants none until later.
type rateLimit struct{ until time.Time }

func (l rateLimit) Error() string {
	return "the forge's rate limit holds until " + l.until.UTC().Format(time.RFC3339)
}

// LimitedUntil reports whether an error is a rate limit, and when that lifts.
func LimitedUntil(err error) (until time.Time, limited bool) {
	limit, limited := errors.AsType[rateLimit](err)
	return limit.until, limited
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*APIError](err)
	return ok && refusal.Status == status
}

func (c *client) get(ctx context.Context, path string, out any) error {
	return c.call(ctx, http.MethodGet, path, nil, out)
}

func (c *client) post(ctx context.Context, path string, in, out any) error {
	return c.call(ctx, http.MethodPost, path, in, out)
}

// call sends in and decodes the answer into out. Either may be nil.
func (c *client) call(ctx context.Context, method, path string, in, out any) error {
	got, err := c.send(ctx, method, c.base+path, in)
	if err != nil || out == nil {
		return err
	}
	return got.decode(path, out)
}

func (a answer) decode(path string, out any) error {
	if err := json.Unmarshal(a.body, out); err != nil {
		return failure.New(failure.Refused, "%s: the answer is not what the forge's API gives: %w", path, err).
			Try("check the forge's kind and url in the settings")
	}
	return nil
}

// send repeats a request only after a rate limit. After any other failure a write may have taken effect,
// so the caller must look before it tries again.
func (c *client) send(ctx context.Context, method, url string, in any) (answer, error) {
	const tries = 3
	for try := 1; ; try++ {
		if err := c.awaitTurn(ctx, method); err != nil {
			return answer{}, err
		}
		got, limited, err := c.sendOnce(ctx, method, url, in)
		if !limited || try == tries {
			return got, err
		}
	}
}

func (c *client) awaitTurn(ctx context.Context, method string) error {
	c.mu.Lock()
	until := c.limitedUntil
	wait := time.Until(until)
	if wait > longestWait {
		c.mu.Unlock()
		return failure.New(failure.Busy, "%w", rateLimit{until})
	}
	if method != http.MethodGet {
		wait = max(wait, time.Until(c.nextWrite), 0)
		c.nextWrite = time.Now().Add(wait + c.writeGap)
	}
	c.mu.Unlock()
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *client) sendOnce(ctx context.Context, method, url string, in any) (got answer, limited bool, err error) {
	req, err := c.newRequest(ctx, method, url, in)
	if err != nil {
		return answer{}, false, err
	}
	known := c.recall(url)
	if method == http.MethodGet && known.etag != "" {
		req.Header.Set("If-None-Match", known.etag)
	}
	resp, err := httpClient.Do(req)
	if err != nil {
		return answer{}, false, failure.New(failure.Busy, "reach the forge: %w", err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxAnswerBytes))
	if err != nil {
		return answer{}, false, failure.New(failure.Busy, "read the forge's answer to %s %s: %w", method, req.URL.Path, err)
	}
	limited = c.noteLimit(resp, body)
	switch {
	case resp.StatusCode == http.StatusNotModified:
		return known, false, nil
	case resp.StatusCode >= http.StatusMultipleChoices:
		return answer{}, limited, refusal(resp, body, limited)
	}
	hasNext := strings.Contains(resp.Header.Get("Link"), `rel="next"`) || resp.Header.Get("X-Next-Page") != ""
	got = answer{body, resp.Header.Get("ETag"), hasNext}
	if method == http.MethodGet && got.etag != "" {
		c.remember(url, got)
	}
	return got, false, nil
}

func (c *client) newRequest(ctx context.Context, method, url string, in any) (*http.Request, error) {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return nil, err
		}
	}
	token, err := c.token(ctx)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, url, &body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "mars")
	return req, nil
}

// noteLimit records until when the forge wants no more requests, and reports whether it refused this one for that reason.
func (c *client) noteLimit(resp *http.Response, body []byte) (limited bool) {
	header := func(name string) string { return resp.Header.Get("X-"+name) + resp.Header.Get(name) } // GitHub's form, or GitLab's
	var until time.Time
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		until = time.Now().Add(time.Duration(seconds) * time.Second)
	} else if reset, err := strconv.ParseInt(header("RateLimit-Reset"), 10, 64); err == nil && header("RateLimit-Remaining") == "0" {
		until = time.Unix(reset, 0)
	}
	limited = resp.StatusCode == http.StatusTooManyRequests ||
		resp.StatusCode == http.StatusForbidden && (!until.IsZero() || bytes.Contains(body, []byte("rate limit")))
	if limited && until.IsZero() {
		until = time.Now().Add(defaultWait)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if until.After(c.limitedUntil) {
		c.limitedUntil = until
	}
	return limited
}

func refusal(resp *http.Response, body []byte, limited bool) error {
	message, _ := plain.Cut(plain.Line(string(body)), 300)
	err := &APIError{resp.Request.Method + " " + resp.Request.URL.Path, resp.StatusCode, message}
	switch {
	case limited || resp.StatusCode >= http.StatusInternalServerError:
		return failure.New(failure.Busy, "%w", err)
	case resp.StatusCode < http.StatusBadRequest:
		return failure.New(failure.Refused, "%w", err).Try("the forge or the repo has moved; use its new URL")
	case resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden:
		return failure.New(failure.Refused, "%w", err).Try("check the token and its rights; docs/forges.md lists them")
	case IsNotFound(err):
		return failure.New(failure.NotFound, "%w", err).Try("check the name, and that the token may see it")
	}
	return failure.New(failure.Refused, "%w", err)
}

func (c *client) recall(url string) answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cache[url]
}

// remember starts afresh when the cache is full, which costs each poll one full answer.
func (c *client) remember(url string, got answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cached += len(got.body) - len(c.cache[url].body)
	if c.cache == nil || c.cached > cacheBytes {
		c.cache, c.cached = map[string]answer{}, len(got.body)
	}
	c.cache[url] = got
}

// list reads a listing for as long as the forge announces another page.
func list[T any](ctx context.Context, c *client, path string) ([]T, error) {
	return listWhile(ctx, c, path, func(_ []T, announced bool) bool { return announced })
}

// listWhile reads page after page for as long as more says so.
func listWhile[T any](ctx context.Context, c *client, path string, more func(page []T, announced bool) bool) ([]T, error) {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	var all []T
	for number := 1; number <= maxPages; number++ {
		// Gitea calls the size of a page limit, and the others per_page.
		got, err := c.send(ctx, http.MethodGet, fmt.Sprintf("%s%s%sper_page=100&limit=100&page=%d", c.base, path, separator, number), nil)
		if err != nil {
			return nil, err
		}
		var page []T
		if err := got.decode(path, &page); err != nil {
			return nil, err
		}
		if all = append(all, page...); !more(page, got.hasNext) {
			return all, nil
		}
	}
	return nil, failure.New(failure.Refused, "%s has more than %d pages", path, maxPages)
}

// convert maps what a forge lists to mars's own type.
func convert[From, To any](items []From, to func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = to(item)
	}
	return converted
}
