// Package model talks to model endpoints: chat completions, OpenAI's Responses and Anthropic's Messages.
//
// A conversation is a list of Message, which belongs to no API. Each API is one implementation of
// the api interface, which translates a Request into its JSON and gathers a Reply from its stream.
// Client adds what they share: it classes faults, learns from a server's refusals what to leave out,
// and waits out outages. When a provider asks one job to slow down, Throttle holds back the others.
//
// The package uses net/http directly. It makes two calls of each API, and it must read replies that
// the providers' own libraries reject, such as arguments that are sent as an object.
package model

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"mars/configs"
)

const (
	firstPause = time.Second
	// longestPause bounds the back-off. A server may ask for a longer pause, up to model.max_wait.
	longestPause = time.Minute
)

// Client calls one model. Complete serves one conversation at a time.
type Client struct {
	// OnWait, if set, hears of each pause before it is taken.
	OnWait func(cause error, pause time.Duration)
	// OnBrokenReply, if set, hears of what had come of a reply that broke off, which is paid for all the same.
	// Its usage is often missing. If it returns an error, the request is given up with that error.
	OnBrokenReply func(partial Reply, requestBytes int) error

	cfg      configs.Model
	host     string
	apiName  configs.API
	api      api
	info     Info
	throttle *Throttle
	// outputLimit is the longest reply that the server allows, once it has complained of more.
	outputLimit int
	answered    atomic.Bool
}

// New returns a client of the endpoint in cfg.
func New(cfg configs.Model) *Client {
	return &Client{cfg: cfg, host: hostOf(cfg.Endpoint), apiName: cfg.ChosenAPI(), api: newAPI(cfg.ChosenAPI(), cfg),
		throttle: SharedThrottle}
}

// Complete returns the model's next message. Its error is an *Error, or that of the context or of OnBrokenReply.
func (c *Client) Complete(ctx context.Context, req Request) (Reply, error) {
	for {
		source := string(c.apiName) + " " + c.host + " " + c.cfg.Name
		body, err := c.api.encode(c.fit(req, source), c.info)
		if err != nil {
			return Reply{}, c.describe(&Error{Kind: Rejected, Message: err.Error()})
		}
		adapted := false
		reply, err := c.persist(ctx, call{path: c.api.path(), body: body}, nil, func(fault *Error) bool {
			adapted = c.adapt(req, fault)
			return adapted
		})
		if reply.Message.Reasoning != nil {
			reply.Message.Reasoning.Source = source
		}
		if !adapted {
			return reply, err
		}
	}
}

// fit returns req within the server's limit on replies, and without any other model's reasoning.
func (c *Client) fit(req Request, source string) Request {
	req.MaxTokens = min(req.MaxTokens, cmp.Or(c.outputLimit, req.MaxTokens))
	req.Messages = slices.Clone(req.Messages)
	for i, m := range req.Messages {
		if m.Reasoning != nil && m.Reasoning.Source != source {
			req.Messages[i].Reasoning = nil
		}
	}
	return req
}

// adapt changes how the next request is made if the fault says how, and reports whether it did.
func (c *Client) adapt(req Request, fault *Error) bool {
	switch {
	case fault.outputLimit > 0 && fault.outputLimit < min(req.MaxTokens, cmp.Or(c.outputLimit, req.MaxTokens)):
		c.outputLimit = fault.outputLimit
		return true
	case fault.Kind != Rejected && fault.Kind != Unavailable || fault.busy() || fault.remedy != "":
		return false
	case c.apiName == configs.APIChat && strings.Contains(fault.Message, "/v1/responses"):
		// OpenAI's newest models take tools only there, also behind a gateway.
		if c.cfg.API != "" {
			fault.remedy = "set model.api to responses"
			return false
		}
		c.apiName, c.api = configs.APIResponses, newAPI(configs.APIResponses, c.cfg)
		return true
	}
	return c.api.adapt(fault.Message)
}

