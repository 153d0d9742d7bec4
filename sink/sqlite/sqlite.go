// Package sqlite loads rows into a SQLite file, with no cgo and no server.
//
// [Open] gives the tables of a file as sinks, and is a job's destination too.
// [File] is the destination for a job that is to touch nothing until it runs.
// [FromSQL] goes through a database that the program has opened with a driver of its own.
//
// A table that is there needs no declaration, and is never altered. Lengths,
// precision and foreign keys are enforced although SQLite by itself would not,
// and a value that a column's affinity would change is rejected.
package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

// ErrOtherDriver is the error of opening a file in a program that has another copy of SQLite. Two copies in one
// process drop each other's locks, which corrupts a file that both use. See [FromSQL] and [Unshared].
var ErrOtherDriver = errors.New("sqlite: the program has another SQLite driver, and two corrupt a file that both open")

// An Option changes how a file is opened.
type Option func(*files)

// Unshared promises that no other SQLite driver in this process opens the file. Other processes may.
func Unshared() Option { return func(f *files) { f.unshared = true } }

// checkDrivers fails if any of the drivers is for SQLite, other than that of the copy which this package uses.
func checkDrivers(drivers []string) error {
	for _, name := range drivers {
		lower := strings.ToLower(name)
		if name != "sqlite" && (strings.Contains(lower, "sqlite") || lower == "libsql" || strings.Contains(lower, "sqlcipher")) {
			return fmt.Errorf("%w: load through the driver %q with sqlite.FromSQL, or pass sqlite.Unshared() if it never opens this file", ErrOtherDriver, name)
		}
	}
	return nil
}

// A DB is an open SQLite database. It is safe for concurrent use: its loads take turns,
// with each other and with other processes.
type DB struct {
	database *sqlsink.Database
	close    func() error
}

// Open opens the file at a path. If there is none it makes one, in WAL mode so
// that loads never block readers. It makes no folder.
func Open(path string, options ...Option) (*DB, error) {
	f := newFiles(path, options)
	f.maxIdle = 2
	if err := f.check(); err != nil {
		return nil, err
	}
	// Later connections find the file even if the program changes its folder.
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f.path = absolute
	s, err := f.connect(context.Background(), false)
	if err != nil {
		return nil, err
	}
	return &DB{sqlsink.NewDatabase(dialect{f}), f.close}, s.Close()
}

// FromSQL loads through a database that the program has opened itself, with any SQLite driver. Each load and
// each execution of a job takes one of its connections. That is slower than [Open], and safe beside the program's own use.
func FromSQL(db *sql.DB) *DB {
	return &DB{sqlsink.NewDatabase(dialect{host{db}}), func() error { return nil }}
}

// Table returns the sink for the table of this name, which a load makes if it is
// not there. The name is taken whole: a dot or a quote is part of it.
func (db *DB) Table(name string) etl.Sink { return db.database.Table(name) }

// Open implements [etl.Destination].
func (db *DB) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	return db.database.Open(ctx, job, access)
}

// OpenScope implements [etl.ScopeOpener].
func (db *DB) OpenScope(ctx context.Context, job, scope string, access etl.Access) (etl.Conn, error) {
	return db.database.OpenScope(ctx, job, scope, access)
}

// Capabilities implements [etl.Capable].
func (db *DB) Capabilities() etl.Capabilities { return db.database.Capabilities() }

// Close closes the file, but not a database that was given to [FromSQL]. A load that is running finishes first, on its own connection.
func (db *DB) Close() error { return db.close() }

// File returns the destination in the SQLite file at a path. The file is open
// only while a job uses it, so there is nothing to close. It is made as by [Open]
// when first used, but not by a dry run.
func File(path string, options ...Option) etl.Destination { return file{path, &options} }

// A file remembers nothing between executions, since the file may be replaced meanwhile.
type file struct {
	path    string
	options *[]Option
}

func (f file) database() *sqlsink.Database {
	return sqlsink.NewDatabase(dialect{newFiles(f.path, *f.options)})
}

// LocalFile tells a job which file is the database, without making it.
func (f file) LocalFile() string { return f.path }

func (f file) Capabilities() etl.Capabilities { return f.database().Capabilities() }

func (f file) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	return f.OpenScope(ctx, job, "", access)
}

func (f file) OpenScope(ctx context.Context, job, scope string, access etl.Access) (etl.Conn, error) {
	return f.database().OpenScope(ctx, job, scope, access)
}

// A Querier runs SQL in a load's transaction, one statement at a time.
// Parameters are written ? or ?1, and take what those of database/sql do.
type Querier struct{ session *session }

// InLoad returns the transaction of a load into SQLite, for use in [etl.Pipeline.BeforeCommit]. What it
// writes commits with the rows, or not at all. It expires with that call, and must not end the transaction.
func InLoad(tx etl.Tx) (Querier, error) {
	s, ok := sqlsink.SessionOf(tx).(*session)
	if !ok {
		return Querier{}, fmt.Errorf("%w: the load is not into SQLite, or its transaction is wrapped in one that has no Unwrap method", etl.ErrInvalid)
	}
	return Querier{s}, nil
}

// Exec runs a statement, and returns the number of rows that it changed.
func (q Querier) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	return q.run(ctx, statement, args, nil)
}

// Query returns all the rows that a query gives, with each value as text. NULL is "".
func (q Querier) Query(ctx context.Context, query string, args ...any) (rows [][]string, err error) {
	_, err = q.run(ctx, query, args, func(row []byte) { rows = append(rows, texts(row)) })
	return rows, err
}

func (q Querier) run(ctx context.Context, statement string, args []any, row func([]byte)) (int64, error) {
	var cells []byte
	for i, arg := range args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return 0, fmt.Errorf("sqlite: parameter %d: %w", i+1, err)
		}
		cells = sqliteconn.AppendCell(cells, value)
	}
	if want := sqliteconn.Parameters(statement); want != len(args) {
		return 0, fmt.Errorf("sqlite: the statement has %d parameters written with ?, and was given %d", want, len(args))
	}
	q.session.dataVersion = "" // what was checked may now change
	defer q.session.conn.Watch(ctx)()
	return q.session.run(ctx, statement, cells, row)
}
