package sqlite_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/internal/dbtest"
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
