package api

import (
	"net/http"
	"strings"
	"time"

	"mars/coordinator/auth"
	"mars/internal/failure"
	"mars/protocol"
)

// access says who may call a route.
type access struct {
	right protocol.Right
	// wholeFleet refuses a token that is limited to some repos.
	wholeFleet bool
	// pass is the kind of pass that the route takes beside a token. A session acts within its token's rights,
	// but takes no admin route: with a token or a link of its own making, it would outlive its sign-out.
	pass auth.Purpose
}

var (
	read      = access{right: protocol.RightRead, pass: auth.Session}
	submit    = access{right: protocol.RightSubmit, pass: auth.Session}
	admin     = access{right: protocol.RightAdmin}
	operator  = access{right: protocol.RightAdmin, wholeFleet: true}
	signingIn = access{right: protocol.RightRead, pass: auth.Link}
	scraping  = access{right: protocol.RightRead, pass: auth.Session, wholeFleet: true}
)

func (a access) byTokenOnly() access {
	a.pass = ""
	return a
}

// check returns why a caller may not have this access, if it may not.
func (a access) check(caller auth.Caller) error {
	switch {
	case caller.Showed == auth.Link && a.pass != auth.Link:
		return auth.ErrUnknown
	case caller.Showed == auth.Session && a.pass != auth.Session:
		return failure.New(failure.Forbidden, "a dashboard session may not do this").Try("send a token")
	case !caller.Right.Admits(a.right):
		return failure.New(failure.Forbidden, "this needs the right %s, and the token %s has %s", a.right, caller.Name, caller.Right).
			Try("ask an admin for another token")
	case a.wholeFleet && !caller.Repos.WholeFleet():
		return failure.New(failure.Forbidden, "this concerns the whole fleet, and the token %s is limited to some repos", caller.Name).
			Try("ask an admin for another token")
	}
	return nil
}

// require calls next for a request whose caller has the access. Credentials travel as bearer tokens
// and never as cookies, which a browser would also hand to every other port of the host.
func (s *Server) require(need access, next func(http.ResponseWriter, *http.Request, request)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, raw *http.Request) {
		scheme, credential, _ := strings.Cut(raw.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			credential = ""
		}
		caller, err := s.Auth.Authenticate(raw.Context(), credential)
		if err == nil {
			err = need.check(caller)
		}
		if err != nil {
			writeError(w, err)
			return
		}
		next(w, raw, request{ctx: raw.Context(), service: s.Coordinator.As(caller.Principal), caller: caller, credential: credential})
	})
}

func getCaller(req request) (protocol.Principal, error) {
	caller := req.caller.Principal
	caller.Repos = append(protocol.Scope{}, caller.Repos...)
	return caller, nil
}

// Pass is what a browser holds in place of a token: the code of a sign-in link, or a session.
type Pass struct {
	Pass      string    `json:"pass"`
	ExpiresAt time.Time `json:"expires_at"`
}

func (s *Server) newPass(purpose auth.Purpose) func(request) (Pass, error) {
	return func(req request) (Pass, error) {
		secret, expires, err := s.Auth.NewPass(req.ctx, req.caller, purpose)
		return Pass{secret, expires}, err
	}
}

func (s *Server) signOut(req request) (Done, error) { return done, s.Auth.EndPass(req.ctx, req.caller) }
