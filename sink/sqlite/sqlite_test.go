package sqlite_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/sqlite"
)

func open(t testing.TB) dbtest.DB { return openAt(t, filepath.Join(t.TempDir(), "data.db")) }

func openAt(t testing.TB, path string) dbtest.DB {
	db, err := sqlite.Open(path)
	require.NoError(t, err)
	other, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(30000)&_pragma=synchronous(0)")
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, other.Close())
		require.NoError(t, db.Close())
	})
	return dbtest.DB{Destination: db, Table: db.Table, SQL: other}
}

func TestContract(t *testing.T) { dbtest.Contract(t, open) }

func TestTables(t *testing.T) { dbtest.Tables(t, open) }

func TestDestination(t *testing.T) { dbtest.Destination(t, open) }

func BenchmarkLoads(b *testing.B) { dbtest.Loads(b, open) }

func BenchmarkLookups(b *testing.B) { dbtest.Lookups(b, open) }

func BenchmarkPushes(b *testing.B) { dbtest.Pushes(b, open) }

func TestModel(t *testing.T) {
	dbtest.Model(t, open, "create table log (id); create trigger noted after insert on t begin insert into log values (new.id); end")
}
