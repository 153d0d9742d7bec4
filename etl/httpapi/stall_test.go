package httpapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink"
)

// A counted destination counts the calls of Open, each of which would take a connection from a pool.
type counted struct {
	etl.Destination
	mu    sync.Mutex
	opens int
}

func (c *counted) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	c.mu.Lock()
	c.opens++
	c.mu.Unlock()
	conn, err := c.Destination.Open(ctx, job, access)
	return ownPets{conn}, err
}

// ownPets keeps the table pets apart, since a destination in memory has one writer at a time.
type ownPets struct{ etl.Conn }

func (c ownPets) Table(name string) etl.Sink {
	if name == "pets" {
		return &sink.Memory{}
	}
	return c.Conn.Table(name)
}

// stall makes the loads of the table people wait until release is called, and adds a table pets that is free.
func (s *service) stall() (db *counted, release func()) {
	released := make(chan struct{})
	db = &counted{Destination: &s.db}
	j := s.job("crm")
	j.Destination = db
	j.Files[0].Loads[0].Columns = []etl.Column{{Name: "id", Validate: waitFor(released)}}
	j.Files = append(j.Files, job.File{Name: "pets.csv", Optional: true, Loads: []job.Load{{Table: "pets", Mode: etl.Append}}})
	s.set(j)
	return db, func() { close(released) }
}

type waitFor chan struct{}

func (w waitFor) Validate(*etl.Cell) error {
	<-w
	return nil
}

func TestWaitingRequestsHoldNoConnection(t *testing.T) {
	for request, body := range map[string]string{
		"POST /jobs/crm/tables/people/rows": `[{"id": 1}]`,
		"POST /jobs/crm/executions":         "",
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newService(t)
			s.deliver("id\n1\n")
			db, release := s.stall()
			var waiting sync.WaitGroup
			for range 32 {
				waiting.Go(func() { s.call(200, request, body) })
			}
			synctest.Wait()
			assert.Equal(t, 1, db.opens, request)
			s.call(200, "GET /jobs", "")
			s.call(200, "POST /jobs/crm/tables/pets/rows", `[{"name": "Rex"}]`)
			release()
			waiting.Wait()
			assert.NotZero(t, s.db.Table("people").Len())
		})
	}
}

func TestWaitingPushesHoldLittleMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pushes, size = 16, 4 << 20
		s := newService(t)
		_, release := s.stall()
		body := "[" + strings.Repeat(strings.Repeat(" ", 1023)+"\n", size>>10) + `{"id": 1}]`
		before := liveHeap()
		var waiting sync.WaitGroup
		for range pushes {
			waiting.Go(func() { s.call(200, "POST /jobs/crm/tables/people/rows", body) })
		}
		synctest.Wait()
		assert.Less(t, liveHeap()-before, int64(pushes*size/2))
		release()
		waiting.Wait()
		assert.Equal(t, pushes, s.db.Table("people").Len())
	})
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAStalledUploadHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t)
		body, sender := io.Pipe()
		stalled := httptest.NewRequest(http.MethodPost, "/jobs/crm/tables/people/rows", body)
		stalled.Header.Set("Authorization", "Bearer "+token)
		answer := httptest.NewRecorder()
		var serving sync.WaitGroup
		serving.Go(func() { s.handler.ServeHTTP(answer, stalled) })
		fmt.Fprint(sender, `[{"id": 1}, `)
		s.call(200, "POST /jobs/crm/tables/people/rows", `[{"id": 2}]`)

		sender.CloseWithError(io.ErrUnexpectedEOF)
		serving.Wait()
		assert.Equal(t, http.StatusBadRequest, answer.Code)
		assert.Equal(t, 1, s.db.Table("people").Len())
	})
}
