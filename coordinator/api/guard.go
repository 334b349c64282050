package api

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"mars/configs"
)

// contentPolicy lets a page load only this server's own files. With no trusted type allowed, the
// browser itself refuses to turn a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

var securityHeaders = map[string]string{
	"Content-Security-Policy":      contentPolicy,
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
	"Referrer-Policy":              "same-origin",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cache-Control":                "no-store",
}

// guard keeps other sites' pages away from the server. A page can point its own domain at this
// address, which the Host then shows, or it can call across origins, which the Origin shows.
func guard(settings configs.Server, next http.Handler) http.Handler {
	var listed []string
	for _, host := range settings.AllowedHosts {
		listed = append(listed, hostName(host))
	}
	own := append([]string{"localhost", hostName(settings.Addr)}, listed...)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		name, origin := hostName(req.Host), req.Header.Get("Origin")
		_, notAddress := netip.ParseAddr(name)
		switch {
		case notAddress != nil && (name == "" || !slices.Contains(own, name)):
			refuse(w, http.StatusForbidden, fmt.Sprintf("this server does not answer to the host name %q", name),
				"add the name to server.allowed_hosts")
		case origin != "" && !isOwnOrigin(origin, req.Host, listed):
			refuse(w, http.StatusForbidden, fmt.Sprintf("pages from %q may not call this server", origin),
				"behind a proxy, add its name to server.allowed_hosts")
		default:
			next.ServeHTTP(w, req)
		}
	})
}

// isOwnOrigin also admits the listed names, since a proxy may replace the Host that the browser sent.
func isOwnOrigin(origin, host string, listed []string) bool {
	page, err := url.Parse(origin)
	return err == nil && page.Host != "" && (strings.EqualFold(page.Host, host) || slices.Contains(listed, hostName(page.Host)))
}

// hostName drops the port, and what else does not tell two names apart.
func hostName(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}
