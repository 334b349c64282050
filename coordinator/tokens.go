package coordinator

import (
	"cmp"
	"context"
	"slices"

	"mars/coordinator/auth"
	"mars/internal/failure"
	"mars/protocol"
)

// CreateToken implements protocol.TokenService. The token is limited to its repos by their ids, so it follows a repo that moves.
func (s *Service) CreateToken(ctx context.Context, req protocol.TokenRequest) (protocol.NewToken, error) {
	ids := make([]string, len(req.Repos))
	for i, name := range req.Repos {
		r, err := s.storedRepo(ctx, name, false)
		if err != nil {
			return protocol.NewToken{}, err
		}
		ids[i] = r.ID
	}
	req.Repos = slices.Compact(slices.Sorted(slices.Values(ids)))
	return auth.CreateToken(ctx, s.c.databases.Ledger, req, s.by.Name)
}

// Tokens implements protocol.TokenService.
func (s *Service) Tokens(ctx context.Context) ([]protocol.Token, error) {
	return s.c.databases.Ledger.Tokens(ctx)
}

// RevokeToken implements protocol.TokenService.
func (s *Service) RevokeToken(ctx context.Context, name string) (protocol.Token, error) {
	token, err := s.c.databases.Ledger.RevokeToken(ctx, name)
	if token == nil {
		unknown := failure.New(failure.NotFound, "no token is named %q", name).Try("`mars tokens list` shows them")
		return protocol.Token{}, cmp.Or[error](err, unknown)
	}
	s.c.Log.Info().Str("token", name).Str("by", s.by.Name).Msg("token revoked")
	return *token, nil
}
