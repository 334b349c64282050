package api

import (
	"context"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"mars/coordinator"
	"mars/coordinator/auth"
	"mars/internal/failure"
	"mars/protocol"
)

// route is one operation of the API.
type route struct {
	method, path  string
	name, summary string
	access        access
	params        []param
	maxBodyBytes  int64
	body, answer  reflect.Type // body is nil if the operation takes none
	handle        func(request, *http.Request) (any, error)
}

// operation makes a route that takes no body. pattern is a method and a path below Prefix.
func operation[Answer any](pattern, name string, need access, summary string, handle func(request) (Answer, error), params ...param) route {
	method, path, _ := strings.Cut(pattern, " ")
	return route{
		method: method, path: path, name: name, summary: summary, access: need, params: params,
		maxBodyBytes: protocol.MaxMessageBytes, answer: reflect.TypeFor[Answer](),
		handle: func(req request, _ *http.Request) (any, error) { return handle(req) },
	}
}

// operationWith makes a route that takes a JSON body.
func operationWith[Body, Answer any](pattern, name string, need access, summary string, handle func(request, Body) (Answer, error)) route {
	r := operation[Answer](pattern, name, need, summary, nil)
	r.body = reflect.TypeFor[Body]()
	r.handle = func(req request, raw *http.Request) (any, error) {
		body, err := readJSON[Body](raw)
		if err != nil {
			return nil, err
		}
		return handle(req, body)
	}
	return r
}

func (r route) takingUpTo(bodyBytes int64) route {
	r.maxBodyBytes = bodyBytes
	return r
}

func (r route) serve(w http.ResponseWriter, raw *http.Request, req request) {
	raw.Body = http.MaxBytesReader(w, raw.Body, r.maxBodyBytes)
	query, err := r.checkQuery(raw.URL.RawQuery)
	var answer any
	if err == nil {
		req.id, req.query = raw.PathValue("id"), query
		answer, err = r.handle(req, raw)
	}
	if err != nil {
		writeError(w, err)
		return
	}
	writeJSON(w, http.StatusOK, answer)
}

// checkQuery refuses a parameter that the route lacks: a misspelt filter would otherwise match everything.
func (r route) checkQuery(raw string) (url.Values, error) {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return nil, failure.New(failure.Usage, "the query: %w", err)
	}
	for name, values := range query {
		at := slices.IndexFunc(r.params, func(p param) bool { return p.name == name })
		switch {
		case at < 0:
			return nil, failure.New(failure.Usage, "%s %s has no parameter %q", r.method, r.path, name).
				Try("%s/openapi.json lists the parameters", Prefix)
		case len(values) > 1:
			return nil, failure.New(failure.Usage, "%s is given more than once", name)
		}
		if err := r.params[at].check(values[0]); err != nil {
			return nil, err
		}
	}
	return query, nil
}

// param is a query parameter: a whole number if most is set, else one of choices, else any text.
// An empty value is the same as none.
type param struct {
	name, help            string
	fallback, least, most int
	choices               []string
}

func (p param) check(value string) error {
	if value == "" {
		return nil
	}
	if n, err := strconv.Atoi(value); p.most > 0 && (err != nil || n < p.least || n > p.most) {
		return failure.New(failure.Usage, "%s must be a whole number from %d to %d", p.name, p.least, p.most)
	}
	if p.choices != nil && !slices.Contains(p.choices, value) {
		return failure.New(failure.Usage, "unknown %s %q: use one of %s", p.name, value, strings.Join(p.choices, ", "))
	}
	return nil
}

func names[T ~string](values []T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}

// request is what a handler gets, after the checks.
type request struct {
	ctx context.Context
	// service is the coordinator as the caller may see it.
	service    *coordinator.Service
	caller     auth.Caller
	credential string
	id         string // the {id} of the path
	query      url.Values
}

func (r request) text(p param) string { return r.query.Get(p.name) }

func (r request) isTrue(p param) bool { return r.text(p) == "true" }

func (r request) number(p param) int {
	if n, err := strconv.Atoi(r.text(p)); err == nil {
		return n
	}
	return p.fallback
}
