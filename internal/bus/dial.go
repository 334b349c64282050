// Package bus is the connection to NATS that the coordinator and the workers both use: durable
// publishing, requests and file transfer, each riding out a server that restarts.
package bus

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"mars/internal/failure"
	"mars/protocol"
)

// ServerName is the name in the embedded server's certificate. Workers trust the fleet's own CA
// and no other, so the address at which they reach the server does not matter.
const ServerName = "mars-coordinator"

// Credentials let one client into the embedded server. `mars creds issue` writes them as JSON.
type Credentials struct {
	Name     string `json:"name"`
	Password string `json:"password"`
	CA       string `json:"ca,omitempty"` // PEM
}

// Operator names the credentials of the coordinator, and of the workers that share its home.
const Operator = "operator"

// ReadCredentials reads a credentials file.
func ReadCredentials(path string) (*Credentials, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the credentials: %w", err)
	}
	var creds Credentials
	if json.Unmarshal(data, &creds) != nil || creds.Name == "" || creds.Password == "" {
		return nil, failure.New(failure.Refused, "%s is not a mars credentials file", path).
			Try("make one with `mars creds issue NAME`; a NATS user file goes in nats.jwt_creds")
	}
	return &creds, nil
}

// Conn is a connection that reconnects for as long as it is open.
type Conn struct {
	*nats.Conn
	JS jetstream.JetStream
	// ID is the id of the worker that uses the connection. The server ties its permissions to it.
	ID string

	batches batches
}

// Target says which NATS servers to connect to, and how far to trust them.
type Target struct {
	URL string // several are separated by commas
	// JWTCreds and CAFile name files: a NATS user's credentials, and the authority that signed the servers' certificates.
	JWTCreds, CAFile string
	// Plaintext allows a connection without TLS beyond loopback.
	Plaintext bool
}

// Dial connects to target.URL. creds may be nil for an external server.
func Dial(target Target, creds *Credentials, log zerolog.Logger, extra ...nats.Option) (*Conn, error) {
	var issuedTo string
	if creds != nil && creds.Name != Operator {
		issuedTo = creds.Name
	}
	hostname, _ := os.Hostname() // without one, the id starts with "worker"
	id := protocol.NewWorkerID(issuedTo, hostname)
	options := append(extra,
		nats.Name(id), nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond), nats.NoCallbacksAfterClientClose(),
		nats.PingInterval(5*time.Second), nats.MaxPingsOutstanding(3), nats.Timeout(5*time.Second),
		// Every sender retries for itself; a buffer would deliver its stale attempts as well.
		nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn().Err(err).Msg("lost the connection to NATS") }),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info().Msg("reconnected to NATS") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn().Err(err).Msg("NATS reported an error") }),
	)
	if creds != nil {
		options = append(options, nats.UserInfo(creds.Name, creds.Password))
	}
	if target.JWTCreds != "" {
		options = append(options, nats.UserCredentials(target.JWTCreds))
	}
	security, err := trusted(target, creds)
	if err != nil {
		return nil, err
	}
	conn, err := connect(target, security, options)
	switch {
	case errors.Is(err, nats.ErrSecureConnWanted):
		return nil, failure.New(failure.Refused, "the NATS server is beyond loopback and offers no TLS").
			Try("give it a certificate, or set nats.plaintext")
	case errors.Is(err, nats.ErrAuthorization):
		return nil, failure.New(failure.Refused, "NATS refused the credentials").Try("pass --creds a file from `mars creds issue NAME`")
	case err != nil:
		return nil, failure.New(failure.Busy, "connect to NATS: %w", withoutURL(err)).Try("check --nats-url, and that the server is up")
	}
	js, err := jetstream.New(conn)
	return &Conn{Conn: conn, JS: js, ID: id}, err
}

// connect demands TLS of any server beyond loopback. Elsewhere it uses TLS if the server has it;
// that takes a second try, because giving the client a CA makes it demand TLS.
func connect(target Target, security *tls.Config, options []nats.Option) (*nats.Conn, error) {
	optional := target.Plaintext || allLoopback(target.URL)
	if !optional || security.RootCAs != nil {
		conn, err := nats.Connect(target.URL, append(options, nats.Secure(security))...)
		if !optional || !errors.Is(err, nats.ErrSecureConnWanted) {
			return conn, err
		}
	}
	return nats.Connect(target.URL, options...)
}

// withoutURL drops the URL from a parse error, since it may hold a password.
func withoutURL(err error) error {
	if bad, ok := errors.AsType[*url.Error](err); ok {
		return bad.Err
	}
	return err
}

// trusted says whose certificates to accept.
func trusted(target Target, creds *Credentials) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	var ca []byte
	if target.CAFile != "" {
		var err error
		if ca, err = os.ReadFile(target.CAFile); err != nil {
			return nil, fmt.Errorf("nats.ca_file: %w", err)
		}
	} else if creds != nil && creds.CA != "" {
		ca, config.ServerName = []byte(creds.CA), ServerName
	}
	if ca != nil {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("the NATS CA holds no PEM certificate")
		}
	}
	return config, nil
}

func allLoopback(urls string) bool {
	for server := range strings.SplitSeq(urls, ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		if parsed, err := url.Parse(server); err != nil || !IsLoopback(parsed.Hostname()) {
			return false
		}
	}
	return true
}

// IsLoopback reports whether host is sure to be this machine.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
