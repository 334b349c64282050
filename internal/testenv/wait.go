package testenv

import (
	"testing"
	"time"
)

// Patience is how long a test waits for something that must happen. It is generous, since it is
// spent only when the test fails.
const Patience = 2 * time.Minute

// Receive returns the next value from a channel.
func Receive[T any](t testing.TB, from <-chan T, what string) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(Patience):
		t.Fatalf("gave up waiting for %s", what)
		panic("unreachable")
	}
}

// Until returns once a condition holds. It is for the state of other processes, which send no signal.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
