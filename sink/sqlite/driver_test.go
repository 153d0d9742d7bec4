package sqlite_test

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	modernc "modernc.org/sqlite"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/sqlite"
)

func TestAFileIsRefusedBesideAnotherDriver(t *testing.T) {
	// A driver cannot be unregistered, so the test runs in a process of its own.
	const child = "FLATFEED_TEST_OTHER_DRIVER"
	if os.Getenv(child) == "" {
		command := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), child+"=1")
		out, err := command.CombinedOutput()
		require.NoError(t, err, string(out))
		require.Contains(t, string(out), "--- PASS")
		return
	}
	sql.Register("sqlite3", &modernc.Driver{})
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
