package jobstore_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
)

type adapter struct{ *sql.Tx }

func (a adapter) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := a.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (a adapter) Query(ctx context.Context, query string, args []any, row func(func(...any) error) error) error {
	rows, err := a.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows.Scan); err != nil {
			return err
		}
	}
	return rows.Err()
}

// onEach gives a test new books, and a table of one row that the ledger has the entry k for.
func onEach(t *testing.T, test func(t *testing.T, b jobstore.Books, table jobstore.Table)) {
	for name, dialect := range map[string]jobstore.Dialect{"sqlite": jobstore.SQLite, "pgx": jobstore.Postgres} {
		t.Run(name, func(t *testing.T) {
			address, table := filepath.Join(t.TempDir(), "data.db"), jobstore.Table{Name: "T"}
			if dialect == jobstore.Postgres {
				address, table.Schema = pgtest.Server(t), "books_test"
			}
			db, err := sql.Open(name, address)
			require.NoError(t, err)
			defer db.Close()
			tx, err := db.Begin()
			require.NoError(t, err)
			defer tx.Rollback() //nolint:errcheck // nothing is to last
			b := jobstore.Books{DB: adapter{tx}, Dialect: dialect, Job: "crm"}
			if dialect == jobstore.Postgres {
				exec(t, b, "create schema books_test; set local search_path = books_test")
			}
			for _, want := range []bool{false, true} {
				ready, err := b.Ready(t.Context())
				require.NoError(t, err)
				require.Equal(t, want, ready)
				require.NoError(t, b.Create(t.Context()))
			}
			exec(t, b, `create table "T" (a text); insert into "T" values ('a')`)
			require.NoError(t, b.WriteLedger(t.Context(), table, []etl.LedgerEntry{{Key: "k", Value: "1"}}))
			test(t, b, table)
		})
	}
}

func exec(t *testing.T, b jobstore.Books, statements string) {
	_, err := b.DB.Exec(t.Context(), statements)
	require.NoError(t, err)
}

func read(t *testing.T, b jobstore.Books, table jobstore.Table, keys ...string) map[string]string {
	values, err := b.ReadLedger(t.Context(), table, keys)
	require.NoError(t, err)
	return values
}

func TestEntries(t *testing.T) {
	onEach(t, func(t *testing.T, b jobstore.Books, table jobstore.Table) {
		const odd = "'\"\\é<\n\U0001F600"
		require.NoError(t, b.WriteLedger(t.Context(), table, []etl.LedgerEntry{{Key: "k", Value: "2"}, {Key: odd, Value: "3"}, {Key: "once", Value: "4", Once: true}}))
		assert.ErrorIs(t, b.WriteLedger(t.Context(), table, []etl.LedgerEntry{{Key: "once", Value: "5", Once: true}}), etl.ErrEntered)
		assert.Equal(t, map[string]string{"k": "2", odd: "3", "once": "4"}, read(t, b, table, "k", odd, "once", "absent"))

		table.Name = "t"
		assert.Equal(t, b.Dialect == jobstore.SQLite, len(read(t, b, table, "k")) == 1, "names are compared as the database does")
	})
}

func TestATableMadeAnewStartsAfreshEachTime(t *testing.T) {
	onEach(t, func(t *testing.T, b jobstore.Books, table jobstore.Table) {
		for range 2 {
			exec(t, b, `drop table "T"; create table "T" (a text)`)
			assert.Empty(t, read(t, b, table, "k", "next"))
			require.NoError(t, b.Begin(t.Context(), table))
			require.NoError(t, b.WriteLedger(t.Context(), table, []etl.LedgerEntry{{Key: "next", Value: "2"}}))
			assert.Equal(t, map[string]string{"next": "2"}, read(t, b, table, "k", "next"))
		}
	})
}

func TestARestoredEmptyTableKeepsItsEntries(t *testing.T) {
	onEach(t, func(t *testing.T, b jobstore.Books, table jobstore.Table) {
		// After a restore every table is new, the ledger too, so no mark says that this one was dropped.
		exec(t, b, `drop table "T"; create table "T" (a text); drop table flatfeed_format; alter table flatfeed_ledger rename to dump;
			create table flatfeed_ledger as select * from dump`)
		require.NoError(t, b.Begin(t.Context(), table))
		assert.Equal(t, map[string]string{"k": "1"}, read(t, b, table, "k"))
	})
}

func TestHistoryAndStateAreEachJobsOwn(t *testing.T) {
	onEach(t, func(t *testing.T, b jobstore.Books, _ jobstore.Table) {
		other := b
		other.Job = "other"
		for _, id := range []string{"a-2", "a1", "a-1", "a-1"} {
			require.NoError(t, b.AddExecution(t.Context(), etl.Execution{ID: id, Record: "{}"}))
			require.NoError(t, other.AddExecution(t.Context(), etl.Execution{ID: id + "x", Record: "{}"}))
			require.NoError(t, b.SetState(t.Context(), "key", id))
		}
		for before, want := range map[string][]etl.Execution{
			"": {{ID: "a1", Record: "{}"}, {ID: "a-2", Record: "{}"}}, "a-2": {{ID: "a-1", Record: "{}"}}, "a-1": nil,
		} {
			page, err := b.Executions(t.Context(), before, 2)
			require.NoError(t, err)
			assert.Equal(t, want, page)
		}
		for want, b := range map[string]jobstore.Books{"a-1": b, "": other} {
			value, err := b.State(t.Context(), "key")
			require.NoError(t, err)
			assert.Equal(t, want, value)
		}
	})
}
