package mysql_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	gomysql "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/mysql"
)

// A server is one under test, by the variable that has its URL.
type server struct{ name, variable string }

func (s server) isMariaDB() bool { return s.name == "MariaDB" }

func servers() []server {
	return []server{{"MySQL", "FLATFEED_TEST_MYSQL"}, {"MariaDB", "FLATFEED_TEST_MARIADB"}}
}

// onBoth runs a test on each server.
func onBoth(t *testing.T, test func(*testing.T, server)) {
	t.Parallel()
	for _, s := range servers() {
		t.Run(s.name, func(t *testing.T) {
			s.url(t)
			t.Parallel()
			test(t, s)
		})
	}
}

func (s server) url(t testing.TB) *url.URL {
	address := os.Getenv(s.variable)
	if address == "" {
		how := "this test needs " + s.name + ": set " + s.variable + " to a URL such as mysql://root@127.0.0.1:3306, of a user who may create databases, or use .ci/run"
		if os.Getenv("FLATFEED_TEST_SERVERS") == "required" {
			t.Fatal(how)
		}
		t.Skip(how)
	}
	u, err := url.Parse(address)
	require.NoError(t, err)
	return u
}

// connect returns a pool that is closed when the test ends.
func connect(t testing.TB, connector driver.Connector) *sql.DB {
	pool := sql.OpenDB(connector)
	t.Cleanup(func() { pool.Close() })
	return pool
}

func (s server) connector(t testing.TB, database, parameters string) driver.Connector {
	connector, err := gomysql.NewConnector(s.config(t, database, parameters))
	require.NoError(t, err)
	return connector
}

func (s server) config(t testing.TB, database, parameters string) *gomysql.Config {
	u := s.url(t)
	config, err := gomysql.ParseDSN("tcp(" + u.Host + ")/" + database + "?" + parameters)
	require.NoError(t, err)
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	config.Logger = &gomysql.NopLogger{}
	return config
}

// A database is an empty one, which is dropped when the test ends.
type database struct {
	dbtest.DB
	name string
	// pool is the one that the sinks use.
	pool *sql.DB
}

// careless has all the settings under which a server or the driver would change values.
const careless = "sql_mode=%27NO_BACKSLASH_ESCAPES%27&time_zone=%27%2B05:30%27&charset=latin1&parseTime=true&clientFoundRows=true" +
	"&foreign_key_checks=0&sql_safe_updates=1&sql_select_limit=1&autocommit=0&sql_notes=0"

func (s server) create(t testing.TB, parameters string) database {
	name := "test_" + strings.ToLower(rand.Text())
	admin := connect(t, s.connector(t, "", ""))
	_, err := admin.Exec("create database " + name + " character set utf8mb4")
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := admin.Exec("drop database " + name)
		require.NoError(t, err)
	})
	pool := connect(t, s.connector(t, name, parameters))
	other := s.connector(t, name, "multiStatements=true&parseTime=true&tinyInt1IsBool=false&time_zone=%27%2B00:00%27&sql_mode=%27ANSI_QUOTES,STRICT_ALL_TABLES%27")
	table := func(name string) etl.Sink { return mysql.Table(pool, name) }
	return database{dbtest.DB{Destination: mysql.Database(pool), Table: table, SQL: connect(t, translator{other})}, name, pool}
}

func (s server) open(t testing.TB) dbtest.DB {
	lacks := map[string]string{"partial": "InnoDB has no partial index"}
	lacks["takes_the_mark_from_its_stored_row"] = lacks["partial"]
	if s.isMariaDB() {
		lacks["under_another_spelling"] = "MariaDB has no index on an expression"
		lacks["as_the_index_matches"] = lacks["under_another_spelling"]
	}
	for name, reason := range lacks {
		if strings.Contains(t.Name(), name) {
			t.Skip(reason)
		}
	}
	return s.create(t, careless).DB
}

// A translator runs the SQL of the tests that all databases share, which is PostgreSQL's.
type translator struct{ driver.Connector }

func (c translator) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	return translatingConn{conn}, err
}

type translatingConn struct{ driver.Conn }

func (c translatingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return c.Conn.(driver.ExecerContext).ExecContext(ctx, translate(query), args)
}

func (c translatingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return c.Conn.(driver.QueryerContext).QueryContext(ctx, translate(query), args)
}

var translations = [][2]string{
	{`\btext\b`, `varchar(200) collate utf8mb4_bin`},
	{`\btimestamptz\b`, `datetime(6)`},
	{`, long,`, `, "long",`},
	{` deferrable initially deferred`, ``},
	{`references t( on|\))`, `references t (id)$1`},
	{`lower\(mail\)\);`, `(lower(mail)));`},
	{`references p\)`, `references p (a, b))`},
	{`(\w+) (bigint|varchar\(200\) collate utf8mb4_bin) (references \w+ \(\w+\)(?: on \w+ \w+)?)`, `$1 $2, foreign key ($1) $3`},
	{`(\w+ integer default 1) (check \(.*?\))`, `$1, $2`},
}

func translate(query string) string {
	for _, t := range translations {
		query = regexp.MustCompile(t[0]).ReplaceAllString(query, t[1])
	}
	return query
}

func TestContract(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) { dbtest.Contract(t, s.open) })
}

func TestTables(t *testing.T) { onBoth(t, func(t *testing.T, s server) { dbtest.Tables(t, s.open) }) }

func TestDestination(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) { dbtest.Destination(t, s.open) })
}

func TestModel(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		dbtest.Model(t, s.open, "create trigger pass before update on t for each row set new.qty = new.qty")
	})
}

func TestFeeds(t *testing.T) { onBoth(t, func(t *testing.T, s server) { dbtest.Feeds(t, s.open) }) }

func BenchmarkSink(b *testing.B) {
	for _, s := range servers() {
		b.Run(s.name, func(b *testing.B) {
			b.Run("loads", func(b *testing.B) { dbtest.Loads(b, s.open) })
			b.Run("lookups", func(b *testing.B) { dbtest.Lookups(b, s.open) })
			b.Run("pushes", func(b *testing.B) { dbtest.Pushes(b, s.open) })
		})
	}
}
