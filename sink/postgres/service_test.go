package postgres_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
)

var numbers = dbtest.Lines("id,v", 3000, func(i int) string { return fmt.Sprint(i, ",file") })

// writers finds the backends that are in the middle of writing this test's table t.
const writers = " from pg_locks where relation = 't'::regclass and mode = 'RowExclusiveLock' and pid <> pg_backend_pid() and database = (select oid from pg_database where datname = current_database())"

func TestAnotherWriterInserts(t *testing.T) {
	for mode, want := range map[etl.Mode]string{etl.CreateOrUpdate: "created 2999; updated 1", etl.CreateOnly: "created 2999; 2001 DATA_ALREADY_EXISTS id"} {
		db := open(t)
		db.Exec(t, "create table t (id bigint primary key, v text); insert into t values (0)")
		other, err := db.SQL.Begin()
		require.NoError(t, err)
		var pid string
		require.NoError(t, other.QueryRow("insert into t values (2000, 'other') returning pg_backend_pid()").Scan(&pid))
		go func() {
			// The row appears only once the load has looked for it, and is waiting to insert its own.
			awaitBlocked(t, db, pid)
			assert.NoError(t, other.Commit())
		}()
		require.Equal(t, want, db.Load(t, mode, numbers))
		require.Equal(t, []string{"3001"}, db.Rows(t, "select count(*) from t"))
	}
}

func TestAnotherWriterAfterTheSnapshot(t *testing.T) {
	db := open(t)
	db.Exec(t, "create table t (id bigint primary key, v text); insert into t select n, 'file' from generate_series(1, 30000) n; analyze t")
	p := db.Pipeline(etl.CreateOrUpdate, dbtest.Lines("id,v", 29_999, func(i int) string { return fmt.Sprintf("%0200d,file", i) })+"30000,back\n30001,other\n30002,file\n")
	p.ChunkSize, p.Progress = 256<<10, func(progress etl.Progress) {
		if progress.Read > 25_000 && progress.Read < 28_000 {
			db.Exec(t, "delete from t where id = 30000; insert into t values (30001, 'other'), (30002, 'other') on conflict do nothing")
		}
	}
	require.Equal(t, "created 1; updated 1; unchanged 30000", dbtest.Summary(t, p))
	require.Equal(t, []string{"back", "other", "file"}, db.Rows(t, "select v from t where id >= 30000 order by id"))
}

func TestBackendEnds(t *testing.T) {
	db := open(t)
	db.Exec(t, "create table t (id bigint primary key, v text); insert into t values (0, 'old')")
	end := func() {
		db.Exec(t, "select pg_terminate_backend(pid)"+writers)
		require.Eventually(t, func() bool { return len(db.Rows(t, "select 1"+writers)) == 0 }, time.Minute, time.Millisecond)
	}

	p := db.Pipeline(etl.Replace, numbers)
	p.ChunkSize, p.Progress = 4000, func(etl.Progress) { end() }
	result, err := p.Run(t.Context())
	require.Error(t, err)
	require.NotErrorIs(t, err, etl.ErrCommitUnknown)
	require.Zero(t, result.Rejected)

	p = db.Pipeline(etl.Replace, numbers)
	p.BeforeCommit = func(context.Context, etl.Tx, etl.Result) error {
		end()
		return nil
	}
	_, err = p.Run(t.Context())
	require.ErrorIs(t, err, etl.ErrCommitUnknown)

	require.Equal(t, []string{"0|old"}, db.Rows(t, "select * from t"))
	require.Equal(t, "created 3000; cleared 1", db.Load(t, etl.Replace, numbers))
}

func TestCallersTransaction(t *testing.T) {
	db, pool := openPool(t)
	db.Exec(t, "create table p (id bigint primary key); create table t (id bigint primary key, p bigint references p initially deferred)")
	tx, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer tx.Rollback(t.Context()) //nolint:errcheck // it has been committed unless the test failed
	db.Table = func(name string) etl.Sink { return postgres.Table(tx, name) }

	require.Equal(t, "created 1; 3 UNKNOWN_REFERENCE p", db.Load(t, etl.Append, "id,p\n1,\n2,9\n"))
	failing := db.Pipeline(etl.Append, "id\n3\n1\n")
	failing.MaxRejects = etl.AtMost(0)
	_, err = failing.Run(t.Context())
	require.ErrorIs(t, err, etl.ErrTooManyRejects)
	require.Empty(t, db.Rows(t, "select * from t"))

	var scans string
	require.NoError(t, tx.QueryRow(t.Context(), "show enable_seqscan").Scan(&scans))
	require.Equal(t, "on", scans)
	_, err = tx.Exec(t.Context(), "insert into t values (4, 5); insert into p values (5)")
	require.NoError(t, err, "the constraint is deferred again")
	require.NoError(t, tx.Commit(t.Context()))
	require.Equal(t, []string{"1|", "4|5"}, db.Rows(t, "select * from t order by 1"))
	_, err = db.Pipeline(etl.Append, "id\n6\n").Run(t.Context())
	require.Error(t, err)
}

