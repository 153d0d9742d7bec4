package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const servedJob = `
name: crm
location: inbox
destination: sqlite:crm.db
files: [{name: people.csv, loads: [{table: people, mode: APPEND}]}]
`

func serveFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("FLATFEED_TOKEN", "a-token")
	require.NoError(t, os.Mkdir("inbox", 0o777))
	require.NoError(t, os.WriteFile("inbox/people.csv", []byte("id\n1\n"), 0o666))
	require.NoError(t, os.WriteFile("crm.yaml", []byte(servedJob), 0o666))
}

// serving starts the command, and returns a way to call its API and a way to stop it.
func serving(t *testing.T) (call func(request, body string) (int, string), stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	logs, stderr := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		defer stderr.Close()
		assert.Zero(t, execute(ctx, []string{"serve", "crm.yaml", "--listen", "127.0.0.1:0", "--log-json"}, nil, io.Discard, stderr))
	})
	var listening struct{ Address string }
	for lines := bufio.NewScanner(logs); listening.Address == ""; {
		require.True(t, lines.Scan())
		require.NoError(t, json.Unmarshal(lines.Bytes(), &listening), lines.Text())
	}
	running.Go(func() { _, _ = io.Copy(io.Discard, logs) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return func(request, body string) (int, string) {
		method, path, _ := strings.Cut(request, " ")
		r, _ := http.NewRequest(method, "http://"+listening.Address+path, strings.NewReader(body))
		r.Header.Set("Authorization", "Bearer a-token")
		response, err := http.DefaultClient.Do(r)
		require.NoError(t, err)
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(answer)
	}, stop
}

func TestServeKeepsAPutJobToRegisteredPlaces(t *testing.T) {
	serveFolder(t)
	const copied = `
name: copy
location: crm
destination: crm
rejects: {location: crm}
files: [{name: people.csv, loads: [{table: copies, mode: APPEND}]}]
`
	call, stop := serving(t)
	for old, other := range map[string]string{
		"\nlocation: crm":  "\nlocation: elsewhere",
		"destination: crm": "destination: ${FLATFEED_TOKEN}",
		"{location: crm}":  "{location: inbox}",
		"people.csv":       "../crm.yaml",
		"table: copies":    "table: flatfeed_ledger",
		"files:":           "notify: {webhooks: [{url: 'https://hook.test/', secret: whsec_AAAA}]}\nfiles:",
	} {
		status, answer := call("PUT /jobs/copy", strings.Replace(copied, old, other, 1))
		assert.Equal(t, http.StatusUnprocessableEntity, status, other)
		assert.NotContains(t, answer, "a-token")
	}
	status, answer := call("PUT /jobs/copy", copied)
	require.Equal(t, http.StatusCreated, status, answer)
	stop()

	call, _ = serving(t)
	_, answer = call("POST /jobs/copy/executions", "")
	assert.Contains(t, answer, `"created":1`)
}

func TestServeRefusesAWrongCall(t *testing.T) {
	serveFolder(t)
	t.Setenv("FLATFEED_TOKEN", "")
	for want, args := range map[string][]string{
		"FLATFEED_TOKEN":   {"serve", "crm.yaml", "--listen", "127.0.0.1:0"},
		`also named "crm"`: {"serve", "crm.yaml", "crm.yaml"},
	} {
		var stderr strings.Builder
		assert.Equal(t, exitWrongCall, execute(t.Context(), args, nil, io.Discard, &stderr))
		assert.Contains(t, stderr.String(), want)
	}
}

func TestServeHasMetrics(t *testing.T) {
	serveFolder(t)
	call, _ := serving(t)
	call("POST /jobs/crm/executions", "")
	status, text := call("GET /metrics", "")
	assert.Equal(t, http.StatusOK, status)
	assert.Contains(t, text, `flatfeed_rows_total{flatfeed_job="crm",flatfeed_outcome="created",flatfeed_table="people"} 1`)
	assert.Contains(t, text, `flatfeed_job_failed{flatfeed_job="crm"} 0`)
}
