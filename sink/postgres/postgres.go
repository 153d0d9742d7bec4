// Package postgres loads rows into PostgreSQL 13 or later, through pgx.
//
// [Table] is a sink, on a pool or inside the caller's transaction. [Database] and
// [URL] are a job's destination.
//
// A table that is there needs no declaration, and is never altered. A row that it
// refuses is one reject, and no value is rounded or cut. Readers see the table as
// it was until the load commits, and other writers may go on using it.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// A DB is a [*pgxpool.Pool], a [*pgxpool.Conn], a [*pgx.Conn], a [pgx.Tx], or anything else that begins
// transactions, such as a wrapper that gives each a tenant's role. A load commits the one that it has begun.
type DB interface {
	Begin(ctx context.Context) (pgx.Tx, error)
}

// Table returns the sink for a table, which a load makes if it is not there.
//
// The name may start with a schema, and either part may be in double quotes:
// sales."Q1.orders". A part without them is looked for as written, and then in lower case.
//
// Given a transaction, a load is a savepoint in it: one that fails leaves the
// transaction usable, and the rows last only if the caller commits.
func Table(db DB, name string) etl.Sink {
	return sqlsink.NewDatabase(&dialect{acquire: func(ctx context.Context) (*session, error) { return borrow(ctx, db) }}).Table(name)
}

func borrow(ctx context.Context, db DB) (*session, error) {
	switch db := db.(type) {
	case *pgxpool.Pool:
		return acquire(ctx, db)
	case *pgxpool.Conn:
		return &session{conn: db.Conn()}, nil
	case *pgx.Conn:
		return &session{conn: db}, nil
	case pgx.Tx:
		// This fails if the transaction has ended, when its connection may be another's.
		if _, err := db.Exec(ctx, "SELECT"); err != nil {
			return nil, err
		}
		return &session{conn: db.Conn()}, nil
	}
	begun, err := db.Begin(ctx)
	if err != nil {
		return nil, classified(err)
	}
	rollback := func() { _ = begun.Rollback(context.WithoutCancel(ctx)) } // it may have been committed
	return &session{conn: begun.Conn(), begun: begun, release: rollback}, nil
}

func acquire(ctx context.Context, pool *pgxpool.Pool) (*session, error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", classified(err))
	}
	return &session{conn: conn.Conn(), release: conn.Release}, nil
}

// A Querier runs SQL, as a [pgx.Tx] does.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// InLoad returns the transaction of a load into PostgreSQL, for use in [etl.Pipeline.BeforeCommit]. What it
// writes commits with the rows, or not at all. It expires with that call, and must not end the transaction.
func InLoad(tx etl.Tx) (Querier, error) {
	s, ok := sqlsink.SessionOf(tx).(*session)
	if !ok {
		return nil, fmt.Errorf("%w: the load is not into PostgreSQL, or its transaction is wrapped in one that has no Unwrap method", etl.ErrInvalid)
	}
	return s.conn, nil
}

// Database returns the destination in a pool's database. Each execution of a job takes one connection.
func Database(pool *pgxpool.Pool) etl.Destination {
	return sqlsink.NewDatabase(&dialect{acquire: func(ctx context.Context) (*session, error) { return acquire(ctx, pool) }})
}

// A pooledDatabase is a destination with a pool of its own.
type pooledDatabase struct {
	*sqlsink.Database
	pool *idlePool
}

// Close lets go of the connections at once, unless they are in use.
func (d pooledDatabase) Close() error {
	d.pool.expire()
	return nil
}

// URL returns the destination in the database that a connection string names, as
// [pgxpool.ParseConfig] reads it. It connects only when a job uses it, and lets
// go a few seconds after the last use, or when closed as an [io.Closer].
// No error repeats the string.
func URL(url string) (etl.Destination, error) {
	config, err := pgxpool.ParseConfig(url)
	// pgx masks the password only where it can tell which part that is. With an @
	// or a / in it, some of it is taken for the host or the database, which errors name.
	if err != nil || (strings.Contains(config.ConnConfig.Host+config.ConnConfig.Database, "@") && isSplit(url)) {
		return nil, errors.New("postgres: the URL cannot be read, or names a file that cannot be; it is written postgres://user:password@host:port/database, with any of @ : / ? # % in the password escaped, as %40 is")
	}
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	pool := &idlePool{config: config}
	return pooledDatabase{sqlsink.NewDatabase(&dialect{acquire: pool.acquire}), pool}, nil
}

// isSplit reports whether a URL has an @ other than the one that ends its password.
func isSplit(url string) bool {
	_, rest, isURL := strings.Cut(url, "://")
	rest, _, _ = strings.Cut(rest, "?")
	return isURL && strings.ContainsAny(rest[:max(strings.LastIndexByte(rest, '@'), 0)], "@/")
}
