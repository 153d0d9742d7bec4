// Package jobstore keeps the ledger, the history and the state of jobs in the
// flatfeed_* tables of a SQLite or PostgreSQL database.
package jobstore

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
)

// Version is the format of the flatfeed_* tables.
const Version = 1

// A DB runs statements on one connection, inside its transaction if it has one.
// Parameters are written $1, $2 and so on, and all of them and all results are text.
type DB interface {
	// Exec returns the number of rows that the statement changed.
	Exec(ctx context.Context, query string, args ...any) (int64, error)
	// Query calls row for each row, with the function that scans it.
	Query(ctx context.Context, query string, args []any, row func(scan func(...any) error) error) error
}

// A Dialect is a kind of database.
type Dialect uint8

// The dialects.
const (
	SQLite Dialect = iota
	Postgres
)

// Books are one job's view of the tables. They are an [etl.History] and an [etl.StateKeeper].
type Books struct {
	DB      DB
	Dialect Dialect
	Job     string
}

// each runs a query, and calls row with the columns of each result.
func (b Books) each(ctx context.Context, width int, row func([]string), query string, args ...any) error {
	columns := make([]string, width)
	targets := make([]any, width)
	for i := range columns {
		targets[i] = &columns[i]
	}
	return b.DB.Query(ctx, query, args, func(scan func(...any) error) error {
		if err := scan(targets...); err != nil {
			return err
		}
		row(columns)
		return nil
	})
}

// text returns the one value that a query gives, or "" if it gives no row.
func (b Books) text(ctx context.Context, query string, args ...any) (value string, err error) {
	err = b.each(ctx, 1, func(row []string) { value = row[0] }, query, args...)
	return value, err
}

// Ready reports whether the tables are there. It refuses those of a newer format.
func (b Books) Ready(ctx context.Context) (bool, error) {
	query := `select name from sqlite_schema where name = 'flatfeed_format'`
	if b.Dialect == Postgres {
		// Unlike to_regclass, this sees what committed while Create waited for its lock.
		query = `select relname::text from pg_class c join pg_namespace n on n.oid = c.relnamespace
			where relname = 'flatfeed_format' and nspname = any(current_schemas(false))`
	}
	if found, err := b.text(ctx, query); err != nil || found == "" {
		return false, err
	}
	stored, err := b.text(ctx, `select cast(coalesce(max(version), 0) as text) from flatfeed_format`)
	if err != nil {
		return false, err
	}
	version, err := strconv.Atoi(stored)
	if err != nil || version > Version {
		return false, fmt.Errorf("the flatfeed_* tables have format version %s, and this release knows only up to %d: use a newer release", stored, Version)
	}
	return version > 0, nil
}

// Create makes the tables, unless another process just has. It must run inside a
// transaction, which on SQLite already holds the write lock.
func (b Books) Create(ctx context.Context) error {
	key := "text not null"
	compact := " without rowid"
	if b.Dialect == Postgres {
		key = `text collate "C" not null`
		compact = ""
		if _, err := b.DB.Exec(ctx, `select pg_advisory_xact_lock(hashtextextended('flatfeed_format', 0))`); err != nil {
			return err
		}
	}
	if ready, err := b.Ready(ctx); ready || err != nil {
		return err
	}
	for _, statement := range [...]string{
		`create table if not exists flatfeed_format (version integer not null primary key)`,
		`create table if not exists flatfeed_ledger (table_name KEY, key KEY, value text not null, primary key (table_name, key))` + compact,
		`create table if not exists flatfeed_history (job KEY, id KEY, record text not null, primary key (job, id))`,
		`create table if not exists flatfeed_state (job KEY, key KEY, value text not null, primary key (job, key))` + compact,
		`insert into flatfeed_format values (` + strconv.Itoa(Version) + `)`,
	} {
		if _, err := b.DB.Exec(ctx, strings.ReplaceAll(statement, "KEY", key)); err != nil {
			return fmt.Errorf("making the flatfeed_* tables: %w", err)
		}
	}
	return nil
}

// AddExecution implements [etl.History].
func (b Books) AddExecution(ctx context.Context, e etl.Execution) error {
	_, err := b.DB.Exec(ctx, `insert into flatfeed_history (job, id, record) values ($1, $2, $3) on conflict do nothing`, b.Job, e.ID, e.Record)
	return err
}

// Executions implements [etl.History].
func (b Books) Executions(ctx context.Context, before string, limit int) (found []etl.Execution, err error) {
	if before == "" {
		before = "\x7f"
	}
	err = b.each(ctx, 2, func(row []string) { found = append(found, etl.Execution{ID: row[0], Record: row[1]}) },
		`select id, record from flatfeed_history where job = $1 and id < $2 order by id desc limit `+strconv.Itoa(max(limit, 0)), b.Job, before)
	return found, err
}

// State implements [etl.StateKeeper].
func (b Books) State(ctx context.Context, key string) (string, error) {
	return b.text(ctx, `select value from flatfeed_state where job = $1 and key = $2`, b.Job, key)
}

// SetState implements [etl.StateKeeper].
func (b Books) SetState(ctx context.Context, key, value string) error {
	_, err := b.DB.Exec(ctx, `insert into flatfeed_state (job, key, value) values ($1, $2, $3)
		on conflict (job, key) do update set value = excluded.value`, b.Job, key, value)
	return err
}
