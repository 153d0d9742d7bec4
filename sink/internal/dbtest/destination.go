package dbtest

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
)

// Destination tests locks, dry runs, the ledger, and loads beside other users of a table.
func Destination(t *testing.T, open func(testing.TB) DB) {
	run(t, open, map[string]func(*testing.T, DB){
		"a job has one execution at a time":   jobLock,
		"a dry run leaves nothing":            dryRun,
		"the ledger commits with the rows":    ledger,
		"a table made anew starts afresh":     remade,
		"a newer format is refused":           newerFormat,
		"loads take turns":                    turns,
		"readers see the table as it was":     readers,
		"a cancelled load keeps its job lock": cancelled,
	})
}

// Connect opens the destination for the job j, until the test ends.
func (db DB) Connect(t testing.TB, access etl.Access) etl.Conn {
	conn, err := db.Open(t.Context(), "j", access)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	return conn
}

var idColumn = etl.Column{Name: "id", Type: etl.Integer, Key: true}

func jobLock(t *testing.T, db DB) {
	first := db.Connect(t, etl.Exclusive)
	db.Connect(t, etl.Shared)
	other, err := db.Open(t.Context(), "other", etl.NoWait)
	require.NoError(t, err)
	require.NoError(t, other.Close())
	_, err = db.Open(t.Context(), "j", etl.NoWait)
	require.ErrorIs(t, err, etl.ErrBusy)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = db.Open(ctx, "j", etl.DryRun)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	var holder sync.WaitGroup
	defer holder.Wait()
	holder.Go(func() {
		time.Sleep(20 * time.Millisecond)
		assert.NoError(t, first.(etl.StateKeeper).SetState(t.Context(), "k", "v"))
		assert.NoError(t, first.Close())
	})
	state, err := db.Connect(t, etl.Exclusive).(etl.StateKeeper).State(t.Context(), "k")
	require.NoError(t, err)
	require.Equal(t, "v", state)
}

func dryRun(t *testing.T, db DB) {
	conn := db.Connect(t, etl.DryRun)
	into := func(table, text string, columns ...etl.Column) etl.Pipeline {
		p := db.Pipeline(etl.CreateOnly, text, columns...)
		p.Sink = conn.Table(table)
		return p
	}
	Summary(t, into("p", "id\n1\n", idColumn))
	failing := into("p", "id\n2\n1\n")
	failing.MaxRejects = etl.AtMost(0)
	_, err := failing.Run(t.Context())
	require.ErrorIs(t, err, etl.ErrTooManyRejects)
	require.Equal(t, "created 1; 3 UNKNOWN_REFERENCE p",
		Summary(t, into("t", "id,p\n1,1\n2,2\n", idColumn, etl.Column{Name: "p", Type: etl.Integer, References: "p.id"})))
	require.NoError(t, conn.Close())
	for _, table := range []string{"p", "t", "flatfeed_ledger"} {
		require.False(t, db.Has(table), table)
	}
}

