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
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/flatfeed/flatfeed/etl"
)

// A DB is a [*pgxpool.Pool], a [*pgx.Conn] or a [pgx.Tx].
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
	return &table{name: name, schemas: new(sync.Map), acquire: func(ctx context.Context) (*session, error) {
		switch db := db.(type) {
		case *pgxpool.Pool:
			return acquire(ctx, db)
		case *pgx.Conn:
			return newSession(db, func() {}), nil
		case pgx.Tx:
			// This fails if the transaction has ended, when its connection may be another's.
			if _, err := db.Exec(ctx, "SELECT"); err != nil {
				return nil, err
			}
			return newSession(db.Conn(), func() {}), nil
		}
		return nil, fmt.Errorf("%w: postgres.Table needs a *pgxpool.Pool, a *pgx.Conn or a pgx.Tx, and was given %T", etl.ErrInvalid, db)
	}}
}

func acquire(ctx context.Context, pool *pgxpool.Pool) (*session, error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	return newSession(conn.Conn(), conn.Release), nil
}

// Database returns the destination in a pool's database. Each execution of a job takes one connection.
func Database(pool *pgxpool.Pool) etl.Destination {
	return &destination{acquire: func(ctx context.Context) (*session, error) { return acquire(ctx, pool) }}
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
	return &destination{own: pool, acquire: pool.acquire}, nil
}

// isSplit reports whether a URL has an @ other than the one that ends its password.
func isSplit(url string) bool {
	_, rest, isURL := strings.Cut(url, "://")
	rest, _, _ = strings.Cut(rest, "?")
	return isURL && strings.ContainsAny(rest[:max(strings.LastIndexByte(rest, '@'), 0)], "@/")
}
