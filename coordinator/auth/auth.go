// Package auth decides who a caller of the HTTP API is.
//
// There are three kinds of credential. The home token, a file that only the operator can read, may do
// everything. A named token has a right and may be limited to some repos. A pass is what a browser
// holds instead of a token: a sign-in link, which works once, or the session that the link is traded
// for. A pass stands for the token that it was made with, and stops working when that token does.
//
// Secrets are random, and only their SHA-256 hashes are stored. Every request looks its credential
// up afresh, so a revocation holds at once.
package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"sync"
	"time"

	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/lazy"
	"mars/protocol"
)

// Purpose says what kind of credential a caller showed.
type Purpose string

// The purposes.
const (
	Token   Purpose = "token"
	Link    Purpose = "link"
	Session Purpose = "session"
)

// passLife is short for a link, since a link is printed and so ends up in logs.
var passLife = map[Purpose]time.Duration{Link: time.Hour, Session: 7 * 24 * time.Hour}

// maxTokenLife keeps an expiry time within what time.Duration can hold.
const maxTokenLife = 100 * 365 * 24 * time.Hour

// tokenName has no colon, which the names of the coordinator's own principals have.
var tokenName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

// ErrUnknown means that a credential is missing, wrong, expired, revoked or used up.
var ErrUnknown = errors.New("the token is missing, wrong, expired or revoked")

// Operator is whoever can read the mars home: the user who runs this process.
var Operator = sync.OnceValue(func() protocol.Principal {
	name := "uid " + strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	return protocol.Principal{Name: name, Right: protocol.RightAdmin}
})

// System is the principal of something that the coordinator does by itself, such as "schedule".
func System(duty string) protocol.Principal {
	return protocol.Principal{Name: "mars:" + duty, Right: protocol.RightAdmin}
}

func hash(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// newSecret starts with a fixed text, by which a secret scanner can recognise it.
func newSecret(purpose Purpose) string { return "mars_" + string(purpose) + "_" + rand.Text() }

// CreateToken stores a new token, whose repos req names by their ids.
func CreateToken(ctx context.Context, ledger *store.Ledger, req protocol.TokenRequest, by string) (protocol.NewToken, error) {
	var created protocol.NewToken
	if _, err := protocol.ParseRight(string(req.Right)); err != nil {
		return created, failure.New(failure.Usage, "%w", err)
	}
	switch {
	case !tokenName().MatchString(req.Name):
		return created, failure.New(failure.Usage, "%q cannot be a token's name", req.Name).Try("use up to 64 letters, digits and . _ @ -")
	case req.Name == Operator().Name:
		return created, failure.New(failure.Refused, "%q is the name under which the server's own user is recorded", req.Name).
			Try("choose another name")
	case req.LifeSeconds < 0 || req.LifeSeconds > int64(maxTokenLife.Seconds()):
		return created, failure.New(failure.Usage, "a token's life must be between a second and 100 years")
	}
	created.Principal = protocol.Principal{Name: req.Name, Right: req.Right, Repos: append(protocol.Scope{}, req.Repos...)}
	created.Secret, created.CreatedBy, created.CreatedAt = newSecret(Token), by, time.Now().UTC()
	if req.LifeSeconds > 0 {
		created.ExpiresAt = new(created.CreatedAt.Add(time.Duration(req.LifeSeconds) * time.Second))
	}
	added, err := ledger.AddToken(ctx, hash(created.Secret), created.Token)
	if err == nil && !added {
		err = failure.New(failure.Refused, "a token named %s exists", req.Name).Try("choose another name, or revoke that token first")
	}
	return created, err
}

// Caller is a principal with the credential that it showed.
type Caller struct {
	protocol.Principal
	Showed Purpose

	tokenHash, passHash string
}

// Authenticator checks credentials, and makes and ends passes.
type Authenticator struct {
	ledger        *store.Ledger
	homeTokenHash string
}

// NewAuthenticator returns an Authenticator for the tokens of a ledger and the home token.
func NewAuthenticator(ledger *store.Ledger, homeToken string) *Authenticator {
	return &Authenticator{ledger, hash(homeToken)}
}

// Authenticate returns the caller who holds a credential, or ErrUnknown.
func (a *Authenticator) Authenticate(ctx context.Context, credential string) (Caller, error) {
	if credential == "" {
		return Caller{}, ErrUnknown
	}
	// Comparing hashes, and not secrets, gives nothing away by the time that it takes.
	caller := Caller{Showed: Token, tokenHash: hash(credential)}
	if caller.tokenHash != a.homeTokenHash {
		pass, err := a.ledger.Pass(ctx, caller.tokenHash)
		if err != nil {
			return Caller{}, err
		}
		if pass != nil && time.Now().Before(pass.ExpiresAt) {
			caller = Caller{Showed: Purpose(pass.Purpose), tokenHash: pass.TokenHash, passHash: pass.Hash}
		}
	}
	if caller.tokenHash == a.homeTokenHash {
		caller.Principal = Operator()
		return caller, nil
	}
	token, err := a.ledger.Token(ctx, caller.tokenHash)
	if token == nil || token.ExpiresAt != nil && time.Now().After(*token.ExpiresAt) {
		return Caller{}, cmp.Or(err, ErrUnknown)
	}
	caller.Principal = token.Principal
	return caller, nil
}

// NewPass returns a link or a session that stands for the caller's token. A link that the caller showed is used up.
func (a *Authenticator) NewPass(ctx context.Context, caller Caller, purpose Purpose) (secret string, expires time.Time, err error) {
	if caller.Showed == Link {
		if err := a.EndPass(ctx, caller); err != nil {
			return "", expires, err
		}
	}
	secret, expires = newSecret(purpose), time.Now().UTC().Add(passLife[purpose]).Truncate(time.Second)
	pass := store.Pass{Hash: hash(secret), Purpose: string(purpose), TokenHash: caller.tokenHash, ExpiresAt: expires}
	return secret, expires, a.ledger.AddPass(ctx, pass)
}

// EndPass refuses from now on the pass that the caller showed. It returns ErrUnknown if that had just been done.
func (a *Authenticator) EndPass(ctx context.Context, caller Caller) error {
	if caller.Showed == Token {
		return nil
	}
	if deleted, err := a.ledger.DeletePass(ctx, caller.passHash); !deleted {
		return cmp.Or(err, ErrUnknown)
	}
	return nil
}
