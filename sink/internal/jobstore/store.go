// Package jobstore keeps the ledger, the history and the state of jobs in the flatfeed_* tables of a database.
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
// Parameters are written $1, $2 and so on. They and all results are text, and NULL is read as "".
type DB interface {
	// Exec returns the number of rows that the statement changed.
	Exec(ctx context.Context, query string, args ...string) (int64, error)
	// Query returns all the rows that a query gives.
	Query(ctx context.Context, query string, args ...string) ([][]string, error)
	// CreateOwn makes one of the flatfeed_* tables, unless it is there.
	CreateOwn(ctx context.Context, name, definitions string) error
}

// A Deferrer is a [DB] for which each statement costs a round trip.
type Deferrer interface {
	// ExecByCommit is Exec for a statement that nothing reads the effect of before the open
	// transaction, if there is one, commits. It may be sent with the commit, which then has its error.
	ExecByCommit(ctx context.Context, query string, args ...string) error
}

func execByCommit(ctx context.Context, db DB, query string, args ...string) error {
	if deferrer, ok := db.(Deferrer); ok {
		return deferrer.ExecByCommit(ctx, query, args...)
	}
	_, err := db.Exec(ctx, query, args...)
	return err
}

// Text returns the one value that a query gives, or "" if it gives no row.
func Text(ctx context.Context, db DB, query string, args ...string) (string, error) {
	rows, err := db.Query(ctx, query, args...)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}

// A Dialect is the SQL of the store that differs between databases.
type Dialect struct {
	// KeyType is the type of text that compares byte by byte, and ValueType that of text of any length.
	KeyType, ValueType string
	// FindTable gives a row if the flatfeed_* table named $1 is there.
	FindTable string
	// LockFormat, if set, keeps other processes from making the tables until the transaction ends.
	LockFormat string
	// Upsert ends an insert so that a row with the same key gets the new value of a column.
	// With no column, such a row stays as it is, and counts as not changed.
	Upsert func(key, column string) string
	// ReadLedger gives the key and the value of the entries of the table $1 whose keys are in the JSON array $2.
	ReadLedger string
	// LedgerName spells a table as flatfeed_ledger does.
	LedgerName func(Table) string
	// Identify says what a table is to the one that Mark last marked under its name.
	Identify func(ctx context.Context, db DB, t Table) (Identity, error)
	Mark     func(ctx context.Context, db DB, t Table) error
	// HeaderMarkType is the type of a mark in flatfeed_header_tables. WriteHeaderMark
	// makes one of the text $2, and ReadHeaderMark makes text of the column.
	HeaderMarkType, WriteHeaderMark, ReadHeaderMark string
}

// OnConflict is the [Dialect.Upsert] of SQLite and PostgreSQL.
func OnConflict(key, column string) string {
	if column == "" {
		return " on conflict do nothing"
	}
	return " on conflict (" + key + ") do update set " + column + " = excluded." + column
}

// A Store is one job's view of the tables. It is an [etl.History] and an [etl.StateKeeper].
type Store struct {
	DB      DB
	Dialect *Dialect
	Job     string
	// Marked spares Write a query: this transaction has found that the table is [Same].
	Marked bool
}

func (s Store) has(ctx context.Context, table string) (bool, error) {
	rows, err := s.DB.Query(ctx, s.Dialect.FindTable, table)
	return len(rows) > 0, err
}

// Ready reports whether the tables are there. It refuses those of a newer format.
func (s Store) Ready(ctx context.Context) (bool, error) {
	if found, err := s.has(ctx, "flatfeed_format"); !found {
		return false, err
	}
	stored, err := Text(ctx, s.DB, `select coalesce(max(version), 0) from flatfeed_format`)
	if err != nil {
		return false, err
	}
	version, err := strconv.Atoi(stored)
	if err != nil || version > Version {
		return false, fmt.Errorf("the flatfeed_* tables have format version %s, and this release knows only up to %d: use a newer release", stored, Version)
	}
	return version > 0, nil
}

