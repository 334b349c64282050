// Package web is the dashboard: plain ES modules and style sheets, embedded as they are written.
//
// The files hold no data, so anyone may fetch them. The pages get everything from the HTTP API, and
// are Preact components written with htm (assets/vendor), which sets every string as text.
package web

import (
	"embed"
	"net/http"
	"path"
	"strings"
)

//go:embed assets
var assets embed.FS

// contentTypes is fixed because browsers refuse a module of any other type, and the host's own
// table may say anything.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".txt":  "text/plain; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Handler serves the dashboard's files. Its pages are fragments of the one address /.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, req *http.Request) {
		name := req.URL.Path
		if strings.HasSuffix(name, "/") {
			name += "index.html"
		}
		content, err := assets.ReadFile("assets" + name)
		if err != nil || contentTypes[path.Ext(name)] == "" {
			http.NotFound(w, req)
			return
		}
		w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
		_, _ = w.Write(content) // fails only if the client has gone
	})
	return mux
}