func TestRights(t *testing.T) {
	db, pool := openPool(t)
	db.Exec(t, "create table p (id bigint primary key); create table t (id bigint primary key, p bigint references p); insert into t values (1)")
	// The role goes with the transaction.
	tx, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer tx.Rollback(t.Context()) //nolint:errcheck // nothing is to last
	role := db.Rows(t, "select current_schema()")[0]
	_, err = tx.Exec(t.Context(), fmt.Sprintf("create role %s; grant usage on schema %[1]s to %[1]s; grant insert on t to %[1]s; set local role %[1]s", role))
	require.NoError(t, err)
	db.Table = func(name string) etl.Sink { return postgres.Table(tx, name) }

	require.Equal(t, "created 1; 2 DATA_ALREADY_EXISTS id; 4 UNKNOWN_REFERENCE p", db.Load(t, etl.Append, "id,p\n1,\n2,\n3,9\n"))
	result, err := db.Pipeline(etl.CreateOrUpdate, "id,p\n1,\n").Run(t.Context())
	require.ErrorContains(t, err, "42501")
	require.Zero(t, result.Rejected)
}

func TestNames(t *testing.T) {
	db := open(t)
	schema := db.Rows(t, "select current_schema()")[0]
	db.Exec(t, "create table people (a text)")
	for name, stored := range map[string]string{
		"People": "people", `"People"`: `"People"`, schema + `."a.b""c"`: `"a.b""c"`, "Two words; --": `"Two words; --"`,
	} {
		p := db.Pipeline(etl.Append, "a\n1\n")
		p.Sink = db.Table(name)
		if name == "People" {
			db.Exec(t, `drop table if exists "People"`)
		}
		dbtest.Summary(t, p)
		require.Equal(t, []string{"1"}, db.Rows(t, "select * from "+stored))
	}
	for _, name := range []string{"", "a.b.c", `"a`, "flatfeed_ledger", fmt.Sprintf("%064d", 0)} {
		_, err := db.Table(name).(etl.Describer).Describe(t.Context())
		require.ErrorIs(t, err, etl.ErrInvalid, name)
	}
}

func TestTimestampWithoutZone(t *testing.T) {
	db := open(t)
	db.Exec(t, "create table t (id bigint primary key, at timestamp)")
	for _, want := range []string{"created 2", "unchanged 2"} {
		p := db.Pipeline(etl.CreateOrUpdate, "id,at\n1,2024-07-01 12:00\n2,2024-07-01T12:00:00Z\n")
		p.Zone = time.FixedZone("", 2*60*60)
		require.Equal(t, want, dbtest.Summary(t, p))
	}
	require.Equal(t, []string{"2024-07-01 12:00:00", "2024-07-01 14:00:00"}, db.Rows(t, "select at::text from t order by id"))
}

func TestURL(t *testing.T) {
	for _, url := range []string{"postgres://u:secret@127.0.0.1:port/db", "postgres://u:1/secret@127.0.0.1/db", "postgres://u:a@secret@127.0.0.1/db", "password=secret port=x"} {
		_, err := postgres.URL(url)
		require.Error(t, err, url)
		require.NotContains(t, err.Error(), "secret")
	}
	destination, err := postgres.URL(pgtest.SchemaURL(t))
	require.NoError(t, err)
	require.NoError(t, dbtest.DB{Destination: destination}.Connect(t, etl.Exclusive).Close())
	require.NoError(t, destination.(interface{ Close() error }).Close())
}

func TestDeletingWaitsForTheChildsLoad(t *testing.T) {
	db := open(t)
	db.Exec(t, "create table t (id bigint primary key); insert into t values (1), (2); create table c (p bigint references t)")
	child := db.Pipeline(etl.Append, "p\n2\n")
	child.Sink, child.BeforeCommit = db.Table("c"), func(ctx context.Context, _ etl.Tx, _ etl.Result) error {
		ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		_, err := db.Pipeline(etl.Delete, "id\n1\n").Run(ctx)
		assert.ErrorIs(t, err, context.DeadlineExceeded, "it would hold a parent that the child may come to")
		return nil
	}
	require.Equal(t, "created 1", dbtest.Summary(t, child))
	require.Equal(t, "deleted 1", db.Load(t, etl.Delete, "id\n1\n"))
}
