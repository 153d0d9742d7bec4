// Package pgtest gives tests a PostgreSQL database of their own.
package pgtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
)

// Server returns the URL in FLATFEED_TEST_POSTGRES. With none, the test is
// skipped, or fails if FLATFEED_TEST_SERVERS is "required".
func Server(t testing.TB) string {
	t.Helper()
	return fromEnvironment(t, "FLATFEED_TEST_POSTGRES", "PostgreSQL, for a user who may create databases")
}

// Pooled returns the URL of a new database through the PgBouncer in FLATFEED_TEST_PGBOUNCER, which is in transaction mode.
func Pooled(t testing.TB) string {
	t.Helper()
	return newDatabase(t, fromEnvironment(t, "FLATFEED_TEST_PGBOUNCER", "PgBouncer in transaction mode"))
}

func fromEnvironment(t testing.TB, variable, what string) string {
	t.Helper()
	server := os.Getenv(variable)
	if server == "" {
		how := "this test needs " + what + ": set " + variable + " to its URL, or use .ci/run"
		if os.Getenv("FLATFEED_TEST_SERVERS") == "required" {
			t.Fatal(how)
		}
		t.Skip(how)
	}
	return server
}

// URL makes an empty database on the [Server], which is dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	return newDatabase(t, Server(t))
}

func newDatabase(t testing.TB, server string) string {
	name := newName()
	exec(t, server, "create database "+name)
	t.Cleanup(func() { exec(t, server, "drop database "+name+" with (force)") })
	u := parse(t, server)
	u.Path = "/" + name
	return u.String()
}

// SchemaURL makes an empty schema in the [Server]'s own database, and puts it
// alone on the search path. That is far quicker than [URL].
func SchemaURL(t testing.TB) string {
	t.Helper()
	server := Server(t)
	name := newName()
	exec(t, server, "create schema "+name)
	t.Cleanup(func() { exec(t, server, "drop schema "+name+" cascade") })
	u := parse(t, server)
	query := u.Query()
	query.Set("search_path", name)
	u.RawQuery = query.Encode()
	return u.String()
}

// Pool connects to a new database, as [URL] makes it.
func Pool(t testing.TB) *pgxpool.Pool {
	t.Helper()
	return Connect(t, URL(t))
}

// Connect returns a pool that is closed when the test ends.
func Connect(t testing.TB, url string) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(context.Background(), url)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func newName() string { return "test_" + strings.ToLower(rand.Text()) }

func parse(t testing.TB, server string) *url.URL {
	u, err := url.Parse(server)
	require.NoError(t, err)
	return u
}

func exec(t testing.TB, server, statement string) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	require.NoError(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	require.NoError(t, err)
}
