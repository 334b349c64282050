package api_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"mars/cmd/mars/app/servetest"
	"mars/coordinator/api"
	"mars/internal/testenv"
	"mars/protocol"
)

type content struct {
	Content map[string]struct{ Schema json.RawMessage }
}

type operation struct {
	OperationID string
	Right       protocol.Right `json:"x-right"`
	WholeFleet  bool           `json:"x-whole-fleet"`
	Security    *[]any
	Parameters  []struct{ Name, In string }
	RequestBody *content
	Responses   map[string]content
}

type description struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas json.RawMessage }
}

// each calls visit with every operation as "METHOD /path".
func (d description) each(visit func(request string, op operation)) {
	for _, path := range slices.Sorted(maps.Keys(d.Paths)) {
		for _, method := range slices.Sorted(maps.Keys(d.Paths[path])) {
			visit(strings.ToUpper(method)+" "+path, d.Paths[path][method])
		}
	}
}

// check validates a JSON text against the schema that the served description gives it.
func (d description) check(c content, text string) error {
	whole := fmt.Sprintf(`{"$defs":%s,"allOf":[%s]}`, d.Components.Schemas, c.Content["application/json"].Schema)
	var schema jsonschema.Schema
	var value any
	if err := json.Unmarshal([]byte(strings.ReplaceAll(whole, "#/components/schemas/", "#/$defs/")), &schema); err != nil {
		return err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	return resolved.Validate(value)
}

// Every described operation is called on a fleet with real data, and must answer in the described shape.
func TestAnswersMatchTheDescription(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	s, d := f.Server, get[description](t, f.Server, "/openapi.json")
	d.each(func(request string, op operation) {
		sample, body := f.sample(request, op)
		if op.RequestBody != nil {
			if err := d.check(*op.RequestBody, body); err != nil {
				t.Errorf("%s takes a body that its description refuses: %v", request, err)
			}
		}
		r := send(t, s, sample, body)
		described := op.Responses[strconv.Itoa(r.status)]
		mediaType, _, _ := strings.Cut(r.header.Get("Content-Type"), ";")
		if _, ok := described.Content[mediaType]; !ok || r.status != http.StatusOK {
			t.Errorf("%s: status %d with %s: %s", request, r.status, mediaType, r.body)
			return
		}
		if mediaType != "application/json" {
			return
		}
		if err := d.check(described, r.body); err != nil {
			t.Errorf("%s: %v", request, err)
		}
		if op.OperationID != "getOpenAPI" && d.check(described, `{"unheard_of":1}`) == nil {
			t.Errorf("%s: its schema admits anything", request)
		}
		if strings.Contains(request, "{id}") {
			r := send(t, s, strings.Replace(request, "{id}", "404", 1), body)
			if err := d.check(op.Responses["default"], r.body); err != nil || r.status != http.StatusNotFound {
				t.Errorf("%s with an unknown id: status %d, %v", request, r.status, err)
			}
		}
	})
}

func TestTheManualHasEveryOperationAndParameter(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/api.md")
	testenv.Must(t, err)
	rows := map[string]string{}
	for line := range strings.Lines(string(manual)) {
		if cells := strings.Split(line, "`"); strings.HasPrefix(line, "| `GET /") || strings.HasPrefix(line, "| `POST /") {
			rows[cells[1]] = line
		}
	}
	get[description](t, servetest.Start(t), "/openapi.json").each(func(request string, op operation) {
		row, ok := rows[request]
		if !ok {
			t.Errorf("docs/api.md has no row for %s", request)
		}
		if ok && op.Right != "" && !strings.Contains(row, "| "+string(op.Right)) {
			t.Errorf("docs/api.md: the row of %s lacks the right %s", request, op.Right)
		}
		for _, p := range op.Parameters {
			if ok && p.In == "query" && !strings.Contains(row, "`"+p.Name) {
				t.Errorf("docs/api.md: the row of %s lacks %s", request, p.Name)
			}
		}
		delete(rows, request)
	})
	for request := range rows {
		t.Errorf("docs/api.md has %s, which %s/openapi.json lacks", request, api.Prefix)
	}
}
