package client

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
)

const (
	lockPoll = 10 * time.Millisecond
	// lockWait outlasts the moment for which Find holds the lock.
	lockWait = 300 * time.Millisecond
	// startWait is how long Find waits for a server that is starting or stopping.
	startWait = time.Minute
)

// Address says where a home's server listens.
type Address struct {
	URL         string `json:"url"`
	NATSURL     string `json:"nats_url"`
	Embedded    bool   `json:"embedded"`              // whether NATSURL is the server's own broker
	Certificate []byte `json:"certificate,omitempty"` // of URL, if that is https
	PID         int    `json:"pid"`
}

func lockFile(h home.Home) string    { return h.Path("serve.lock") }
func addressFile(h home.Home) string { return h.Path("server.json") }

// HomeToken returns the token with which whoever can read a home may do everything.
func HomeToken(h home.Home) (string, error) { return home.Secret(h.Path("secrets", "api-token")) }

// Lock makes a process the one server of a home. The kernel drops it when that process dies.
type Lock struct {
	home home.Home
	file *flock.Flock
}

// Acquire takes a home's lock, or refuses if a server has it.
func Acquire(ctx context.Context, h home.Home) (*Lock, error) {
	if err := home.MkdirAll(h.Dir); err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := &Lock{h, flock.New(lockFile(h))}
	if _, err := lock.file.TryLockContext(waiting, lockPoll); errors.Is(err, context.DeadlineExceeded) {
		return nil, failure.New(failure.Refused, "`mars serve` is already running on the home %s", h.Dir).
			Try("stop it first, or set another MARS_HOME")
	} else if err != nil {
		return nil, err
	}
	return lock, lock.Withdraw()
}

// Announce tells other commands where the server is.
func (l *Lock) Announce(address Address) error {
	data, err := json.Marshal(address)
	if err != nil {
		return err
	}
	return home.WriteFile(addressFile(l.home), data)
}

// Withdraw takes the announcement back.
func (l *Lock) Withdraw() error { return os.RemoveAll(addressFile(l.home)) }

// Close frees the home for another server.
func (l *Lock) Close() error { return errors.Join(l.Withdraw(), l.file.Close()) }

// Find returns the address of the home's server, or nil if none is running.
func Find(ctx context.Context, h home.Home) (*Address, error) {
	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	for {
		probe := flock.New(lockFile(h), flock.SetFlag(os.O_RDONLY))
		if free, err := probe.TryRLock(); free || errors.Is(err, fs.ErrNotExist) {
			return nil, probe.Close()
		} else if err != nil {
			return nil, err
		}
		data, err := os.ReadFile(addressFile(h))
		if err == nil {
			var address Address
			return &address, json.Unmarshal(data, &address)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if !bus.Pause(ctx, lockPoll) {
			return nil, failure.New(failure.Busy, "`mars serve` is starting or stopping: %w", ctx.Err()).Try("try again shortly")
		}
	}
}

// Connect returns a client of the home's server, or nil if none is running.
func Connect(ctx context.Context, h home.Home) (*Client, error) {
	address, err := Find(ctx, h)
	if address == nil || err != nil {
		return nil, err
	}
	token, err := HomeToken(h)
	return New(address.URL, token, pinned(address.Certificate)), err
}
