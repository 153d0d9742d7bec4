package httpapi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
)

func TestOpenAPIHasTheHandlersRoutes(t *testing.T) {
	s := newService(t)
	var served, described []string
	for _, r := range (&handler{Config: s.config}).routes() {
		served = append(served, r.method+" "+strings.ReplaceAll(r.path, "...", ""))
	}
	document := decode[object](t, s.call(200, "GET /openapi.json", ""))
	for path := range at(document, document, "paths") {
		for method, operation := range at(document, document, "paths", path) {
			described = append(described, strings.ToUpper(method)+" "+path)
			var inPath []string
			parameters, _ := operation.(object)["parameters"].([]any)
			for _, parameter := range parameters {
				if p := at(document, parameter); p["in"] == "path" {
					inPath = append(inPath, fmt.Sprintf("{%s}", p["name"]))
				}
			}
			assert.Equal(t, regexp.MustCompile(`\{\w+\}`).FindAllString(path, -1), inPath)
		}
	}
	assert.ElementsMatch(t, served, described)
}

func TestOpenAPIHasEveryField(t *testing.T) {
	document := spec(t)
	var compare func(of reflect.Type, schema object)
	compare = func(of reflect.Type, schema object) {
		for of.Kind() == reflect.Slice || of.Kind() == reflect.Pointer {
			if of = of.Elem(); schema["items"] != nil {
				schema = at(document, schema, "items")
			}
		}
		if of.Kind() != reflect.Struct || of.PkgPath() == "time" {
			return
		}
		var names []string
		for _, field := range reflect.VisibleFields(of) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				names = append(names, name)
				compare(field.Type, at(document, schema, "properties", name))
			}
		}
		assert.ElementsMatch(t, names, slices.Collect(maps.Keys(at(document, schema, "properties"))), of.Name())
	}
	compare(reflect.TypeFor[problem](), at(document, document, "components", "schemas", "Problem"))
	compare(reflect.TypeFor[jobView](), at(document, document, "components", "schemas", "Job"))
}

func TestNothingIsOpenButTheHealthCheck(t *testing.T) {
	s := newService(t)
	fill := regexp.MustCompile(`\{.*?\}`)
	for _, r := range append((&handler{Config: s.config}).routes(), route{method: "GET", path: "/nowhere"}, route{method: "PATCH", path: "/jobs"}) {
		for _, header := range []string{"", "Bearer", "Bearer ", "Bearer wrong", "Bearer " + token + "x", "Basic " + token, token} {
			if request := r.method + " " + fill.ReplaceAllString(r.path, "crm"); r.path == healthPath {
				s.call(200, request, "", "Authorization", header)
			} else {
				assert.Equal(t, "Bearer", s.call(401, request, "", "Authorization", header).Header().Get("WWW-Authenticate"))
			}
		}
	}
	s.call(200, "GET /jobs", "", "Authorization", "bearer "+token)
	newService(t, func(s *service) { s.config.Authorize = Bearer("") }).call(401, "GET /jobs", "", "Authorization", "Bearer ")

	_, err := New(Config{Runner: &schedule.Runner{}})
	assert.ErrorContains(t, err, "Authorize")
	_, err = New(Config{Runner: &schedule.Runner{}, Authorize: Bearer(token), Define: s.config.Define})
	assert.ErrorContains(t, err, "Folder")
}

func TestAHostCanAdmitACallerToSomeJobs(t *testing.T) {
	s := newService(t, func(s *service) {
		s.config.Authorize = func(r *http.Request) error {
			if name := r.PathValue("name"); name != "" && name != r.Header.Get("Tenant") {
				return ErrForbidden
			}
			return nil
		}
	})
	id := decode[job.Record](t, s.call(200, "POST /jobs/crm/executions", "", "Tenant", "crm")).ID
	s.call(200, "GET /executions/"+id, "", "Tenant", "crm")
	for _, path := range []string{"/jobs/crm", "/executions/" + id, "/executions/" + id + "/rejects"} {
		s.call(403, "GET "+path, "", "Tenant", "other")
	}
}

type unreachable struct{}

func (unreachable) Open(context.Context, string, etl.Access) (etl.Conn, error) {
	return nil, errors.New("db.internal refused")
}

