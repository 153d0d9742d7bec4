package httpapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/httpapi"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
	"github.com/flatfeed/flatfeed/source"
)

const (
	clients, rowsPerRequest = 8, 100
	// Every so many requests, one is sent twice at the same time, as by a client that gave up waiting.
	retryEvery = 20
)

// BenchmarkPush has 8 clients push 100 rows a request into PostgreSQL, through
// the API and through a handler written by hand. An operation is one request.
func BenchmarkPush(b *testing.B) {
	for _, table := range tables {
		b.Run(table.name+"/flatfeed", func(b *testing.B) { push(b, b.N, table.id, api) })
		b.Run(table.name+"/pgx", func(b *testing.B) { push(b, b.N, table.id, byHand) })
	}
}

// Without a key, a request that loaded twice shows in the table.
var tables = []struct{ name, id string }{{"keyless", "bigint"}, {"keyed", "bigint primary key"}}

func TestNoRowIsLostOrDoubledUnderRetries(t *testing.T) {
	for _, table := range tables {
		push(t, 3*retryEvery, table.id, api)
	}
}

// Pushes that add the same keys in other orders would deadlock side by side. None fails, and each key is created once.
func TestPushesOfTheSameKeys(t *testing.T) {
	pool := pgtest.Pool(t)
	_, err := pool.Exec(t.Context(), "create table orders (id bigint primary key, email text unique)")
	require.NoError(t, err)
	handler := api(t, pool)
	var created atomic.Int64
	var sending sync.WaitGroup
	const rounds, keys = 2, 4000
	for client := range clients {
		sending.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(client)))
			for round := range rounds {
				var rows []map[string]any
				for _, n := range random.Perm(keys) {
					rows = append(rows, map[string]any{"id": round*keys + n, "email": fmt.Sprint(round*keys+n, "@example.com")})
				}
				body, _ := json.Marshal(rows)
				request := httptest.NewRequest(http.MethodPost, "/jobs/shop/tables/orders/rows", bytes.NewReader(body))
				request.Header.Set("Authorization", "Bearer token")
				answer := httptest.NewRecorder()
				handler.ServeHTTP(answer, request)
				var record job.Record
				if assert.Equal(t, http.StatusOK, answer.Code, "%.300s", answer.Body) && assert.NoError(t, json.Unmarshal(answer.Body.Bytes(), &record)) {
					created.Add(record.Total().Created)
				}
			}
		})
	}
	sending.Wait()
	assert.EqualValues(t, rounds*keys, created.Load())
}

func TestAPushWaitsForALockedTable(t *testing.T) {
	pool := pgtest.Pool(t)
	_, err := pool.Exec(t.Context(), "create table orders (id bigint primary key)")
	require.NoError(t, err)
	handler := api(t, pool)
	for id, lock := range []string{"select", "lock table orders", "insert into orders values (2)"} {
		application, err := pool.Begin(t.Context())
		require.NoError(t, err)
		_, err = application.Exec(t.Context(), lock)
		require.NoError(t, err)
		var holding sync.WaitGroup
		holding.Go(func() {
			time.Sleep(200 * time.Millisecond)
			assert.NoError(t, application.Rollback(t.Context()))
		})
		request := httptest.NewRequest(http.MethodPost, "/jobs/shop/tables/orders/rows", strings.NewReader(fmt.Sprintf(`[{"id": %d}]`, id)))
		request.Header = http.Header{"Authorization": {"Bearer token"}, "Idempotency-Key": {lock}}
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, request)
		holding.Wait()
		assert.Contains(t, answer.Body.String(), `"created":1`, lock)
	}
}

func api(t testing.TB, pool *pgxpool.Pool) http.Handler {
	var runner schedule.Runner
	require.NoError(t, runner.Set(schedule.Task{Job: job.Job{
		Name: "shop", Location: &source.MemoryDir{}, Destination: postgres.Database(pool), Rejects: job.Rejects{Location: &source.MemoryDir{}},
		Files: []job.File{{Name: "orders.json", Loads: []job.Load{{Table: "orders", Mode: etl.Append}}}},
	}}))
	handler, err := httpapi.New(httpapi.Config{Runner: &runner, Authorize: httpapi.Bearer("token")})
	require.NoError(t, err)
	return handler
}

