package broker

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
)

const operatorName = "operator"

func operatorCredentials(h home.Home) (bus.Credentials, error) {
	password, err := home.Secret(h.Path("secrets", "nats-operator"))
	return bus.Credentials{Name: operatorName, Password: password}, err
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
func Issue(h home.Home, name string) (*bus.Credentials, error) {
	if !protocol.IsToken(name) || name == operatorName {
		return nil, failure.New(failure.Usage, "%q cannot name a worker", name).Try("use letters, digits, - and _, and not %q", operatorName)
	}
	if _, err := os.Stat(digestFile(h, name)); err == nil {
		return nil, failure.New(failure.Refused, "credentials named %s exist", name).Try("choose another name, or run `mars creds revoke %s` first", name)
	}
	identity, err := ensureIdentity(h)
	if err != nil {
		return nil, err
	}
	creds := &bus.Credentials{Name: name, Password: rand.Text(), CA: certificateOf(identity)}
	return creds, home.WriteFile(digestFile(h, name), digest(creds.Password))
}

// Revoke refuses the named credentials from their next connection on.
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
func digest(password string) []byte { return fmt.Appendf(nil, "%x\n", sha256.Sum256([]byte(password))) }
