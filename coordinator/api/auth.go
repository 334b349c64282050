package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A browser never holds the token. It gets passes: expiry times signed with the token, so the server
// stores nothing and a new token ends them all. They travel as bearer tokens and never as cookies,
// which a browser would also hand to every other port of the host.
const (
	// LinkLife is short because a link is printed, and so ends up in logs.
	LinkLife    = time.Hour
	sessionLife = 7 * 24 * time.Hour
)

// The purposes of a pass.
const (
	linkPass    = "link"
	sessionPass = "session"
)

// access names the pass that a route takes, beside the token.
type access string

const (
	tokenOnly access = ""
	signingIn access = linkPass
	signedIn  access = sessionPass
)

// SignInLink returns an address that signs a browser in to the dashboard of the server at url.
func SignInLink(url, token string) string {
	return url + "/#/sign-in?code=" + newPass(token, linkPass, time.Now().Add(LinkLife))
}

func newPass(token, purpose string, expires time.Time) string {
	claim := fmt.Sprintf("%s.%d", purpose, expires.Unix())
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(claim))
	return fmt.Sprintf("%s.%x", claim, mac.Sum(nil)[:16])
}

// readPass returns the purpose of a pass, or "" if it is not one that token signed or has expired.
func readPass(token, pass string) string {
	purpose, rest, _ := strings.Cut(pass, ".")
	seconds, _, _ := strings.Cut(rest, ".")
	unix, err := strconv.ParseInt(seconds, 10, 64)
	expires := time.Unix(unix, 0)
	if err != nil || !hmac.Equal([]byte(pass), []byte(newPass(token, purpose, expires))) || time.Now().After(expires) {
		return ""
	}
	return purpose
}

// require lets a request through if it carries the token, or the pass that need names.
func (s *Server) require(need access, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		scheme, credential, _ := strings.Cut(req.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			credential = ""
		}
		purpose := readPass(s.Token, credential)
		const remedy = "send the content of secrets/api-token, under the mars home, as a bearer token"
		switch {
		case credential != "" && hmac.Equal([]byte(credential), []byte(s.Token)), purpose != "" && purpose == string(need):
			next.ServeHTTP(w, req)
		case purpose == sessionPass:
			refuse(w, http.StatusForbidden, "a dashboard session may not do this", remedy)
		default:
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "the token is missing, wrong or expired", remedy)
		}
	})
}

// Session is what a browser keeps. It opens every route but POST /jobs and POST /session.
type Session struct {
	Pass      string    `json:"pass"`
	ExpiresAt time.Time `json:"expires_at"`
}

func (s *Server) signIn(request) (Session, error) {
	expires := time.Now().UTC().Add(sessionLife).Truncate(time.Second)
	return Session{newPass(s.Token, sessionPass, expires), expires}, nil
}
