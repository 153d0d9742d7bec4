package sqliteconn

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lib "modernc.org/sqlite/lib"

	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

func openNative(t *testing.T, path string) *Native {
	c, err := Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

// onBoth gives a test each kind of connection, to a new file.
func onBoth(t *testing.T, test func(t *testing.T, c Conn, path string)) {
	t.Run("native", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "data.db")
		test(t, openNative(t, path), path)
	})
	t.Run("host", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "data.db")
		db, err := sql.Open("sqlite", path)
		require.NoError(t, err)
		c, err := Borrow(t.Context(), db)
		require.NoError(t, err)
		test(t, c, path)
		require.NoError(t, c.Close())
		require.NoError(t, db.Close())
	})
}

func run(c Conn, statements ...string) error {
	for _, text := range statements {
		s, err := c.Prepare(text)
		if err == nil {
			err = s.Run()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func TestValuesComeBackAsTheyWent(t *testing.T) {
	onBoth(t, func(t *testing.T, c Conn, _ string) {
		echo, err := c.Prepare("select ?1, ?2 is " + KeepSQL)
		require.NoError(t, err)
		for _, value := range []driver.Value{nil, int64(math.MinInt64), 0.1, "", "é'", strings.Repeat("long", 5000), []byte{1, 0, 2}} {
			sent := AppendCell(nil, value)
			// The statement has no parameter for the third cell.
			pinned, err := c.Pin(Args, cell.Join(nil, []cell.Cell{sent, cell.Keep, cell.Null}))
			require.NoError(t, err)
			echo.Bind(1, pinned)
			_, err = c.Pin(Rows, make([]byte, 100))
			require.NoError(t, err)
			found, err := echo.Step()
			require.NoError(t, err)
			require.True(t, found)
			row := cell.Split(nil, echo.AppendRow(nil), 2)
			echo.Reset()
			assert.Equal(t, []driver.Value{value, int64(1)}, []driver.Value{driverValue(row[0]), driverValue(row[1])})
		}
	})
}

func TestFailuresKeepTheirCodeAndCount(t *testing.T) {
	onBoth(t, func(t *testing.T, c Conn, _ string) {
		require.NoError(t, run(c, "create table t (a unique)"))
		require.False(t, c.InTransaction())
		err := run(c, "begin", "insert or fail into t values (1), (2), (1), (3)")
		require.Equal(t, &Error{lib.SQLITE_CONSTRAINT_UNIQUE, "UNIQUE constraint failed: t.a"}, err)
		require.EqualValues(t, 2, c.Changes())
		require.True(t, c.InTransaction())
		require.Error(t, run(c, "insert or rollback into t values (1)"))
		require.False(t, c.InTransaction())
	})
}

func TestWatchEndsAStatement(t *testing.T) {
	onBoth(t, func(t *testing.T, c Conn, _ string) {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		stop := c.Watch(ctx)
		require.Error(t, run(c, "with recursive n (i) as (select 1 union all select i from n) select count(*) from n"))
		stop()
	})
}

func TestWhileBusyWaitsForALock(t *testing.T) {
	onBoth(t, func(t *testing.T, c Conn, path string) {
		holder := openNative(t, path)
		require.NoError(t, run(holder, "begin immediate"))
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, WhileBusy(ctx, func() error { return run(c, "begin immediate") }), context.DeadlineExceeded)
		tries := 0
		require.NoError(t, WhileBusy(t.Context(), func() error {
			tries++
			if tries == 3 {
				require.NoError(t, run(holder, "commit"))
			}
			return run(c, "begin immediate")
		}))
		require.Equal(t, 3, tries)
	})
}

func TestStatementsAreKeptUntilThereAreMany(t *testing.T) {
	c := openNative(t, "")
	require.NoError(t, run(c, "select 0", "select 0"))
	c.Trim()
	require.Len(t, c.statements, 1)
	for i := range maxStatements {
		require.NoError(t, run(c, fmt.Sprint("select ", i+1)))
	}
	c.Trim()
	require.Empty(t, c.statements)
	require.ErrorIs(t, run(c, "select 1; select 2"), errSeveral)
}

func TestTriggersAndDeferredKeys(t *testing.T) {
	c := openNative(t, "")
	require.NoError(t, run(c, "pragma foreign_keys = on", "create table t (id integer primary key, up references t deferrable initially deferred)",
		"create trigger r before insert on t begin select raise(abort, 'no'); end", "begin"))
	require.ErrorContains(t, run(c, "insert into t values (1, 2)"), "no")
	require.False(t, c.HasOrphans())
	c.UseTriggers(false)
	require.NoError(t, run(c, "insert into t values (1, 2)"))
	require.True(t, c.HasOrphans())
}

// fieldError is shaped as the errors of mattn/go-sqlite3 are, and methodError as those of ncruces/go-sqlite3.
type (
	errNo       int
	fieldError  struct{ ExtendedCode errNo }
	methodError struct{}
)

func (fieldError) Error() string { return "CHECK constraint failed: n" }
func (*methodError) Error() string {
	return "sqlite3: constraint failed: CHECK constraint failed: n"
}
func (*methodError) ExtendedCode() uint16 { return lib.SQLITE_CONSTRAINT_CHECK }

func TestTheErrorsOfOtherDrivers(t *testing.T) {
	for _, err := range []error{fieldError{lib.SQLITE_CONSTRAINT_CHECK}, new(methodError)} {
		assert.Equal(t, &Error{lib.SQLITE_CONSTRAINT_CHECK, "CHECK constraint failed: n"}, translate(err))
	}
	assert.Equal(t, assert.AnError, translate(assert.AnError))
}

func TestTokens(t *testing.T) {
	const text = "select 'it''s ?', \"a\"\"b\", [c d] /* ? */ , é_1(?7) -- ?9"
	var names []string
	for _, token := range Tokens(text) {
		names = append(names, token.Name())
	}
	assert.Equal(t, []string{"select", "'it''s ?'", ",", `a"b`, ",", "c d", ",", "é_1", "(", "?7", ")"}, names)
	assert.Equal(t, 7, Parameters(text))
}
