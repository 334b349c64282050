package broker

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
)

// maxNameBytes leaves room for the random part of a worker's id.
const maxNameBytes = 100

var errNotIssued = errors.New("no such credentials")

// Grant limits the jobs that a worker may take. An empty field sets no limit.
type Grant struct {
	Kinds   []protocol.Kind  `json:"kinds,omitempty"`
	Profile protocol.Profile `json:"execution_profile,omitempty"`
}

// issued is what the home keeps of a worker's credentials. Its file has the password's digest on
// the first line, and then the grant as JSON.
type issued struct {
	digest []byte
	grant  Grant
}

func readIssued(h home.Home, name string) (stored issued, err error) {
	if !protocol.IsToken(name) {
		return stored, errNotIssued
	}
	data, err := os.ReadFile(digestFile(h, name))
	if errors.Is(err, fs.ErrNotExist) {
		return stored, errNotIssued
	}
	var grant []byte
	if stored.digest, grant, _ = bytes.Cut(data, []byte("\n")); len(grant) > 0 {
		err = json.Unmarshal(grant, &stored.grant)
	}
	return stored, err
}

// Limit cuts what a worker offers down to what its credentials grant. It refuses a worker whose credentials are revoked.
func Limit(h home.Home, w protocol.Worker) (protocol.Worker, error) {
	name := protocol.CredentialsOf(w.ID)
	if name == "" {
		return w, nil
	}
	stored, err := readIssued(h, name)
	if errors.Is(err, errNotIssued) {
		return w, &bus.Refusal{Reason: fmt.Sprintf("the credentials %s have been revoked", name)}
	}
	if kinds := stored.grant.Kinds; len(kinds) > 0 {
		w.Kinds = slices.DeleteFunc(w.Kinds, func(kind protocol.Kind) bool { return !slices.Contains(kinds, kind) })
	}
	if most := stored.grant.Profile; most != "" && !most.Admits(w.Profile) {
		w.Profile = most
	}
	w.Embedded = false
	return w, err
}

func operatorCredentials(h home.Home) (bus.Credentials, error) {
	password, err := home.Secret(h.Path("secrets", "nats-operator"))
	return bus.Credentials{Name: bus.Operator, Password: password}, err
}

// LocalCredentials are for a worker that shares the coordinator's home.
func LocalCredentials(h home.Home) (*bus.Credentials, error) {
	creds, err := operatorCredentials(h)
	if err != nil {
		return nil, err
	}
	if identity, err := os.ReadFile(identityFile(h)); err == nil {
		creds.CA = certificateOf(identity)
	}
	return &creds, nil
}

// Issue makes credentials for a new worker, and the fleet's certificate if there is none yet.
// Only a digest of the password stays in the home.
func Issue(h home.Home, name string, grant Grant) (*bus.Credentials, error) {
	if !protocol.IsToken(name) || len(name) > maxNameBytes || name == bus.Operator {
		return nil, failure.New(failure.Usage, "%q cannot name a worker", name).
			Try("use up to %d letters, digits, - and _, and not %q", maxNameBytes, bus.Operator)
	}
	if _, err := os.Stat(digestFile(h, name)); err == nil {
		return nil, failure.New(failure.Refused, "credentials named %s exist", name).
			Try("choose another name, or run `mars creds revoke %s` first", name)
	}
	identity, err := ensureIdentity(h)
	if err != nil {
		return nil, err
	}
	creds := &bus.Credentials{Name: name, Password: rand.Text(), CA: certificateOf(identity)}
	limits, _ := json.Marshal(grant) // strings
	return creds, home.WriteFile(digestFile(h, name), fmt.Appendf(nil, "%s\n%s\n", digest(creds.Password), limits))
}

// Revoke withdraws the named credentials. A running server then ends their connections.
func Revoke(h home.Home, name string) error {
	err := fs.ErrNotExist
	if protocol.IsToken(name) {
		err = os.Remove(digestFile(h, name))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return failure.New(failure.NotFound, "no credentials are named %q", name)
	}
	return err
}

func digestFile(h home.Home, name string) string { return h.Path("secrets", "workers", name) }

// digest needs no salt or stretching: passwords are 128 random bits.
func digest(password string) []byte { return fmt.Appendf(nil, "%x", sha256.Sum256([]byte(password))) }