func ledger(t *testing.T, db DB) {
	conn := db.Connect(t, etl.Exclusive)
	load := func(key string, fail error) {
		p := db.Pipeline(etl.Append, "a\n1\n")
		p.Sink = conn.Table("t")
		p.BeforeCommit = func(ctx context.Context, tx etl.Tx, _ etl.Result) error {
			require.NoError(t, tx.(etl.LedgerTx).WriteLedger(ctx, []etl.LedgerEntry{{Key: key, Value: "1"}}))
			return fail
		}
		_, err := p.Run(t.Context())
		require.ErrorIs(t, err, fail)
	}
	has := func(want map[string]string) {
		got, err := conn.(etl.Ledger).ReadLedger(t.Context(), "t", []string{"a", "b", "c"})
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	load("a", nil)
	load("b", assert.AnError)
	has(map[string]string{"a": "1"})
	db.Exec(t, "drop table t")
	load("c", nil)
	has(map[string]string{"c": "1"})
}

func remade(t *testing.T, db DB) {
	conn := db.Connect(t, etl.Exclusive)
	const odd = "'\"\\é<\n\U0001F600"
	load := func(key string) {
		p := db.Pipeline(etl.Append, "a\n1\n")
		p.Sink = conn.Table("t")
		p.BeforeCommit = func(ctx context.Context, tx etl.Tx, _ etl.Result) error {
			return tx.(etl.LedgerTx).WriteLedger(ctx, []etl.LedgerEntry{{Key: key, Value: "1"}})
		}
		Summary(t, p)
	}
	entries := func() map[string]string {
		found, err := conn.(etl.Ledger).ReadLedger(t.Context(), "t", []string{"first", odd})
		require.NoError(t, err)
		return found
	}
	load("first")
	for range 2 {
		db.Exec(t, "drop table t; create table t (a text)")
		require.Empty(t, entries())
		load(odd)
		require.Equal(t, map[string]string{odd: "1"}, entries())
	}
	db.Exec(t, "create table copied as select * from t; drop table t; alter table copied rename to t")
	require.Len(t, entries(), 1, "a migration's copy has the rows that the ledger speaks of")

	// After a restore every table is new, the ledger too, so no mark says that this one was dropped.
	db.Exec(t, `drop table t; create table t (a text); drop table flatfeed_format;
		alter table flatfeed_ledger rename to dump; create table flatfeed_ledger as select * from dump`)
	require.Len(t, entries(), 1)
}

func newerFormat(t *testing.T, db DB) {
	require.NoError(t, db.Connect(t, etl.Exclusive).Close())
	db.Exec(t, "insert into flatfeed_format values (999)")
	_, err := db.Open(t.Context(), "j", etl.Exclusive)
	require.ErrorContains(t, err, "newer release")
}

// turns has every load find that there is no table before any of them makes it.
func turns(t *testing.T, db DB) {
	const loads, rows = 4, 300
	var described, done sync.WaitGroup
	described.Add(loads)
	var results [loads]etl.Result
	for n := range loads {
		done.Go(func() {
			p := db.Pipeline(etl.CreateOrUpdate, Lines(fmt.Sprint("id,writer,own", n), rows, func(i int) string { return fmt.Sprintf("%d,%d,x", i, n) }), idColumn)
			p.KeepUnlisted = true
			p.ChunkSize = 500
			p.BeforeBegin = func(context.Context, etl.Load) error {
				described.Done()
				described.Wait()
				return nil
			}
			var err error
			results[n], err = p.Run(t.Context())
			assert.NoError(t, err)
		})
	}
	done.Wait()
	var created, updated int64
	for _, r := range results {
		created = created + r.Created
		updated = updated + r.Updated
	}
	require.Equal(t, []int64{rows, (loads - 1) * rows}, []int64{created, updated})
	require.Equal(t, []string{"1|300|300"}, db.Rows(t, "select count(distinct writer), count(own0), count(own3) from t"))
}

func readers(t *testing.T, db DB) {
	db.Load(t, etl.Append, "id\n-1\n", idColumn)
	p := db.Pipeline(etl.Replace, Lines("id", 2000, func(i int) string { return fmt.Sprint(i) }))
	looks := 0
	p.ChunkSize = 2000
	p.Progress = func(etl.Progress) {
		looks++
		require.Equal(t, []string{"-1"}, db.Rows(t, "select id from t"))
	}
	require.Equal(t, "created 2000; cleared 1", Summary(t, p))
	require.Greater(t, looks, 2)
}

// cancelled ends a load while it waits for another.
func cancelled(t *testing.T, db DB) {
	db.Load(t, etl.Append, "id\n1\n", idColumn)
	conn := db.Connect(t, etl.Exclusive)
	holder := db.Pipeline(etl.Append, "id\n2\n")
	holder.Progress = func(etl.Progress) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		waiter := db.Pipeline(etl.Append, "id\n3\n")
		waiter.Sink = conn.Table("t")
		waiter.BeforeBegin = func(context.Context, etl.Load) error {
			time.AfterFunc(30*time.Millisecond, cancel)
			return nil
		}
		_, err := waiter.Run(ctx)
		require.ErrorIs(t, err, context.Canceled)
	}
	Summary(t, holder)
	require.NoError(t, conn.(etl.History).AddExecution(t.Context(), etl.Execution{ID: "1", Record: "{}"}))
	_, err := db.Open(t.Context(), "j", etl.NoWait)
	require.ErrorIs(t, err, etl.ErrBusy)
	require.Equal(t, []string{"1", "2"}, db.Rows(t, "select id from t order by 1"))
}
