package api

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"mars/internal/failure"
	"mars/protocol"
)

// The parts of OpenAPI 3.1 that the description uses.
type (
	document struct {
		OpenAPI    string                             `json:"openapi"`
		Info       documentInfo                       `json:"info"`
		Security   []requirement                      `json:"security"`
		Paths      map[string]map[string]docOperation `json:"paths"`
		Components components                         `json:"components"`
	}
	documentInfo struct {
		Title   string `json:"title"`
		Version string `json:"version"`
	}
	requirement map[string][]string
	components  struct {
		Schemas         map[string]*jsonschema.Schema `json:"schemas"`
		SecuritySchemes map[string]securityScheme     `json:"securitySchemes"`
	}
	securityScheme struct {
		Type        string `json:"type"`
		Scheme      string `json:"scheme"`
		Description string `json:"description"`
	}
	docOperation struct {
		ID      string `json:"operationId"`
		Summary string `json:"summary"`
		// Right is the least right that a token needs. WholeFleet refuses a token that is limited to some repos.
		Right      protocol.Right     `json:"x-right,omitempty"`
		WholeFleet bool               `json:"x-whole-fleet,omitempty"`
		Security   []requirement      `json:"security,omitzero"` // an empty list means none is needed
		Parameters []docParameter     `json:"parameters,omitempty"`
		Body       *payload           `json:"requestBody,omitempty"`
		Responses  map[string]payload `json:"responses"`
	}
	docParameter struct {
		Name        string             `json:"name"`
		In          string             `json:"in"`
		Description string             `json:"description,omitempty"`
		Required    bool               `json:"required,omitempty"`
		Schema      *jsonschema.Schema `json:"schema"`
	}
	payload struct {
		Description string               `json:"description,omitempty"`
		Required    bool                 `json:"required,omitempty"`
		Content     map[string]mediaType `json:"content"`
	}
	mediaType struct {
		Schema *jsonschema.Schema `json:"schema"`
	}
)

// valueSchemas says what Go's types alone do not.
var valueSchemas = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[json.RawMessage]():        {Description: "Any JSON value."},
	reflect.TypeFor[time.Time]():              {Type: "string", Format: "date-time"},
	reflect.TypeFor[protocol.Kind]():          oneOf(protocol.Kinds),
	reflect.TypeFor[protocol.State]():         oneOf(protocol.States),
	reflect.TypeFor[protocol.Profile]():       oneOf(protocol.Profiles),
	reflect.TypeFor[protocol.Right]():         oneOf(protocol.Rights),
	reflect.TypeFor[protocol.WorkflowState](): oneOf(protocol.WorkflowStates),
	reflect.TypeFor[protocol.Trust]():         oneOf(protocol.TrustLevels),
}

func oneOf[T ~string](values []T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	return schema
}

func (s *Server) openAPI(request) (json.RawMessage, error) {
	d := describer{schemas: map[string]*jsonschema.Schema{}}
	paths := map[string]map[string]docOperation{}
	for _, r := range s.routes() {
		if paths[Prefix+r.path] == nil {
			paths[Prefix+r.path] = map[string]docOperation{}
		}
		paths[Prefix+r.path][strings.ToLower(r.method)] = d.operation(r)
	}
	maps.Copy(paths, d.unversioned())
	data, err := json.Marshal(document{
		OpenAPI: "3.1.0", Info: documentInfo{"mars", s.Version}, Security: []requirement{{"token": {}}}, Paths: paths,
		Components: components{d.schemas, map[string]securityScheme{
			"token": {"http", "bearer", "A token from `mars tokens create`, or the content of secrets/api-token under the mars home."},
		}},
	})
	return data, errors.Join(d.err, err)
}

// describer collects the named schemas that the operations refer to.
type describer struct {
	schemas map[string]*jsonschema.Schema
	err     error
}

func (d *describer) operation(r route) docOperation {
	op := docOperation{ID: r.name, Summary: r.summary, Right: r.access.right, WholeFleet: r.access.wholeFleet}
	op.Responses = map[string]payload{
		"200":     d.payload("Done.", r.answer),
		"default": d.payload("A failure, with what to try.", reflect.TypeFor[failure.Body]()),
	}
	if strings.Contains(r.path, "{id}") {
		op.Parameters = append(op.Parameters, docParameter{Name: "id", In: "path", Required: true, Schema: &jsonschema.Schema{Type: "string"}})
	}
	for _, p := range r.params {
		op.Parameters = append(op.Parameters, docParameter{Name: p.name, In: "query", Description: p.help, Schema: p.schema()})
	}
	if r.body != nil {
		op.Body = new(d.payload("", r.body))
		op.Body.Required = true
	}
	return op
}

// unversioned describes the paths outside Prefix.
func (d *describer) unversioned() map[string]map[string]docOperation {
	healthy, unhealthy := d.payload("Yes.", reflect.TypeFor[Health]()), d.payload("No.", reflect.TypeFor[Health]())
	text := payload{Description: "The text format.", Content: map[string]mediaType{"text/plain": {&jsonschema.Schema{Type: "string"}}}}
	return map[string]map[string]docOperation{
		"/healthz": {"get": {
			ID: "isAlive", Summary: "Ask whether the process answers.", Security: []requirement{}, Responses: map[string]payload{"200": healthy},
		}},
		"/readyz": {"get": {
			ID: "isReady", Summary: "Ask whether the server takes jobs.", Security: []requirement{},
			Responses: map[string]payload{"200": healthy, "503": unhealthy},
		}},
		"/metrics": {"get": {
			ID: "scrape", Summary: "Get the Prometheus metrics.", Right: scraping.right, WholeFleet: scraping.wholeFleet,
			Responses: map[string]payload{"200": text},
		}},
	}
}

func (d *describer) payload(description string, t reflect.Type) payload {
	return payload{Description: description, Content: map[string]mediaType{"application/json": {d.schema(t)}}}
}

func (d *describer) schema(t reflect.Type) *jsonschema.Schema {
	if known := valueSchemas[t]; known != nil {
		return known
	}
	if t.Kind() == reflect.Slice {
		return &jsonschema.Schema{Type: "array", Items: d.schema(t.Elem())}
	}
	name := t.Name()
	if t == reflect.TypeFor[failure.Body]() {
		name = "Failure"
	}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: valueSchemas})
	d.schemas[name], d.err = schema, errors.Join(d.err, err)
	return &jsonschema.Schema{Ref: "#/components/schemas/" + name}
}

func (p param) schema() *jsonschema.Schema {
	if p.most == 0 {
		return oneOf(p.choices)
	}
	return &jsonschema.Schema{
		Type: "integer", Minimum: new(float64(p.least)), Maximum: new(float64(p.most)), Default: json.RawMessage(strconv.Itoa(p.fallback)),
	}
}