func TestProblems(t *testing.T) {
	s := newService(t, func(s *service) { s.config.MaxBody = 1 << 10 })
	down := s.job("down")
	down.Destination = unreachable{}
	s.set(down)
	const rows = "POST /jobs/crm/tables/people/rows"
	large := "[" + strings.Repeat(`{"id":1},`, 200) + "{}]"
	for _, c := range []struct {
		status              int
		request, body, says string
		headers             []string
	}{
		{404, "GET /nowhere", "", "no such path", nil},
		{404, "GET /jobs/other", "", "no such job", nil},
		{404, "DELETE /jobs/other", "", "no such job", nil},
		{404, "POST /jobs/other/executions", "", "no such job", nil},
		{404, "POST /jobs/crm/tables/other/rows", "[]", "not found", nil},
		{404, "GET /executions/1", "", "no job has", nil},
		{405, "POST /jobs/crm", "", "DELETE, GET, HEAD, PUT", nil},
		{400, "GET /jobs?limit=0", "", "from 1 to 1000", nil},
		{400, "GET /jobs/crm/executions?before=x", "", "id of an execution", nil},
		{400, "POST /jobs/crm/executions?dryrun=true", "", "dry_run", nil},
		{400, "POST /jobs/crm/executions?date=31/08/2022", "", "2022-08-31", nil},
		{400, "POST /jobs/crm/executions", `{"dry_run": true}`, "in the query", nil},
		{400, rows + "?dry_run=true", "[]", "no parameters", nil},
		{400, rows, "[]", "Idempotency-Key", []string{"Idempotency-Key", ""}},
		{400, rows, `{"rows": [{"id": 1}]}`, "JSON array", nil},
		{400, rows, "", "JSON array", nil},
		{413, rows, large, "1.0 KiB", nil},
		{413, rows, large, "1.0 KiB", []string{"Transfer-Encoding", "chunked"}},
		{413, "PUT /jobs/big", strings.Repeat(" ", 1<<20+1), "1.0 MiB", nil},
		{415, rows, "[]", "Content-Encoding", []string{"Content-Encoding", "gzip"}},
		{422, rows, `[{"id": 1},`, "no row was loaded", nil},
		{422, "PUT /jobs/new", "nonsense", "line 1", nil},
		{422, "PUT /jobs/new", "other at 02:00", "make them the same", nil},
		{422, "PUT /jobs/new", "new at noon", "time of day", nil},
		{503, "GET /jobs/down/executions", "", "log", nil},
		{503, "GET /executions/0182f1a0-5c00-7c3e-9d41-6b1f0e2a7c55", "", "log", nil},
		{503, "POST /jobs/down/tables/people/rows", "[]", "again", nil},
	} {
		p := decode[problem](t, s.call(c.status, c.request, c.body, c.headers...))
		assert.Equal(t, c.status, p.Status)
		assert.Contains(t, p.Detail, c.says, c.request)
	}
	assert.Zero(t, s.db.Table("people").Len())
	assert.Nil(t, decode[jobView](t, s.call(200, "GET /jobs/down", "")).Active)
	newService(t, func(s *service) { s.config.Define = nil }).call(405, "PUT /jobs/new", "new at 02:00")
}

// pages follows the links from a first page.
func pages[T any](s *service, path, query string) (all [][]T) {
	for {
		w := s.call(200, "GET "+path+query, "")
		all = append(all, decode[[]T](s, w))
		link, more := strings.CutSuffix(w.Header().Get("Link"), `>; rel="next"`)
		if !more {
			return all
		}
		query = link[1:]
	}
}

func (s *service) names() (names []string) {
	for _, v := range slices.Concat(pages[jobView](s, "/jobs", "?limit=2")...) {
		names = append(names, v.Name)
	}
	return names
}

func TestJobsThatArePutOrDeletedStaySo(t *testing.T) {
	s := newService(t)
	for _, name := range []string{"b", "a", "A", "gone"} {
		s.call(201, "PUT /jobs/"+name, name+" at 02:00")
	}
	s.call(200, "PUT /jobs/a", "a at 03:00")
	s.call(204, "DELETE /jobs/gone", "")
	require.NoError(t, s.restart())
	assert.Equal(t, []string{"A", "a", "b", "crm"}, s.names())
	assert.Equal(t, "03:00", decode[jobView](t, s.call(200, "GET /jobs/a", "")).Schedule.At)

	s.call(200, "PUT /jobs/crm", "crm at 04:00")
	require.NoError(t, s.restart())
	assert.Equal(t, 4, decode[jobView](t, s.call(200, "GET /jobs/crm", "")).Schedule.Next.Hour())
	s.call(204, "DELETE /jobs/crm", "")
	require.NoError(t, s.restart())
	assert.Equal(t, []string{"A", "a", "b"}, s.names())

	s.config.Define = func([]byte) (schedule.Task, error) { return schedule.Task{}, errors.New("no longer registered") }
	err := s.restart()
	assert.ErrorContains(t, err, "no longer registered")
	assert.ErrorContains(t, err, s.config.Folder)
}

func TestAJobThatCannotBeKeptIsNotTaken(t *testing.T) {
	s := newService(t, func(s *service) { s.config.Folder = filepath.Join(s.config.Folder, "taken") })
	require.NoError(t, os.WriteFile(s.config.Folder, nil, 0o666))
	s.call(503, "PUT /jobs/a", "a at 02:00")
	s.call(503, "DELETE /jobs/crm", "")
	assert.Equal(t, []string{"crm"}, s.names())
}

func TestADeactivatedJobRunsByNoRoute(t *testing.T) {
	s := newService(t)
	assert.False(t, *decode[jobView](t, s.call(200, "POST /jobs/crm/deactivate", "")).Active)
	require.NoError(t, s.restart())
	s.call(409, "POST /jobs/crm/executions", "")
	s.call(409, "POST /jobs/crm/tables/people/rows", `[{"id": 1}]`)
	assert.True(t, *decode[jobView](t, s.call(200, "POST /jobs/crm/activate", "")).Active)
	s.call(200, "POST /jobs/crm/tables/people/rows", `[{"id": 1}]`)
}
