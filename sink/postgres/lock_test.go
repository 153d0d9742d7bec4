package postgres_test

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
)

// awaitBlocked waits until a statement waits for the backend that has this process number.
func awaitBlocked(t *testing.T, db dbtest.DB, pid string) {
	assert.Eventually(t, func() bool {
		return len(db.Rows(t, "select 1 from pg_stat_activity where "+pid+" = any (pg_blocking_pids(pid))")) > 0
	}, time.Minute, 5*time.Millisecond)
}

func TestAKilledProcessWhoseStatementWaitsLeavesNoJobLock(t *testing.T) {
	db, pool := openPool(t)
	db.Exec(t, "create table t (id int primary key, v text); insert into t values (1)")
	application, err := db.SQL.Begin()
	require.NoError(t, err)
	defer application.Rollback() //nolint:errcheck // nothing is to last
	var pid string
	require.NoError(t, application.QueryRow("update t set v = 'held' returning pg_backend_pid()").Scan(&pid))

	// To the server, a process is killed when its sockets close and it sends no request to cancel.
	var mu sync.Mutex
	var sockets []net.Conn
	killed := false
	config := pool.Config()
	dial := config.ConnConfig.DialFunc
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		mu.Lock()
		defer mu.Unlock()
		if killed {
			return nil, net.ErrClosed
		}
		socket, err := dial(ctx, network, address)
		sockets = append(sockets, socket)
		return socket, err
	}
	doomed, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	defer doomed.Close()
	conn, err := postgres.Database(doomed).Open(t.Context(), "j", etl.Exclusive)
	require.NoError(t, err)
	defer conn.Close()
	go func() {
		awaitBlocked(t, db, pid)
		mu.Lock()
		defer mu.Unlock()
		killed = true
		for _, socket := range sockets {
			socket.Close()
		}
	}()
	p := db.Pipeline(etl.CreateOrUpdate, "id,v\n1,file\n")
	p.Sink = conn.Table("t")
	_, err = p.Run(t.Context())
	requireTemporary(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	next, err := db.Open(ctx, "j", etl.Exclusive)
	require.NoError(t, err)
	require.NoError(t, next.Close())
}

func requireTemporary(t *testing.T, err error) {
	t.Helper()
	var cause interface{ Temporary() bool }
	require.ErrorAs(t, err, &cause)
	require.True(t, cause.Temporary(), err)
}

func TestALockTimeoutIsTemporary(t *testing.T) {
	db, _ := openAt(t, pgtest.SchemaURL(t)+"&lock_timeout=50&")
	db.Exec(t, "create table t (id int primary key, v text); insert into t values (1)")
	application, err := db.SQL.Begin()
	require.NoError(t, err)
	defer application.Rollback() //nolint:errcheck // nothing is to last
	_, err = application.Exec("update t set v = 'held'")
	require.NoError(t, err)
	_, err = db.Pipeline(etl.CreateOrUpdate, "id,v\n1,file\n").Run(t.Context())
	requireTemporary(t, err)
}

// The load has written row 1 in an earlier window, and comes to row 3000. The application has those the other way round.
func TestALoadGivesWayInADeadlock(t *testing.T) {
	db, _ := openAt(t, pgtest.SchemaURL(t)+"&deadlock_timeout=50&")
	db.Exec(t, "create table t (id bigint primary key, v text); insert into t select generate_series(1, 3000)")
	application, err := db.SQL.Begin()
	require.NoError(t, err)
	var pid string
	require.NoError(t, application.QueryRow("update t set v = 'own' where id = 3000 returning pg_backend_pid()").Scan(&pid))
	_, err = application.Exec("set local deadlock_timeout = '1h'")
	require.NoError(t, err)
	var waiting sync.WaitGroup
	p := db.Pipeline(etl.CreateOrUpdate, numbers)
	p.ChunkSize = 4000
	start := sync.OnceFunc(func() {
		waiting.Go(func() {
			_, err := application.Exec("update t set v = 'own' where id = 1")
			assert.NoError(t, errors.Join(err, application.Commit()))
		})
		awaitBlocked(t, db, db.Rows(t, "select pid"+writers+" and pid <> "+pid)[0])
	})
	p.Progress = func(progress etl.Progress) {
		if progress.Read > 0 {
			start()
		}
	}
	_, err = p.Run(t.Context())
	waiting.Wait()
	requireTemporary(t, err)
	require.ErrorContains(t, err, "gave way")
	require.Equal(t, []string{"1", "3000"}, db.Rows(t, "select id from t where v is not null order by 1"))
}

func TestBehindPgBouncer(t *testing.T) {
	url := pgtest.Pooled(t) + "?"
	db, _ := openAt(t, url+"default_query_exec_mode=exec&")
	destination, err := postgres.URL(url)
	require.NoError(t, err)
	defer destination.(interface{ Close() error }).Close()
	const locks = " from pg_locks where locktype = 'advisory' and database = (select oid from pg_database where datname = current_database())"
	load := func(conn etl.Conn) error {
		p := db.Pipeline(etl.Append, "id\n1\n")
		p.Sink = conn.Table("t")
		_, err := p.Run(t.Context())
		return err
	}
	for range 3 {
		conn, err := destination.Open(t.Context(), "j", etl.NoWait)
		require.NoError(t, err)
		for range 3 {
			require.NoError(t, load(conn))
			_, err = destination.Open(t.Context(), "j", etl.NoWait)
			require.ErrorIs(t, err, etl.ErrBusy)
		}
		require.NoError(t, conn.Close())
		require.Empty(t, db.Rows(t, "select 1"+locks))
	}

	conn, err := destination.Open(t.Context(), "j", etl.NoWait)
	require.NoError(t, err)
	defer conn.Close()
	db.Exec(t, "select pg_terminate_backend(pid)"+locks)
	require.Eventually(t, func() bool { return len(db.Rows(t, "select 1"+locks)) == 0 }, time.Minute, 5*time.Millisecond)
	require.ErrorContains(t, load(conn), "lock was lost")
	require.Equal(t, []string{"9"}, db.Rows(t, "select count(*) from t"))
}
