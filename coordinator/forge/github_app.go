package forge

import (
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"mars/internal/failure"
)

// githubApp signs in as a GitHub App. The app proves who it is with a token that it signs itself, and trades
// that for a token of its installation on one owner's account, which lasts an hour.
type githubApp struct {
	id, keyFile string
	client      *client // speaks as the app itself

	mu     sync.Mutex
	owners map[string]*client
}

func newGitHubApp(address, id, keyFile string) *github {
	base, graphQL := githubEndpoints(address)
	app := &githubApp{id: id, keyFile: keyFile, owners: map[string]*client{}}
	app.client = &client{base: base, token: app.signedToken}
	return &github{rest: rest{app.clientFor}, graphQL: graphQL, app: app}
}

func (a *githubApp) login(ctx context.Context) (string, error) {
	var app struct {
		Slug string `json:"slug"`
	}
	err := a.client.get(ctx, "/app", &app)
	return app.Slug + "[bot]", err
}

// clientFor gives each owner a client, because each installation has its own token and its own rate limit.
func (a *githubApp) clientFor(repo string) *client {
	owner, _, _ := strings.Cut(strings.ToLower(repo), "/")
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.owners[owner] == nil {
		a.owners[owner] = &client{base: a.client.base, token: (&installation{app: a.client, owner: owner}).token, writeGap: githubWriteGap}
	}
	return a.owners[owner]
}

// signedToken is a JSON Web Token. GitHub takes one that lasts ten minutes at most, and advises dating it back a minute.
func (a *githubApp) signedToken(context.Context) (string, error) {
	key, err := readPrivateKey(a.keyFile)
	if err != nil {
		return "", failure.New(failure.Refused, "read the GitHub App's key: %w", err).
			Try("private_key_file is the .pem file from the app's page")
	}
	claims, err := json.Marshal(struct {
		Issuer   string `json:"iss"`
		IssuedAt int64  `json:"iat"`
		Expires  int64  `json:"exp"`
	}{a.id, time.Now().Add(-time.Minute).Unix(), time.Now().Add(8 * time.Minute).Unix()})
	if err != nil {
		return "", err
	}
	encode := base64.RawURLEncoding.EncodeToString
	unsigned := encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(unsigned))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
	return unsigned + "." + encode(signature), err
}

func readPrivateKey(file string) (*rsa.PrivateKey, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(data)
	if block == nil {
		return nil, fmt.Errorf("%s is not in PEM form", file)
	}
	if block.Type == "RSA PRIVATE KEY" {
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if rsaKey, ok := key.(*rsa.PrivateKey); ok || err != nil {
		return rsaKey, err
	}
	return nil, fmt.Errorf("%s holds no RSA key", file)
}

// installation keeps the token for one owner's repos.
type installation struct {
	app   *client
	owner string

	mu      sync.Mutex
	current struct {
		Token     string    `json:"token"`
		ExpiresAt time.Time `json:"expires_at"`
	}
}

func (i *installation) token(ctx context.Context) (string, error) {
	const margin = 10 * time.Minute // enough for a slow clone
	i.mu.Lock()
	defer i.mu.Unlock()
	if time.Until(i.current.ExpiresAt) > margin {
		return i.current.Token, nil
	}
	var found struct {
		ID int64 `json:"id"`
	}
	err := i.app.get(ctx, "/orgs/"+url.PathEscape(i.owner)+"/installation", &found)
	if IsNotFound(err) {
		err = i.app.get(ctx, "/users/"+url.PathEscape(i.owner)+"/installation", &found)
	}
	if IsNotFound(err) {
		return "", failure.New(failure.Refused, "the GitHub App is not installed for %s", i.owner).Try("install it from the app's page")
	} else if err != nil {
		return "", err
	}
	err = i.app.post(ctx, fmt.Sprintf("/app/installations/%d/access_tokens", found.ID), nil, &i.current)
	return i.current.Token, err
}
