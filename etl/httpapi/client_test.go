package httpapi

import (
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

const token = "a-token"

// A service is a handler with the job crm, whose every answer is held against the OpenAPI file.
type service struct {
	*testing.T
	inbox, rejects source.MemoryDir
	db             sink.MemoryDestination
	config         Config
	handler        http.Handler
}

func newService(t *testing.T, change ...func(*service)) *service {
	s := &service{T: t}
	s.config = Config{Authorize: Bearer(token), Folder: t.TempDir(), Define: func(definition []byte) (schedule.Task, error) {
		name, at, ok := strings.Cut(string(definition), " at ")
		if !ok {
			return schedule.Task{}, errors.New("line 1: not a definition")
		}
		return schedule.Task{Job: s.job(name), Plan: schedule.Plan{At: at}}, nil
	}}
	s.config.Metrics = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		_, _ = w.Write([]byte("flatfeed_job_up 1\n"))
	})
	for _, change := range change {
		change(s)
	}
	require.NoError(t, s.restart())
	return s
}

func (s *service) job(name string) job.Job {
	return job.Job{
		Name: name, Location: &s.inbox, Destination: &s.db, Rejects: job.Rejects{Location: &s.rejects},
		Tables: map[string]job.Table{"people": {Columns: []etl.Column{{Name: "id", Type: etl.Integer}}}},
		Files:  []job.File{{Name: "people.csv", Loads: []job.Load{{Table: "people", Mode: etl.Replace}}}},
	}
}

func (s *service) restart() (err error) {
	s.config.Runner = &schedule.Runner{}
	s.set(s.job("crm"))
	s.handler, err = New(s.config)
	return err
}

func (s *service) set(j job.Job) {
	require.NoError(s, s.config.Runner.Set(schedule.Task{Job: j, Plan: schedule.Plan{Trigger: &schedule.Trigger{}}}))
}

func (s *service) deliver(content string) { s.inbox.Set("people.csv", content, time.Now()) }

// call makes a request such as "GET /jobs". Headers come as name and value, and replace the usual ones.
func (s *service) call(status int, request, body string, headers ...string) *httptest.ResponseRecorder {
	s.Helper()
	method, target, _ := strings.Cut(request, " ")
	r := httptest.NewRequestWithContext(s.Context(), method, target, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if r.Header.Get("Transfer-Encoding") != "" {
		r.ContentLength = -1
	}
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	require.Equal(s, status, w.Code, "%s: %s", request, w.Body)
	s.conforms(r, w)
	return w
}

func decode[T any](t testing.TB, w *httptest.ResponseRecorder) (v T) {
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &v))
	return v
}

type object = map[string]any

func spec(t testing.TB) (document object) {
	require.NoError(t, json.Unmarshal(openAPI, &document))
	return document
}

// at follows keys and references, and returns nil where there is nothing.
func at(document object, node any, keys ...string) object {
	o, _ := node.(object)
	if ref, ok := o["$ref"].(string); ok {
		o = at(document, document, strings.Split(ref, "/")[1:]...)
	}
	if len(keys) == 0 {
		return o
	}
	return at(document, o[keys[0]], keys[1:]...)
}

// closedSchema inlines references, and forbids the properties that a schema does not list.
func closedSchema(document object, node any) any {
	if _, ok := node.(object); !ok {
		return node
	}
	closed := object{}
	for key, value := range at(document, node) {
		closed[key] = closedSchema(document, value)
	}
	if closed["properties"] != nil {
		closed["additionalProperties"] = false
	}
	return closed
}

func (s *service) conforms(r *http.Request, w *httptest.ResponseRecorder) {
	s.Helper()
	document := spec(s)
	response := at(document, document, "components", "responses", "NotFound") // any problem, for what is no route
	if method, path, routed := strings.Cut(r.Pattern, " "); routed {
		operation := at(document, document, "paths", strings.ReplaceAll(path, "...", ""), strings.ToLower(method))
		response = at(document, operation, "responses", strconv.Itoa(w.Code))
		require.NotNil(s, response, "%s does not describe %d", r.Pattern, w.Code)
	}
	for _, header := range []string{"Link", "Location"} {
		assert.False(s, w.Header().Get(header) != "" && at(document, response, "headers", header) == nil, "%s is not described", header)
	}
	if w.Body.Len() == 0 && response["content"] == nil {
		return
	}
	kind, _, _ := mime.ParseMediaType(w.Header().Get("Content-Type"))
	content := at(document, response, "content", kind)
	require.NotNil(s, content, "%s does not describe %s", r.Pattern, kind)
	if content["schema"] == nil {
		return
	}
	text, err := json.Marshal(closedSchema(document, content["schema"]))
	require.NoError(s, err)
	var schema jsonschema.Schema
	require.NoError(s, json.Unmarshal(text, &schema))
	resolved, err := schema.Resolve(nil)
	require.NoError(s, err)
	assert.NoError(s, resolved.Validate(decode[any](s, w)), r.Pattern)
}
