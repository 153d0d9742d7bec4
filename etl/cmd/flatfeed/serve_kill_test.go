package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
)

const childVariable = "FLATFEED_TEST_SERVE_CHILD"

// TestServeChild is the process that TestAWebhookOutlivesAKill starts.
func TestServeChild(t *testing.T) {
	if os.Getenv(childVariable) == "" {
		t.Skip("this runs only as a child process")
	}
	assert.Zero(t, execute(t.Context(), []string{"serve", "crm.yaml"}, nil, os.Stdout, os.Stderr))
}

type finishedCall struct {
	id     string
	record job.Record
}

func TestAWebhookOutlivesAKill(t *testing.T) {
	program, err := os.Executable()
	require.NoError(t, err)
	for name, destination := range map[string]func(testing.TB) string{
		"sqlite":   func(testing.TB) string { return "sqlite:crm.db" },
		"postgres": pgtest.SchemaURL,
	} {
		t.Run(name, func(t *testing.T) {
			// The receiver never answers the first call, so the process is killed with its rows committed and its webhook owed.
			calls := make(chan finishedCall, 10)
			var answering atomic.Bool
			receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				var event struct {
					Type string
					Data job.Record
				}
				if json.NewDecoder(r.Body).Decode(&event) != nil || event.Type != "execution.finished" {
					return
				}
				answer := answering.Load()
				calls <- finishedCall{r.Header.Get("webhook-id"), event.Data}
				if !answer {
					<-r.Context().Done()
				}
			}))
			t.Cleanup(receiver.Close)
			definition := fmt.Sprintf(`
name: crm
location: inbox
destination: %q
trigger: {poll: 50ms, settle: 50ms}
files: [{name: people.csv, loads: [{table: people, mode: APPEND}]}]
notify: {webhooks: [{url: %q, secret: whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3}]}
`, destination(t), receiver.URL)
			serveFolder(t)
			require.NoError(t, os.WriteFile("crm.yaml", []byte(definition), 0o666))

			serveUntilCalled := func() (call finishedCall) {
				child := exec.Command(program, "-test.run=^TestServeChild$")
				child.Env = append(os.Environ(), childVariable+"=1")
				child.Stderr = t.Output()
				require.NoError(t, child.Start())
				defer func() { _, _ = child.Process.Kill(), child.Wait() }()
				select {
				case call = <-calls:
				case <-time.After(3 * time.Minute):
					require.Fail(t, "the webhook was not called")
				}
				return call
			}
			lost := serveUntilCalled()
			require.Equal(t, job.Success, lost.record.Status)
			answering.Store(true)
			again := serveUntilCalled()
			assert.Equal(t, lost, again)
			assert.EqualValues(t, 1, again.record.Files[0].Loads[0].Created)
		})
	}
}
