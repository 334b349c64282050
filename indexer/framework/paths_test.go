package framework

import (
	"strings"
	"testing"
)

func TestEachFrameworksPathsAreSpeltAlike(t *testing.T) {
	for written, want := range map[string]string{
		"checks/<uuid:code>/log/":          "/checks/{code}/log/",
		"/files/<path:name>":               "/files/{name...}",
		"/files/{name:path}":               "/files/{name...}",
		"/files/{name...}":                 "/files/{name...}",
		"/files/*name":                     "/files/{name...}",
		"/files/**":                        "/files/{rest...}",
		"/users/:id/posts/:post?":          "/users/{id}/posts/{post...}",
		"/posts/:date{[0-9]+}":             "/posts/{date}",
		"/years/{year:[0-9]{4}}":           "/years/{year}",
		"/{$}":                             "/",
		"${api.base}/x":                    "/{api...}/x",
		regexpPath(`^a/(?P<pk>\d+)/$`):     "/a/{pk}/",
		regexpPath(`^a/(b|c)/d$`):          "/a/{rest...}",
		regexpPath(`^robots\.txt$`):        "/robots.txt",
		regexpPath(`^f/(?P<name>.+)/raw$`): "/f/{rest...}",
	} {
		if got := routePath(written); got != want {
			t.Errorf("%q gave %q, want %q", written, got, want)
		}
	}
}

func TestWhichRequestsARouteTakes(t *testing.T) {
	for _, c := range []struct {
		route, request string // ~ is a computed part
		want           bool
	}{
		{"/items/{id}", "/items/7?full=1", true},
		{"/items/{id}", "http://localhost:8080/items/%d/", true},
		{"/items/{id}", "/items", false},
		{"/items/{id}", "/items/7/log", false},
		{"/items/{id}/log", "/items/~", true},
		{"/items/new", "/items/~", true},
		{"/api/v2/items", "/api/v~/items", true},
		{"/api/beta/items", "/api/v~/items", false},
		{"/api/items", "~/items", true},
		{"/users/{id}", "~/items", false},
		{"/badge/{key}.{format}", "/badge/a.svg", true},
		{"/files/{name...}", "/files/a/b/c", true},
		{"/", "/", true},
		{"/", "/a", false},
		{"/a/{rest...}", "/a" + strings.Repeat("/b", 2*maxSegments), true},
	} {
		if got := routePattern(c.route).takes(requestPattern(strings.ReplaceAll(c.request, "~", hole))); got != c.want {
			t.Errorf("%s takes %s: %v", c.route, c.request, got)
		}
	}
}
