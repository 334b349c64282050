// Package client is protocol.Service over the HTTP API of `mars serve`.
//
// Connect finds the server of a mars home on this host, through a lock and a file that the server
// keeps there (local.go). Dial reaches a server on any host. An error that the server answers with
// comes back with its class and its remedy, as it would from a coordinator in this process.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"mars/internal/bus"
	"mars/internal/failure"
	"mars/protocol"
)

// Prefix starts the path of every API route.
const Prefix = "/api/v1"

// StatusOf gives the HTTP status under which each class of failure travels.
var StatusOf = map[failure.Class]int{
	failure.Internal:  http.StatusInternalServerError,
	failure.Usage:     http.StatusBadRequest,
	failure.Forbidden: http.StatusForbidden,
	failure.NotFound:  http.StatusNotFound,
	failure.Refused:   http.StatusConflict,
	failure.Busy:      http.StatusServiceUnavailable,
}

// ErrUnreachable means that the server gave no answer.
var ErrUnreachable = errors.New("the server did not answer")

const connectTimeout = 10 * time.Second

// Client calls one server with one token.
type Client struct {
	url, token string
	http       *http.Client
}

var _ protocol.Service = (*Client)(nil)

// New returns a client of the server at a URL. security may be nil, for the system's own certificate authorities.
func New(serverURL, token string, security *tls.Config) *Client {
	return &Client{strings.TrimRight(serverURL, "/"), token, &http.Client{
		Transport: &http.Transport{
			DialContext:     (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig: security, TLSHandshakeTimeout: connectTimeout, MaxIdleConnsPerHost: 16,
		},
		// The API never redirects, and following one could take the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Dial checks what a user gave for a server on any host, and returns its client. caFile, if set,
// names a PEM file with the server's own certificate or with that of the authority which signed it.
func Dial(serverURL, token, caFile string) (*Client, error) {
	base, err := BaseURL(serverURL)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(token) == "" {
		return nil, failure.New(failure.Usage, "--server needs a token in MARS_TOKEN").Try("ask an admin for one from `mars tokens create`")
	}
	var security *tls.Config
	if caFile != "" {
		if security, err = trusting(caFile); err != nil {
			return nil, failure.New(failure.Usage, "--server-ca: %w", err)
		}
	}
	c := New(base, strings.TrimSpace(token), security)
	c.http.Transport.(*http.Transport).Proxy = http.ProxyFromEnvironment
	return c, nil
}

// BaseURL checks that a token may be sent to the URL which a user gave for a server, and drops its query.
func BaseURL(serverURL string) (string, error) {
	parsed, err := url.Parse(serverURL)
	switch {
	case err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.User != nil:
		return "", failure.New(failure.Usage, "--server must be a URL such as https://mars.example.com:9090")
	case parsed.Scheme == "http" && !bus.IsLoopback(parsed.Hostname()):
		return "", failure.New(failure.Usage, "%s would get the token unencrypted", serverURL).Try("use https://")
	}
	return parsed.Scheme + "://" + parsed.Host + parsed.EscapedPath(), nil
}

func trusting(caFile string) (*tls.Config, error) {
	text, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(text)
	roots := x509.NewCertPool()
	if block == nil || !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", caFile)
	}
	// The certificate that mars makes for a server names no host, so it can only be recognised as itself.
	if own, err := x509.ParseCertificate(block.Bytes); err == nil && slices.Equal(own.DNSNames, []string{bus.ServerName}) {
		return pinned(own.Raw), nil
	}
	return &tls.Config{RootCAs: roots}, nil
}

// pinned accepts one certificate, under whatever name or address its server is reached.
func pinned(certificate []byte) *tls.Config {
	return &tls.Config{
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !bytes.Equal(state.PeerCertificates[0].Raw, certificate) {
				return &tls.CertificateVerificationError{Err: errors.New("it is not the expected one")}
			}
			return nil
		},
	}
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	return call[T](ctx, c, http.MethodGet, strings.TrimSuffix(path+"?"+query.Encode(), "?"), nil)
}

func post[T any](ctx context.Context, c *Client, path string, body any) (T, error) {
	return call[T](ctx, c, http.MethodPost, path, body)
}

// send is post for an operation whose answer holds nothing.
func send(ctx context.Context, c *Client, path string, body any) error {
	_, err := post[struct{}](ctx, c, path, body)
	return err
}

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
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return answer, failure.New(failure.Refused, "the certificate of %s is not trusted: %w", c.url, untrusted.Err).
			Try("give --server-ca the server.crt from the server's mars home, or the certificate of the authority that signed it")
	} else if err != nil {
		return answer, failure.New(failure.Busy, "%w: %w", ErrUnreachable, errors.Unwrap(err)).
			Try("accepted jobs and workflows go on when `mars serve` is up again")
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return answer, refusal(response)
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("read the answer of %s: %w", c.url, err)
	}
	return answer, nil
}

func refusal(response *http.Response) error {
	body := failure.Body{Error: "the server answered " + response.Status}
	_ = json.NewDecoder(response.Body).Decode(&body) // any other body leaves the status as the message
	problem := &failure.Error{Err: errors.New(body.Error), Remedy: body.Remediation}
	for class, status := range StatusOf {
		if status == response.StatusCode {
			problem.Class = class
		}
	}
	if response.StatusCode == http.StatusUnauthorized {
		problem.Class, problem.Remedy = failure.Forbidden, "put a current token in MARS_TOKEN"
	}
	return problem
}
