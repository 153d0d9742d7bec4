// Package otherdriver_test is a program of its own, since a driver cannot be unregistered.
package otherdriver_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	modernc "modernc.org/sqlite"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/sqlite"
)

func init() { sql.Register("sqlite3", &modernc.Driver{}) }

func TestAFileIsRefusedBesideAnotherDriver(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data.db")
	_, err := sqlite.Open(path)
	require.ErrorIs(t, err, sqlite.ErrOtherDriver)
	for _, access := range []etl.Access{etl.Exclusive, etl.Shared} {
		_, err = sqlite.File(path).Open(t.Context(), "j", access)
		require.ErrorIs(t, err, sqlite.ErrOtherDriver)
	}
	require.NoFileExists(t, path)

	db, err := sqlite.Open(path, sqlite.Unshared())
	require.NoError(t, err)
	require.NoError(t, db.Close())
	conn, err := sqlite.File(path, sqlite.Unshared()).Open(t.Context(), "j", etl.Exclusive)
	require.NoError(t, err)
	require.NoError(t, conn.Close())
}
