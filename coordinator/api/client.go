package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/protocol"
)

// Client talks to a running `mars serve`. It implements protocol.Fleet.
type Client struct {
	url, token string
	http       *http.Client
}

// NewClient returns a client for the server at an address.
func NewClient(address Address, token string) *Client {
	return &Client{address.URL, token, &http.Client{Transport: &http.Transport{
		MaxIdleConnsPerHost: 16,
		TLSClientConfig: &tls.Config{
			// The server's very certificate is known, and need not name the loopback address.
			InsecureSkipVerify: true,
			VerifyConnection: func(state tls.ConnectionState) error {
				if !bytes.Equal(state.PeerCertificates[0].Raw, address.Certificate) {
					return errors.New("the certificate is not that of this home's server")
				}
				return nil
			},
		},
	}}}
}

// ErrUnreachable means that the server gave no answer.
var ErrUnreachable = errors.New("the server did not answer")

func call[T any](ctx context.Context, c *Client, method, path string, body any) (answer T, err error) {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return answer, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.url+Prefix+path, &payload)
	if err != nil {
		return answer, err
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	req.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(req)
	if err != nil {
		return answer, failure.New(failure.Busy, "%w: %w", ErrUnreachable, errors.Unwrap(err)).Try("accepted jobs go on when `mars serve` is up again")
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return answer, json.NewDecoder(response.Body).Decode(&answer)
	}
	refusal := failure.Body{Error: response.Status}
	_ = json.NewDecoder(response.Body).Decode(&refusal) // any other body leaves the status as the message
	problem := &failure.Error{Err: errors.New(refusal.Error), Remedy: refusal.Remediation}
	for class, status := range statusOf {
		if status == response.StatusCode {
			problem.Class = class
		}
	}
	return answer, problem
}

func jobPath(id string) string { return "/jobs/" + url.PathEscape(id) }

// Submit returns once the job is durable.
func (c *Client) Submit(ctx context.Context, req protocol.Request) (protocol.JobInfo, error) {
	return call[protocol.JobInfo](ctx, c, http.MethodPost, "/jobs", req)
}

// Job returns the latest run of a job.
func (c *Client) Job(ctx context.Context, id string) (protocol.JobInfo, error) {
	return call[protocol.JobInfo](ctx, c, http.MethodGet, jobPath(id), nil)
}

// Wait returns when the job has finished.
func (c *Client) Wait(ctx context.Context, id string) (protocol.JobInfo, error) {
	for {
		info, err := call[protocol.JobInfo](ctx, c, http.MethodGet, jobPath(id)+"?wait=60", nil)
		if err != nil || info.State.Final() {
			return info, err
		}
	}
}

// Cancel ends a job for good.
func (c *Client) Cancel(ctx context.Context, id string) (protocol.JobInfo, error) {
	return call[protocol.JobInfo](ctx, c, http.MethodPost, jobPath(id)+"/cancel", nil)
}

// Retry runs a failed or cancelled job again.
func (c *Client) Retry(ctx context.Context, id string) (protocol.JobInfo, error) {
	return call[protocol.JobInfo](ctx, c, http.MethodPost, jobPath(id)+"/retry", nil)
}

// Trace returns a page of a job's events with Seq above after.
func (c *Client) Trace(ctx context.Context, id string, after int64) ([]protocol.Event, error) {
	return call[[]protocol.Event](ctx, c, http.MethodGet, fmt.Sprintf("%s/trace?after=%d", jobPath(id), after), nil)
}

// Jobs lists jobs, newest first.
func (c *Client) Jobs(ctx context.Context, f protocol.JobFilter) ([]protocol.JobInfo, error) {
	query := url.Values{"repo": {f.RepoID}, "kind": {string(f.Kind)}, "state": {string(f.State)}, "before": {f.Before}, "limit": {strconv.Itoa(f.Limit)}}
	jobs, err := call[[]protocol.JobInfo](ctx, c, http.MethodGet, "/jobs?"+query.Encode(), nil)
	if class, _ := failure.Describe(err); class == failure.NotFound {
		return []protocol.JobInfo{}, nil // as from the ledger itself, for a repo that it has yet to hear of
	}
	return jobs, err
}

// Status returns the fleet as it stands.
func (c *Client) Status(ctx context.Context) (protocol.Status, error) {
	return call[protocol.Status](ctx, c, http.MethodGet, "/status", nil)
}

// Refresh has the server look at a registered repo now.
func (c *Client) Refresh(ctx context.Context, repoID string) error {
	_, err := call[store.Repo](ctx, c, http.MethodPost, "/repos/"+url.PathEscape(repoID)+"/refresh", nil)
	return err
}
