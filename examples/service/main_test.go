package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/job"
)

func TestFilesAndPushedRowsReachTheSink(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("FLATFEED_TOKEN", "secret")
	require.NoError(t, os.Mkdir("inbox", 0o777))
	require.NoError(t, os.WriteFile("inbox/orders1.csv", []byte("id,email\n1,ada@example.com\n"), 0o666))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)

	ctx, stop := context.WithCancel(t.Context())
	orders, ended := make(chan order, 10), make(chan error)
	go func() {
		ended <- run(ctx, listener, func(_ context.Context, o order) error { orders <- o; return nil })
	}()
	defer func() {
		stop()
		assert.NoError(t, <-ended)
		assert.Empty(t, orders)
	}()
	call := func(method, path, body string, into any) {
		request, _ := http.NewRequest(method, "http://"+listener.Addr().String()+path, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer secret")
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, http.StatusOK, response.StatusCode)
		require.NoError(t, json.NewDecoder(response.Body).Decode(into))
	}

	var history []job.Record
	for deadline := time.Now().Add(time.Minute); len(history) == 0; time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the trigger did not fire")
		call(http.MethodGet, "/jobs/shop/executions", "", &history)
	}
	require.Equal(t, job.Success, history[0].Status, history[0].Error)
	assert.Equal(t, order{1, "ada@example.com"}, <-orders)

	var pushed job.Record
	call(http.MethodPost, "/jobs/shop/tables/orders/rows", `[{"id": 2, "email": "ben@example.com"}, {"id": "x"}]`, &pushed)
	require.Equal(t, job.Warning, pushed.Status)
	assert.Equal(t, order{2, "ben@example.com"}, <-orders)
}