// answer is a server's response as it came.
type answer struct {
	contentType string
	body        strings.Builder
}

// persist makes one model call, and repeats it for as long as its faults may pass. It stops at a
// fault for which giveUp returns true. If raw is set, it receives the answer as it came.
func (c *Client) persist(ctx context.Context, sent call, raw *answer, giveUp func(*Error) bool) (Reply, error) {
	var waited time.Duration
	for retries := 0; ; retries++ {
		if err := c.awaitTurn(ctx); err != nil {
			return Reply{}, err
		}
		var reply Reply
		fault := c.exchange(ctx, sent, func(header http.Header, body io.Reader) (err error) {
			if raw != nil {
				*raw = answer{contentType: header.Get("Content-Type")}
				body = io.TeeReader(body, &raw.body)
			}
			reply, err = readReply(body, c.api.newDecoder())
			return err
		})
		if fault == nil {
			c.answered.Store(true)
			return reply, nil
		}
		if wasGenerating(reply, fault) && c.OnBrokenReply != nil {
			if err := c.OnBrokenReply(reply, len(sent.body)); err != nil {
				return Reply{}, err
			}
		}
		if ctx.Err() != nil {
			return Reply{}, ctx.Err()
		}
		pause := min(firstPause<<min(retries, 10), longestPause)
		if fault.retryAfter > pause || fault.retryAfter > 0 && retries < c.cfg.Retries {
			pause = fault.retryAfter // a shorter one is trusted only at first
		}
		if giveUp(fault) || fault.Kind != Unavailable || pause > max(c.cfg.MaxWait, 2*longestPause) {
			return Reply{}, fault
		}
		if fault.busy() {
			c.throttle.pauseOwn(ThrottleKey(c.cfg.Endpoint), pause)
		}
		if !c.worthWaiting(fault, retries, waited+pause) {
			return Reply{}, fault
		}
		waited += pause
		if err := c.wait(ctx, fault, pause); err != nil {
			return Reply{}, err
		}
	}
}

// wasGenerating reports whether the model had started on a request that failed. A server's own error with nothing before
// it costs nothing. An answer that began and was then cut does, even if it held only reasoning that is not shown.
func wasGenerating(partial Reply, fault *Error) bool {
	began, cut := partial.Message.Role == Assistant, fault.cause != nil
	return partial.Usage != (Usage{}) || partial.Message.Text != "" || len(partial.Message.Calls) > 0 || began && cut
}

func (c *Client) worthWaiting(fault *Error, retries int, wait time.Duration) bool {
	if !c.answered.Load() && errors.Is(fault.cause, syscall.ECONNREFUSED) {
		return false // a wrong address, more likely than a restart
	}
	_, networkFault := errors.AsType[*net.OpError](fault.cause)
	outage := fault.busy() || fault.meant > http.StatusInternalServerError || networkFault && c.answered.Load() ||
		// Local chat servers answer 500 to a request that they will never take.
		fault.meant == http.StatusInternalServerError && c.apiName != configs.APIChat
	return retries < c.cfg.Retries || outage && wait <= c.cfg.MaxWait
}

var errThrottled = errors.New("the endpoint has asked another job to slow down")

func (c *Client) awaitTurn(ctx context.Context) error {
	key := ThrottleKey(c.cfg.Endpoint)
	for left := c.throttle.Left(key); left > 0; left = c.throttle.Left(key) {
		if err := c.wait(ctx, errThrottled, left); err != nil {
			return err
		}
	}
	return nil
}

// wait adds up to a quarter to the pause, so that the jobs which wait do not all come back at once.
func (c *Client) wait(ctx context.Context, cause error, pause time.Duration) error {
	pause += rand.N(pause/4 + 1)
	if c.OnWait != nil {
		c.OnWait(cause, pause)
	}
	return c.throttle.sleep(ctx, pause)
}
