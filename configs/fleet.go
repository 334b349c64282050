package configs

import (
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/rs/zerolog"

	"mars/internal/bus"
	"mars/protocol"
)

// Server configures `mars serve`.
type Server struct {
	Addr         string        `mapstructure:"addr"`
	AllowedHosts []string      `mapstructure:"allowed_hosts"`
	TLSCert      string        `mapstructure:"tls_cert"`
	TLSKey       string        `mapstructure:"tls_key"`
	Poll         time.Duration `mapstructure:"poll"`
}

func (s Server) validate() error {
	if (s.TLSCert == "") != (s.TLSKey == "") {
		return badValue("server.tls_cert", errors.New("set it together with server.tls_key"))
	}
	return errors.Join(address("server.addr", s.Addr), atLeast("server.poll", s.Poll, 10*time.Millisecond))
}

// NATS configures the embedded server, or the connection to an external one.
type NATS struct {
	Listen    string `mapstructure:"listen"`
	URL       string `mapstructure:"url"`
	Creds     string `mapstructure:"creds"`
	JWTCreds  string `mapstructure:"jwt_creds"`
	CAFile    string `mapstructure:"ca_file"`
	Plaintext bool   `mapstructure:"plaintext"`
	Replicas  int    `mapstructure:"replicas"`
}

// Target is what a connection to the external servers needs.
func (n NATS) Target() bus.Target {
	return bus.Target{URL: n.URL, JWTCreds: n.JWTCreds, CAFile: n.CAFile, Plaintext: n.Plaintext}
}

func (n NATS) validate() error {
	return errors.Join(address("nats.listen", n.Listen), atLeast("nats.replicas", n.Replicas, 0))
}

// Redis names the server that holds the fleet's metrics.
type Redis struct {
	URL string `mapstructure:"url"`
}

func (r Redis) validate() error {
	if _, err := redis.ParseURL(r.URL); r.URL != "" && err != nil {
		// The library's own message would repeat the URL, and with it a password.
		return badValue("redis.url", errors.New("not a Redis URL such as redis://127.0.0.1:6379/0"))
	}
	return nil
}

// Queue bounds and times the queue.
type Queue struct {
	MaxDepth    int           `mapstructure:"max_depth"`
	MaxAttempts int           `mapstructure:"max_attempts"`
	Backoff     time.Duration `mapstructure:"backoff"`
	Lease       time.Duration `mapstructure:"lease"`
	MinFreeMB   int64         `mapstructure:"min_free_mb"`
}

func (q Queue) validate() error {
	return errors.Join(
		atLeast("queue.max_depth", q.MaxDepth, 1),
		atLeast("queue.max_attempts", q.MaxAttempts, 1),
		atLeast("queue.backoff", q.Backoff, time.Millisecond),
		atLeast("queue.lease", q.Lease, time.Second),
		atLeast("queue.min_free_mb", q.MinFreeMB, 0),
	)
}

// Worker configures the workers of this process.
type Worker struct {
	Concurrency string          `mapstructure:"concurrency"`
	Kinds       []protocol.Kind `mapstructure:"kinds"`
	Drain       time.Duration   `mapstructure:"drain"`
	MirrorsMB   int64           `mapstructure:"mirrors_mb"`
}

// Slots is the number of jobs that run at once.
func (w Worker) Slots() int {
	if slots, err := strconv.Atoi(w.Concurrency); err == nil {
		return slots
	}
	return runtime.GOMAXPROCS(0)
}

// Takes reports whether the workers take jobs of a kind. With no kinds named, they take all.
func (w Worker) Takes(kind protocol.Kind) bool {
	return len(w.Kinds) == 0 || slices.Contains(w.Kinds, kind)
}

func (w Worker) validate() error {
	if _, err := strconv.ParseUint(w.Concurrency, 10, 12); err != nil && w.Concurrency != "auto" {
		return badValue("worker.concurrency", fmt.Errorf("%q is neither auto nor a number from 0 to 4095", w.Concurrency))
	}
	for _, kind := range w.Kinds {
		if _, err := protocol.ParseKind(string(kind)); err != nil {
			return badValue("worker.kinds", err)
		}
	}
	return errors.Join(atLeast("worker.drain", w.Drain, 0), atLeast("worker.mirrors_mb", w.MirrorsMB, 1))
}

// Retention says how long bulky data is kept.
type Retention struct {
	Traces  time.Duration `mapstructure:"traces"`
	Jobs    time.Duration `mapstructure:"jobs"`
	Objects time.Duration `mapstructure:"objects"`
}

func (r Retention) validate() error {
	return errors.Join(
		atLeast("retention.traces", r.Traces, time.Second),
		atLeast("retention.jobs", r.Jobs, time.Second),
		atLeast("retention.objects", r.Objects, time.Hour),
	)
}

// Log configures logging.
type Log struct {
	Level string `mapstructure:"level"`
	File  string `mapstructure:"file"`
}

func (l Log) validate() error {
	if _, err := zerolog.ParseLevel(l.Level); err != nil || l.Level == "" {
		return badValue("log.level", fmt.Errorf("%q is not one of debug, info, warn, error", l.Level))
	}
	return nil
}

// Execution holds the execution profile.
type Execution struct {
	Profile         protocol.Profile `mapstructure:"profile"`
	AcknowledgeHost bool             `mapstructure:"acknowledge_host"`
}

func (e Execution) validate() error {
	_, err := protocol.ParseProfile(string(e.Profile))
	return badValue("execution.profile", err)
}

func address(key, value string) error {
	_, port, err := net.SplitHostPort(value)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return badValue(key, fmt.Errorf("%q is not an address such as 127.0.0.1:9090", value))
	}
	return nil
}
