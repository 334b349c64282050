package protocol

import (
	"context"
	"slices"
	"time"
)

// Right says what a principal may ask of a coordinator.
type Right string

// The rights. Each includes those before it.
const (
	RightRead   Right = "read"   // see jobs, repos and records
	RightSubmit Right = "submit" // submit, cancel and retry jobs and workflows
	RightAdmin  Right = "admin"  // change repos, trust and tokens
)

// Rights lists the rights from least to most authority.
var Rights = []Right{RightRead, RightSubmit, RightAdmin}

// ParseRight checks the name of a right.
func ParseRight(name string) (Right, error) { return parse("right", name, Rights) }

// Admits reports whether r grants at least the authority of need.
func (r Right) Admits(need Right) bool { return atLeast(Rights, r, need) }

// Scope holds the ids of the repos that a principal may see. An empty scope is the whole fleet.
type Scope []string

// WholeFleet reports whether the scope has no limit.
func (s Scope) WholeFleet() bool { return len(s) == 0 }

// Has reports whether every one of these repos is in the scope.
func (s Scope) Has(repoIDs ...string) bool {
	return s.WholeFleet() || len(repoIDs) > 0 && !slices.ContainsFunc(repoIDs, func(id string) bool { return !slices.Contains(s, id) })
}

// Principal is whoever makes a call. Jobs, cancels and trust changes record its name.
type Principal struct {
	Name  string `json:"name"`
	Right Right  `json:"rights"`
	Repos Scope  `json:"repos"`
}

// IsOperator reports whether p may do everything. Only an operator can name a folder that the coordinator does not know yet.
func (p Principal) IsOperator() bool { return p.Right == RightAdmin && p.Repos.WholeFleet() }

// TokenService manages the named tokens with which a team shares a server.
type TokenService interface {
	// CreateToken returns the token's secret, which is not stored and cannot be read again.
	CreateToken(ctx context.Context, req TokenRequest) (NewToken, error)
	// Tokens lists the tokens that have not been revoked, by name.
	Tokens(ctx context.Context) ([]Token, error)
	// RevokeToken refuses the token from now on, with the dashboard sessions that were opened with it.
	RevokeToken(ctx context.Context, name string) (Token, error)
}

// TokenRequest describes a token to create.
type TokenRequest struct {
	Name  string `json:"name"`
	Right Right  `json:"rights"`
	// Repos limits the token to these repos. With none, it covers the whole fleet.
	Repos []string `json:"repos,omitempty"`
	// LifeSeconds is how long the token works. With 0, it works until it is revoked.
	LifeSeconds int64 `json:"life_seconds,omitempty"`
}

// Token is a named token, without its secret.
type Token struct {
	Principal
	CreatedBy string     `json:"created_by"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt *time.Time `json:"expires_at"`
}

// NewToken is a token that has just been created.
type NewToken struct {
	Token
	Secret string `json:"token"`
}
