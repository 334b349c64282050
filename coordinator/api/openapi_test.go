package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"mars/cmd/mars/app/servetest"
	"mars/coordinator/api"
	"mars/coordinator/store"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
)

type content struct {
	Content map[string]struct{ Schema json.RawMessage }
}

type operation struct {
	OperationID string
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
	for path, methods := range d.Paths {
		for method, op := range methods {
			visit(strings.ToUpper(method)+" "+path, op)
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
	s := servetest.Start(t, modeltest.Write("new.go", "package calc\n"), modeltest.End("completed"))
	root := testenv.Repo(t, servetest.Project)
	repoID, done := s.Index(root).RepoID, s.Finish(s.Engineer(root, "Add a file."))
	held, cancelled := s.Engineer(root, servetest.Hold), s.Engineer(root, servetest.Hold)
	_, err := s.Cancel(t.Context(), cancelled.ID)
	testenv.Must(t, err)
	s.Finish(cancelled)
	s.Record(root, func(db *store.Store) error {
		return db.AddCheck(t.Context(), protocol.Check{Name: "tests", Role: "qa", Command: []string{"true"}, Time: time.Now()})
	})
	s.AddReports("a report")

	ids := map[string]string{
		"getJob": done.ID, "getJobTrace": done.ID, "getJobDiff": done.ID, "cancelJob": held.ID, "retryJob": cancelled.ID,
		"getRepo": repoID, "getRepoGraph": repoID, "refreshRepo": repoID, "indexRepo": repoID, "findImpact": repoID, "getReport": "1",
	}
	bodies := map[string]string{"submitJob": fmt.Sprintf(`{"kind":"index","repo":%q}`, repoID), "findImpact": `{"paths":["calc.go"]}`}
	d := get[description](t, s, "/openapi.json")
	d.each(func(request string, op operation) {
		body := bodies[op.OperationID]
		if op.RequestBody != nil {
			if err := d.check(*op.RequestBody, body); err != nil {
				t.Errorf("%s takes a body that its description refuses: %v", request, err)
			}
		}
		r := send(t, s, strings.Replace(request, "{id}", ids[op.OperationID], 1), body)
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
