package sqlite_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/sqlite"
)

func openHost(t testing.TB) dbtest.DB {
	return hostAt(t, filepath.Join(t.TempDir(), "data.db")+"?_pragma=busy_timeout(10)&_pragma=synchronous(0)&_pragma=journal_mode(wal)")
}

func hostAt(t testing.TB, address string) dbtest.DB {
	own, err := sql.Open("sqlite", address)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, own.Close()) })
	require.NoError(t, own.Ping())
	db := sqlite.FromSQL(own)
	return dbtest.DB{Destination: db, Table: db.Table, SQL: own}
}

func TestHostContract(t *testing.T) { dbtest.Contract(t, openHost) }

func TestHostTables(t *testing.T) { dbtest.Tables(t, openHost) }

func TestHostModel(t *testing.T) { dbtest.Model(t, openHost) }

func TestHostGetsItsOnlyConnectionBackAsItWas(t *testing.T) {
	db := hostAt(t, ":memory:")
	db.SQL.SetMaxOpenConns(1)
	db.Exec(t, `create table p (id integer primary key); create table t (at datetime, p integer references p);
		create trigger r before insert on t when new.p = 7 begin select raise(abort, 'secret'); end; insert into p values (7)`)
	conn := db.Connect(t, etl.Exclusive)
	p := db.Pipeline(etl.Append, "at,p\n2024-01-01 10:00,\n,1\n,7\n")
	p.Sink = conn.Table("t")
	require.Equal(t, "created 1; 3 UNKNOWN_REFERENCE p; 4 CONSTRAINT_VIOLATION", dbtest.Summary(t, p))
	require.NoError(t, conn.Close())
	require.Equal(t, []string{"0"}, db.Rows(t, "pragma foreign_keys"))
	require.Equal(t, []string{"2024-01-01 10:00:00"}, db.Rows(t, "select +at from t"))
}