// Create makes the tables, unless another process just has. It must run inside a transaction.
func (s Store) Create(ctx context.Context) error {
	if s.Dialect.LockFormat != "" {
		if _, err := s.DB.Exec(ctx, s.Dialect.LockFormat); err != nil {
			return err
		}
	}
	if ready, err := s.Ready(ctx); ready || err != nil {
		return err
	}
	types := strings.NewReplacer("KEY", s.Dialect.KeyType+" not null", "VALUE", s.Dialect.ValueType+" not null")
	for _, table := range [...]struct{ name, definitions string }{
		{"flatfeed_format", `version integer not null primary key`},
		{"flatfeed_ledger", `table_name KEY, "key" KEY, value VALUE, primary key (table_name, "key")`},
		{"flatfeed_history", `job KEY, id KEY, record VALUE, primary key (job, id)`},
		{"flatfeed_state", `job KEY, "key" KEY, value VALUE, primary key (job, "key")`},
	} {
		if err := s.DB.CreateOwn(ctx, table.name, types.Replace(table.definitions)); err != nil {
			return fmt.Errorf("making the flatfeed_* tables: %w", err)
		}
	}
	_, err := s.DB.Exec(ctx, `insert into flatfeed_format values (`+strconv.Itoa(Version)+`)`+s.Dialect.Upsert("version", ""))
	return err
}

// AddExecution implements [etl.History].
func (s Store) AddExecution(ctx context.Context, e etl.Execution) error {
	const insert = `insert into flatfeed_history (job, id, record) values ($1, $2, $3)`
	return execByCommit(ctx, s.DB, insert+s.Dialect.Upsert("job, id", ""), s.Job, e.ID, e.Record)
}

// Executions implements [etl.History].
func (s Store) Executions(ctx context.Context, before string, limit int) (found []etl.Execution, err error) {
	if before == "" {
		before = "\x7f"
	}
	const newest = `select id, record from flatfeed_history where job = $1 and id < $2 order by id desc limit `
	rows, err := s.DB.Query(ctx, newest+strconv.Itoa(max(limit, 0)), s.Job, before)
	for _, row := range rows {
		found = append(found, etl.Execution{ID: row[0], Record: row[1]})
	}
	return found, err
}

// PruneExecutions removes the job's records whose ID is less than before.
func (s Store) PruneExecutions(ctx context.Context, before string) error {
	_, err := s.DB.Exec(ctx, `delete from flatfeed_history where job = $1 and id < $2`, s.Job, before)
	return err
}

// State implements [etl.StateKeeper].
func (s Store) State(ctx context.Context, key string) (string, error) {
	return Text(ctx, s.DB, `select value from flatfeed_state where job = $1 and "key" = $2`, s.Job, key)
}

// SetState implements [etl.StateKeeper]. An empty value removes the key.
func (s Store) SetState(ctx context.Context, key, value string) error {
	if value == "" {
		_, err := s.DB.Exec(ctx, `delete from flatfeed_state where job = $1 and "key" = $2`, s.Job, key)
		return err
	}
	const insert = `insert into flatfeed_state (job, "key", value) values ($1, $2, $3)`
	_, err := s.DB.Exec(ctx, insert+s.Dialect.Upsert(`job, "key"`, "value"), s.Job, key, value)
	return err
}

// ListState returns the job's values whose keys start with a prefix.
func (s Store) ListState(ctx context.Context, prefix string) (map[string]string, error) {
	const query = `select "key", value from flatfeed_state where job = $1 and "key" >= $2 and substr("key", 1, length($2)) = $2 and value <> ''`
	rows, err := s.DB.Query(ctx, query, s.Job, prefix)
	values := make(map[string]string, len(rows))
	for _, row := range rows {
		values[row[0]] = row[1]
	}
	return values, err
}
