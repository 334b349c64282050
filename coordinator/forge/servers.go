package forge

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"

	"mars/configs"
	"mars/internal/failure"
	"mars/internal/lazy"
	"mars/internal/plain"
)

// Server is a forge from the operator's settings.
type Server struct {
	Forge
	Settings configs.Forge
	// URL is the address of the front page, with no slash at its end.
	URL string

	mu   sync.Mutex
	self string
}

// Servers are all the forges that mars may talk to. A repo's remote only chooses among them.
type Servers []*Server

// NewServers contacts nothing. A credential that is missing or wrong shows when it is first needed.
func NewServers(settings configs.Forges) Servers {
	return convert(settings, func(f configs.Forge) *Server {
		s := &Server{Settings: f, URL: strings.TrimRight(f.URL, "/")}
		switch {
		case f.Kind == configs.Gitea:
			s.Forge = newGitea(s.URL, s.token)
		case f.Kind == configs.GitLab:
			s.Forge = newGitLab(s.URL, s.token)
		case f.AppID != "":
			s.Forge = newGitHubApp(s.URL, f.AppID, f.PrivateKeyFile)
		default:
			s.Forge = newGitHub(s.URL, s.token)
		}
		return s
	})
}

func (s *Server) token(context.Context) (string, error) {
	if s.Settings.Token == "" {
		return "", failure.New(failure.Refused, "there is no token for %s: the variable %s is empty", s.URL, s.Settings.TokenEnv).
			Try("set it where `mars serve` runs")
	}
	return s.Settings.Token, nil
}

// Self asks the forge only once.
func (s *Server) Self(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.self == "" {
		self, err := s.Forge.Self(ctx)
		if err != nil {
			return "", err
		}
		s.self = self
	}
	return s.self, nil
}

// Repo is a repo on a forge.
type Repo struct {
	*Server
	Path string
}

// CloneURL is where git reaches the repo over HTTP.
func (r Repo) CloneURL() string { return r.URL + "/" + r.Path + ".git" }

var (
	// scpForm is git's short form of an SSH URL, such as git@host:owner/name.git.
	scpForm     = lazy.Regexp(`^([^/@:]+@)?([^/@:]+):([^/].*)$`)
	pathSegment = lazy.Regexp(`^[\w.+-]*[\w+-][\w.+-]*$`)
)

// Locate finds the forge that a URL points into, and the path below it: that of a repo or of an owner.
func (servers Servers) Locate(address string) (Repo, error) {
	if u, err := url.Parse(scpForm().ReplaceAllString(address, "ssh://$2/$3")); err == nil {
		for _, s := range servers {
			path, ok := s.pathOf(u)
			path = strings.TrimSuffix(strings.Trim(path, "/"), ".git")
			if ok && !slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return !pathSegment().MatchString(part) }) {
				return Repo{s, path}, nil
			}
		}
	}
	return Repo{}, failure.New(failure.Refused, "%s is on none of the forges in the settings", plain.WithoutPasswords(address)).
		Try("add its server under `forges`; see docs/forges.md")
}

func (s *Server) pathOf(u *url.URL) (string, bool) {
	own, err := url.Parse(s.URL)
	switch {
	case err != nil:
		return "", false
	case u.Scheme == "ssh":
		return u.Path, strings.EqualFold(u.Hostname(), own.Hostname())
	case u.Scheme == own.Scheme && strings.EqualFold(u.Host, own.Host):
		return strings.CutPrefix(u.Path, own.Path+"/")
	}
	return "", false
}

// Thread is what has been said on an issue or a pull request.
type Thread struct {
	// Others holds the comments of everyone but mars.
	Others []Comment
	// Posted holds the keys of mars's own posts.
	Posted map[string]bool
}

// PostedUnder reports whether mars has made a post with this key, or with one below it, such as key/1.
func (t Thread) PostedUnder(key string) bool {
	for posted := range t.Posted {
		if strings.HasPrefix(posted+"/", key+"/") {
			return true
		}
	}
	return false
}

// Thread reads an issue's comments. The token may be a person's own, so only a comment with a marker counts as mars's.
func (s *Server) Thread(ctx context.Context, ref Ref) (Thread, error) {
	self, err := s.Self(ctx)
	if err != nil {
		return Thread{}, err
	}
	comments, err := s.Comments(ctx, ref)
	thread := Thread{Posted: map[string]bool{}}
	for _, c := range comments {
		if key := MarkOf(c.Body); key != "" && strings.EqualFold(c.Author.Login, self) {
			thread.Posted[key] = true
		} else {
			thread.Others = append(thread.Others, c)
		}
	}
	return thread, err
}

// CommentOnce posts a comment, unless mars has posted one with this key there.
func (s *Server) CommentOnce(ctx context.Context, ref Ref, key, body string) error {
	thread, err := s.Thread(ctx, ref)
	if err != nil || thread.Posted[key] {
		return err
	}
	return s.Comment(ctx, ref, Mark(body, key))
}