// byHand does the least that is correct: one transaction, with the key and a COPY.
func byHand(_ testing.TB, pool *pgxpool.Pool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var rows []struct {
			ID       int64
			Email    string
			Quantity int32
			Price    float64
			Placed   time.Time
		}
		err := json.NewDecoder(r.Body).Decode(&rows)
		if err == nil {
			err = pgx.BeginFunc(r.Context(), pool, func(tx pgx.Tx) error {
				tag, err := tx.Exec(r.Context(), "insert into keys values ($1) on conflict do nothing", r.Header.Get("Idempotency-Key"))
				if err != nil || tag.RowsAffected() == 0 {
					return err
				}
				_, err = tx.CopyFrom(r.Context(), pgx.Identifier{"orders"}, []string{"id", "email", "quantity", "price", "placed"},
					pgx.CopyFromSlice(len(rows), func(i int) ([]any, error) {
						return []any{rows[i].ID, rows[i].Email, rows[i].Quantity, rows[i].Price, rows[i].Placed}, nil
					}))
				return err
			})
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}

func orders(request int) []byte {
	body := []byte{'['}
	for id := request * rowsPerRequest; id < (request+1)*rowsPerRequest; id++ {
		body = fmt.Appendf(body, `{"id":%d,"email":"buyer%d@example.com","quantity":%d,"price":%d.25,"placed":"2024-05-01T10:00:00Z"},`, id, id, id%9+1, id%500)
	}
	body[len(body)-1] = ']'
	return body
}

func push(t testing.TB, requests int, idType string, serve func(testing.TB, *pgxpool.Pool) http.Handler) {
	config, err := pgxpool.ParseConfig(pgtest.SchemaURL(t))
	require.NoError(t, err)
	config.MaxConns = clients
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	defer pool.Close()
	_, err = pool.Exec(t.Context(), `create table keys (key text primary key);
		create table orders (id `+idType+`, email text, quantity integer, price double precision, placed timestamptz)`)
	require.NoError(t, err)
	server := httptest.NewServer(serve(t, pool))
	defer server.Close()
	server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = 2 * clients

	bodies := make([][]byte, requests)
	for n := range bodies {
		bodies[n] = orders(n)
	}
	send := func(n int) {
		request, _ := http.NewRequest(http.MethodPost, server.URL+"/jobs/shop/tables/orders/rows", bytes.NewReader(bodies[n]))
		request.Header = http.Header{"Authorization": {"Bearer token"}, "Idempotency-Key": {fmt.Sprint(n)}}
		if response, err := server.Client().Do(request); assert.NoError(t, err) {
			answer, _ := io.ReadAll(response.Body)
			response.Body.Close()
			assert.Equal(t, http.StatusOK, response.StatusCode, "%s", answer)
		}
	}
	b, timed := t.(*testing.B)
	if timed {
		b.ResetTimer()
	}
	var sent atomic.Int64
	var sending sync.WaitGroup
	for range clients {
		sending.Go(func() {
			for n := int(sent.Add(1)) - 1; n < requests; n = int(sent.Add(1)) - 1 {
				if n%retryEvery == 0 {
					sending.Go(func() { send(n) })
				}
				send(n)
			}
		})
	}
	sending.Wait()
	if timed {
		b.StopTimer()
		b.ReportMetric(float64(requests*rowsPerRequest)/b.Elapsed().Seconds(), "rows/s")
	}

	var rows, distinct int
	require.NoError(t, pool.QueryRow(t.Context(), "select count(*), count(distinct id) from orders").Scan(&rows, &distinct))
	assert.Equal(t, []int{requests * rowsPerRequest, requests * rowsPerRequest}, []int{rows, distinct})
}
