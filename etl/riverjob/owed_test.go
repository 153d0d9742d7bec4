package riverjob_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/notify"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
	"github.com/flatfeed/flatfeed/source"
)

func TestAnotherWorkerDeliversWhatADeadOneOwed(t *testing.T) {
	pool := connect(t, pgtest.URL(t))
	calls := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct{ Data job.Record }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&event))
		calls <- fmt.Sprint(r.Header.Get("Webhook-Id"), " ", event.Data.Total().Created)
	}))
	defer receiver.Close()
	inbox := new(source.MemoryDir)
	inbox.Set("t.csv", "a,b\n1,2\n", time.Now())
	sender := &notify.Sender{Logger: quiet}
	task := schedule.Task{Job: job.Job{
		Name: "feed", Location: inbox, Destination: postgres.Database(pool),
		Files: []job.File{{Name: "t.csv", Loads: []job.Load{{Table: "t", Mode: etl.Append}}}},
	}}
	var err error
	task.Resend, err = sender.Attach(&task.Job, notify.Settings{Webhooks: []notify.Webhook{{URL: receiver.URL, Secret: "c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0"}}})
	require.NoError(t, err)

	// This worker stores its record, and dies before it sends anything.
	dead := task.Job
	dead.Observe = nil
	record, err := dead.Run(t.Context(), job.Options{})
	require.NoError(t, err)

	stop := startWorker(t, pool, "living", task)
	assert.Eventually(t, func() bool {
		owed, err := dead.Owed(t.Context())
		return err == nil && len(owed) == 0
	}, patience, 20*time.Millisecond)
	stop()
	require.NoError(t, sender.Close(t.Context()))
	require.Len(t, calls, 1)
	assert.Equal(t, "msg_"+record.ID+"_finished 1", <-calls)
}
