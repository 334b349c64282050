// Package failure gives errors the two things that the edges need: what the user can do about
// them, and a class that decides the exit code or the HTTP status.
package failure

import (
	"errors"
	"fmt"
)

// Class sorts errors by who can mend them.
type Class int

// The classes.
const (
	Internal  Class = iota
	Usage           // the request is malformed
	NotFound        // it names something that does not exist
	Refused         // it is well formed, but not allowed as things stand
	Busy            // a limit is reached; it may work later
	Forbidden       // whoever asked lacks the right
)

// Error is an error with a class and a remedy.
type Error struct {
	Class  Class
	Remedy string
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// New formats an error of the given class, as fmt.Errorf does.
func New(class Class, format string, args ...any) *Error {
	return &Error{Class: class, Err: fmt.Errorf(format, args...)}
}

// Try sets the remedy: a short instruction, such as "run `mars serve` first".
func (e *Error) Try(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

// Describe returns the class and the remedy of err, or Internal and "" if it has none.
func Describe(err error) (Class, string) {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class, e.Remedy
	}
	return Internal, ""
}

// Is reports whether err is an error of this class.
func Is(err error, class Class) bool {
	got, _ := Describe(err)
	return err != nil && got == class
}

// Body is an error as JSON, on the command line and in the HTTP API.
type Body struct {
	Status      string `json:"status"`
	Error       string `json:"error"`
	Remediation string `json:"remediation"`
}

// JSON returns the JSON form of err.
func JSON(err error) Body {
	_, remedy := Describe(err)
	return Body{"error", err.Error(), remedy}
}

// Line returns err and its remedy as one line of text.
func Line(err error) string {
	if _, remedy := Describe(err); remedy != "" {
		return err.Error() + "; " + remedy
	}
	return err.Error()
}
