// Package protocol defines what the coordinator, the workers and their clients exchange: jobs,
// leases, results, counters and trace events, and the subjects that carry them.
package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Version is the wire version. Both ends of a connection must speak the same one.
const Version = 2

// oldestStoredVersion is the first wire version whose messages have today's shape, or a part of it.
const oldestStoredVersion = 1

// MaxMessageBytes bounds one message. A larger result travels through the object store.
const MaxMessageBytes = 512 << 10

// MaxResultBytes bounds a result. A job whose result is larger fails.
const MaxResultBytes = 16 << 20

// MaxErrorBytes bounds the error of a report. A longer one is cut.
const MaxErrorBytes = 8 << 10

// VersionError reports a message written for another wire version.
type VersionError struct{ Got int }

func (e *VersionError) Error() string {
	return fmt.Sprintf("the message has wire version %d, but this mars speaks version %d", e.Got, Version)
}

type envelope[T any] struct {
	Version int `json:"v"`
	Body    T   `json:"body"`
}

// Encode wraps body with the wire version.
func Encode[T any](body T) ([]byte, error) {
	return json.Marshal(envelope[T]{Version, body})
}

// Decode is the inverse of Encode. Another version may give the body another shape, so a wrong
// version is reported in place of any fault in the body.
func Decode[T any](data []byte) (T, error) { return decode[T](data, Version) }

// DecodeStored is Decode for a message from a stream, where it may have waited through an upgrade.
func DecodeStored[T any](data []byte) (T, error) { return decode[T](data, oldestStoredVersion) }

func decode[T any](data []byte, oldest int) (body T, err error) {
	var outer envelope[*T]
	err = json.Unmarshal(data, &outer)
	switch {
	case (err == nil || outer.Version != 0) && (outer.Version < oldest || outer.Version > Version):
		return body, &VersionError{outer.Version}
	case err != nil:
		return body, fmt.Errorf("malformed message: %w", err)
	case outer.Body == nil:
		return body, errors.New("malformed message: it has no body")
	}
	return *outer.Body, nil
}
