package mcp

import (
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mars/tools"
)

// Path is where a server answers MCP.
const Path = "/mcp"

// ServeHTTP answers one request of the streamable HTTP transport, whose sender has been admitted as caller. It keeps no
// session, so each request is judged by the rights that its token has now, and a restart of the server costs a client nothing.
// It returns when no call is left running.
func ServeHTTP(w http.ResponseWriter, req *http.Request, caller tools.Caller, version string) {
	server := newServer(caller, version, handler(req.Context(), caller))
	sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true,
		// The API's guard has checked the Host. Unlike the SDK's check, it knows the names of a proxy on this host.
		DisableLocalhostProtection: true,
	}).ServeHTTP(w, req)
}
