package lsp

import "errors"

// refusal is an error that a server gave as its answer.
type refusal struct {
	server, message string
	code            int64
}

func (r *refusal) Error() string { return r.server + " answers: " + r.message }

func refused(err error) bool {
	_, ok := errors.AsType[*refusal](err)
	return ok
}

// superseded reports whether the server dropped a request because its state changed.
func superseded(err error) bool {
	const requestCancelled, serverCancelled = -32800, -32802 // ContentModified lies between
	r, ok := errors.AsType[*refusal](err)
	return ok && r.code >= serverCancelled && r.code <= requestCancelled
}
