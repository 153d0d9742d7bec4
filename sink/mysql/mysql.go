// Package mysql loads rows into MySQL 8 and MariaDB, through go-sql-driver/mysql.
//
// [Table] is a sink, on a pool or inside the caller's transaction. [Database] and
// [URL] are a job's destination.
//
// A table that is there needs no declaration, and is never altered. A row that it
// refuses is one reject. No value is rounded, cut or replaced, whatever the server's
// sql_mode, character set or zone, and a connection is given back with the settings that it had.
package mysql

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

const (
	idleFor        = 5 * time.Second
	idleConns      = 16
	connectTimeout = 30 * time.Second
)

var errURL = errors.New("mysql: the URL cannot be read; it is written mysql://user:password@host:port/database, with any of @ : / ? # % in the password escaped, as %40 is")

// A DB is a [*sql.DB] or a [*sql.Tx].
type DB interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Table returns the sink for a table, which a load makes if it is not there.
//
// The name may start with a database, and either part may be in backticks or double quotes: sales.`Q1.orders`.
//
// Given a transaction, a load is a savepoint in it: one that fails leaves the transaction usable, and the
// rows last only if the caller commits. The table must then be there, since making it would commit.
func Table(db DB, name string) etl.Sink { return sqlsink.NewDatabase(newDialect(db)).Table(name) }

// Database returns the destination in a pool's database. Each execution of a job takes one
// connection, and an atomic job a second one while it makes a table or adds a column.
func Database(db *sql.DB) etl.Destination { return sqlsink.NewDatabase(newDialect(db)) }

// URL returns the destination that mysql://user:password@host:port/database names. Its parameters are the
// driver's, with socket for a Unix socket and ca_file for the authority that signed the server's certificate.
//
// It connects only when a job uses it, and lets go a few seconds after the last use, or when
// closed as an [io.Closer]. No error repeats the URL.
func URL(address string) (etl.Destination, error) {
	config, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, errURL
	}
	pool := sql.OpenDB(connector)
	pool.SetMaxIdleConns(idleConns)
	pool.SetConnMaxIdleTime(idleFor)
	d := newDialect(pool)
	runtime.AddCleanup(d, func(pool *sql.DB) { _ = pool.Close() }, pool)
	return ownPool{sqlsink.NewDatabase(d), pool}, nil
}

// An ownPool is a destination with a pool that nothing else uses.
type ownPool struct {
	*sqlsink.Database
	pool *sql.DB
}

// Close lets go of the connections that are not in use.
func (o ownPool) Close() error {
	o.pool.SetMaxIdleConns(0)
	o.pool.SetMaxIdleConns(idleConns)
	return nil
}

func parseURL(address string) (*mysql.Config, error) {
	u, err := url.Parse(address)
	// An unescaped password may have been split, and a part of it would then be shown as the host.
	if err != nil || u.Scheme != "mysql" || len(u.Path) < 2 || strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@") {
		return nil, errURL
	}
	query := u.Query()
	socket := query.Get("socket")
	caFile := query.Get("ca_file")
	query.Del("socket")
	query.Del("ca_file")
	if !query.Has("tls") && socket == "" && caFile == "" {
		query.Set("tls", "preferred")
	}
	host := net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	config, err := mysql.ParseDSN("tcp(" + host + ")/?" + query.Encode())
	if err != nil {
		return nil, errors.New("mysql: a parameter of the URL has a value that the driver does not take")
	}
	if config.AllowAllFiles {
		return nil, errors.New("mysql: allowAllFiles would let the server read any file of this machine, and no load needs it")
	}
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	config.DBName = u.Path[1:]
	config.Timeout = cmp.Or(config.Timeout, connectTimeout)
	config.Logger = &mysql.NopLogger{}
	if socket != "" {
		config.Net = "unix"
		config.Addr = socket
	}
	if caFile == "" {
		return config, nil
	}
	certificates, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("mysql: ca_file: %w", err)
	}
	config.AllowFallbackToPlaintext = false
	config.TLS = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: u.Hostname()}
	if !config.TLS.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("mysql: ca_file: %s has no certificate in PEM form", caFile)
	}
	return config, nil
}
