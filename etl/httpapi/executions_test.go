package httpapi

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/job"
)

func TestRunNowAndFetchTheRejects(t *testing.T) {
	s := newService(t)
	s.set(s.job("another"))
	s.deliver("id\n1\n2\nsecret\n")
	dry := s.call(200, "POST /jobs/crm/executions?dry_run=true", "")
	assert.True(t, decode[job.Record](t, dry).DryRun)
	assert.Zero(t, s.db.Table("people").Len())

	w := s.call(200, "POST /jobs/crm/executions?date=2022-08-31", "{}")
	record := decode[job.Record](t, w)
	assert.Equal(t, []string{"WARNING", "2022-08-31"}, []string{string(record.Status), record.Date})
	assert.NotContains(t, w.Body.String(), "secret")
	location, err := (&url.URL{Path: "/jobs/crm/executions"}).Parse(w.Header().Get("Location"))
	require.NoError(t, err)
	assert.JSONEq(t, w.Body.String(), s.call(200, "GET "+location.Path, "").Body.String())

	rejects := "GET " + location.Path + "/rejects"
	names := decode[[]string](t, s.call(200, rejects, ""))
	require.Len(t, names, 1)
	for _, name := range []string{names[0], url.PathEscape(names[0])} {
		file := s.call(200, rejects+"/"+name, "")
		assert.Contains(t, file.Body.String(), "secret,id,INVALID_FIELD_VALUE")
		assert.Contains(t, file.Header().Get("Content-Disposition"), "attachment")
	}
	s.rejects.Set("crm/other.csv", "not this execution's", time.Now())
	s.call(404, rejects+"/crm/other.csv", "")
	require.NoError(t, s.rejects.Remove(t.Context(), names[0]))
	s.call(404, rejects+"/"+names[0], "")
}

func TestHistoryComesInPages(t *testing.T) {
	s := newService(t)
	assert.JSONEq(t, "[]", s.call(200, "GET /jobs/crm/executions", "").Body.String())
	var made, listed []string
	for range 6 {
		made = slices.Insert(made, 0, decode[job.Record](t, s.call(200, "POST /jobs/crm/executions", "")).ID)
	}
	all := pages[job.Record](s, "/jobs/crm/executions", "?limit=2")
	for _, record := range slices.Concat(all...) {
		listed = append(listed, record.ID)
	}
	assert.Len(t, all, 3)
	assert.Equal(t, made, listed)
}

func TestALongRunGoesOnAfterItsAnswer(t *testing.T) {
	for prefer, wait := range map[string]time.Duration{"": answerWithin, "respond-async": 0} {
		synctest.Test(t, func(t *testing.T) {
			s := newService(t)
			s.deliver("id\n1\n")
			long := s.job("crm")
			long.Observe = func(context.Context, job.Record) { time.Sleep(time.Minute) }
			s.set(long)
			began := time.Now()
			id := decode[job.Record](t, s.call(202, "POST /jobs/crm/executions", "", "Prefer", prefer)).ID
			assert.Equal(t, wait, time.Since(began))
			assert.Equal(t, job.Running, decode[job.Record](t, s.call(200, "GET /executions/"+id, "")).Status)
			time.Sleep(time.Hour)
			assert.Equal(t, job.Success, decode[job.Record](t, s.call(200, "GET /executions/"+id, "")).Status)
		})
	}
}

func TestPushedRows(t *testing.T) {
	s := newService(t)
	const rows, body = "POST /jobs/crm/tables/people/rows", `[{"id": 1}, {"id": "x"}]`
	first := s.call(200, rows, body, "Idempotency-Key", "k1")
	load := decode[job.Record](t, first).Files[0].Loads[0]
	assert.Equal(t, []int64{1, 1}, []int64{load.Created, load.Rejected})
	assert.JSONEq(t, first.Body.String(), s.call(200, rows, body, "Idempotency-Key", "k1").Body.String())
	s.call(422, rows, `[{"id": 2}]`, "Idempotency-Key", "k1")
	assert.Equal(t, 1, s.db.Table("people").Len())

	s.call(200, rows, `[{"id": 2}]`)
	assert.Equal(t, 2, s.db.Table("people").Len(), "the load's mode is REPLACE, and pushed rows never clear")
	s.call(200, "GET /executions/"+decode[job.Record](t, first).ID+"/rejects/"+load.RejectFiles[0], "")
}

func TestServeLetsARequestFinish(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error)
	go func() {
		ended <- Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			stop()
			time.Sleep(50 * time.Millisecond)
			assert.NoError(t, r.Context().Err())
			_, _ = io.WriteString(w, "whole")
		}))
	}()
	response, err := http.Get("http://" + listener.Addr().String())
	require.NoError(t, err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	assert.Equal(t, "whole", string(body))
	assert.NoError(t, <-ended)
	assert.Error(t, Serve(t.Context(), listener, http.NotFoundHandler()), "the listener is closed")
}
