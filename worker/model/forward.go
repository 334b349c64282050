package model

import (
	"context"
	"errors"
	"net/http"
)

// Forwarded is a server's answer to a request that another program wrote.
type Forwarded struct {
	Status            int
	ContentType, Body string
	Reply             Reply
}

// Forward sends a model call that another program wrote in the client's API. It adds the key, and
// waits out faults as Complete does. The answer is returned only once it is whole, so that its usage
// is known before anyone acts on it. With an *Error, the answer holds the server's complaint.
// Calls of Forward may overlap.
func (c *Client) Forward(ctx context.Context, header http.Header, body []byte) (Forwarded, error) {
	var raw answer
	reply, err := c.persist(ctx, call{c.api.path(), header, body}, &raw, func(*Error) bool { return false })
	if fault, ok := errors.AsType[*Error](err); ok {
		return Forwarded{Status: max(fault.meant, http.StatusBadRequest), ContentType: "application/json", Body: string(fault.body)}, err
	}
	return Forwarded{http.StatusOK, raw.contentType, c.cfg.Redact(raw.body.String()), reply}, err
}

// Final reports whether no other request would fare better. After a fault that is not final, an
// agent may shorten its conversation, or leave out a field, and go on.
func (e *Error) Final() bool { return e.Kind == Unavailable || e.Unauthorized() || e.remedy != "" }
