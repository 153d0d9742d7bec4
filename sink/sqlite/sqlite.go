// Package sqlite loads rows into a SQLite file, with no cgo and no server.
//
// [Open] gives the tables of a file as sinks, and is a job's destination too.
// [File] is the destination for a job that is to touch nothing until it runs.
//
// A table that is there needs no declaration, and is never altered. Lengths,
// precision and foreign keys are enforced although SQLite by itself would not,
// and a value that a column's affinity would change is rejected.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
)

// maxIdle is how many connections a [DB] keeps for later loads.
const maxIdle = 2

var errClosed = errors.New("sqlite: the database is closed")

// A DB is an open SQLite file. It is safe for concurrent use: its loads take turns,
// with each other and with other processes.
type DB struct {
	path string

	mu     sync.Mutex
	idle   []*session
	closed bool
}

// Open opens the file at a path. If there is none it makes one, in WAL mode so
// that loads never block readers. It makes no folder.
func Open(path string) (*DB, error) {
	path, err := absolute(path)
	if err != nil {
		return nil, err
	}
	s, err := connect(context.Background(), path)
	if err != nil {
		return nil, err
	}
	return &DB{path: path, idle: []*session{s}}, nil
}

// absolute also keeps SQLite from reading a path as a URI.
func absolute(path string) (string, error) {
	if path == "" || path == ":memory:" {
		return "", fmt.Errorf("sqlite: %q is not the path of a file; sink.Memory keeps rows in memory", path)
	}
	return filepath.Abs(path)
}

// Table returns the sink for the table of this name, which a load makes if it is
// not there. The name is taken whole: a dot or a quote is part of it.
func (db *DB) Table(name string) etl.Sink { return &table{name: name, sessions: db} }

// Open implements [etl.Destination].
func (db *DB) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	return open(ctx, db.path, job, access, db)
}

// Close closes the file. A load that is running finishes first, on its own connection.
func (db *DB) Close() (err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, s := range db.idle {
		err = errors.Join(err, s.Close())
	}
	db.idle = nil
	db.closed = true
	return err
}

func (db *DB) acquire(ctx context.Context) (*session, error) {
	db.mu.Lock()
	var s *session
	if last := len(db.idle) - 1; last >= 0 {
		s = db.idle[last]
		db.idle = db.idle[:last]
	}
	closed := db.closed
	db.mu.Unlock()
	switch {
	case closed:
		return nil, errClosed
	case s != nil:
		return s, nil
	}
	return connect(ctx, db.path)
}

func (db *DB) release(s *session) error {
	db.mu.Lock()
	keep := !db.closed && len(db.idle) < maxIdle && !s.InTransaction()
	if keep {
		db.idle = append(db.idle, s)
	}
	db.mu.Unlock()
	if keep {
		return nil
	}
	return s.Close()
}
