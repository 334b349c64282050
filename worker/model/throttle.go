package model

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"sync"
	"time"

	"mars/configs"
)

// SharedThrottle holds back all clients of this process.
var SharedThrottle = NewThrottle()

// NewThrottle returns a throttle that holds nothing back yet.
func NewThrottle() *Throttle { return &Throttle{now: time.Now, sleep: sleep} }

// ThrottleKey names an endpoint to a Throttle. Providers limit each account by itself, so the API key is part of it.
func ThrottleKey(e configs.Endpoint) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(hostOf(e)+" "+e.APIKey)))
}

func hostOf(e configs.Endpoint) string {
	address, err := url.Parse(e.URL)
	if err != nil {
		return ""
	}
	return address.Host
}

// Throttle keeps jobs away from an endpoint that has asked one of them to slow down.
type Throttle struct {
	now   func() time.Time
	sleep func(context.Context, time.Duration) error

	mu sync.Mutex
	// until holds the end of every pause, and ownUntil that of the pauses which a provider asked of this process.
	until, ownUntil map[string]time.Time
}

// Pause holds back requests to an endpoint for d, as another process was asked to. It never shortens a pause.
func (t *Throttle) Pause(endpoint string, d time.Duration) { t.extend(&t.until, endpoint, d) }

// OwnPauses returns what is left of the pauses that providers asked of this process, for it to pass on.
func (t *Throttle) OwnPauses() map[string]time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	pauses := map[string]time.Duration{}
	for endpoint, until := range t.ownUntil {
		if left := until.Sub(t.now()); left > 0 {
			pauses[endpoint] = left
		}
	}
	return pauses
}

// Left returns how long requests to an endpoint are still held back.
func (t *Throttle) Left(endpoint string) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return max(t.until[endpoint].Sub(t.now()), 0)
}

func (t *Throttle) pauseOwn(endpoint string, d time.Duration) {
	t.extend(&t.until, endpoint, d)
	t.extend(&t.ownUntil, endpoint, d)
}

func (t *Throttle) extend(ends *map[string]time.Time, endpoint string, d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if *ends == nil {
		*ends = map[string]time.Time{}
	}
	if until := t.now().Add(d); until.After((*ends)[endpoint]) {
		(*ends)[endpoint] = until
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
