package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"

	"mars/internal/failure"
)

// readJSON takes an empty body for an empty object, and passes over a byte-order mark, which PowerShell writes.
func readJSON[T any](req *http.Request) (body T, err error) {
	data, err := io.ReadAll(req.Body)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return body, failure.New(failure.Refused, "the request is over the limit of %d KiB", tooLarge.Limit>>10).
			Try("shorten it, or name a revision in place of a diff")
	} else if err != nil {
		return body, failure.New(failure.Usage, "the request body: %w", err)
	}
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); len(data) == 0 {
		return body, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, badBody(err)
	}
	if decoder.InputOffset() < int64(len(data)) {
		return body, failure.New(failure.Usage, "the request body goes on after its JSON object").Try("send one object a request")
	}
	return body, nil
}

// badBody words a decoding error in the request's own terms, and not in Go's.
func badBody(err error) error {
	const remedy = Prefix + "/openapi.json describes the body"
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := cmp.Or(strings.TrimPrefix(wrong.Field, "Spec."), "the request body") // a request embeds its Spec
		return failure.New(failure.Usage, "%s must be %s, but is a JSON %s", field, jsonKind(wrong.Type), wrong.Value).Try(remedy)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return failure.New(failure.Usage, "the request body is not JSON at byte %d: %w", syntax.Offset, err).Try("send one JSON object")
	}
	return failure.New(failure.Usage, "the request body: %s", strings.TrimPrefix(err.Error(), "json: ")).Try(remedy)
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a whole number"
	}
}
