package sqlite

import (
	"context"
	"errors"
	"fmt"

	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

var errDryRunLost = errors.New("sqlite: an earlier fault rolled the whole dry run back")

// A session is a connection, with what it knows of the tables.
type session struct {
	*sqliteconn.Conn
	// dry says that all is done inside one transaction, which is never committed.
	dry bool
	// schemas are good for as long as the file's schema has this version.
	schemas map[string]*schema
	version string
}

// sessions lends a session for one call, or one load.
type sessions interface {
	acquire(ctx context.Context) (*session, error)
	release(s *session) error
}

func connect(ctx context.Context, path string) (*session, error) {
	conn, err := sqliteconn.Open(path)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	s := &session{Conn: conn, schemas: make(map[string]*schema)}
	pages, err := sqltable.Text(ctx, s, "PRAGMA page_count")
	if err == nil && pages == "0" {
		err = s.run(ctx, "PRAGMA journal_mode = WAL")
	}
	if err == nil {
		// The log of a large load is given back once it has been copied into the file.
		err = s.run(ctx, "PRAGMA foreign_keys = ON", "PRAGMA synchronous = FULL", "PRAGMA journal_size_limit = 16777216")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), conn.Close())
	}
	return s, nil
}

// Exec never writes outside a dry run's transaction.
func (s *session) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	if s.dry && !s.InTransaction() {
		return 0, errDryRunLost
	}
	return s.Conn.Exec(ctx, query, args...)
}

func (s *session) run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) books(job string) jobstore.Books {
	return jobstore.Books{DB: s, Dialect: jobstore.SQLite, Job: job}
}

// begin waits for the file's write lock.
func (s *session) begin(ctx context.Context) error {
	if s.dry {
		return s.run(ctx, "SAVEPOINT flatfeed_load")
	}
	return s.run(ctx, "BEGIN IMMEDIATE")
}

func (s *session) commit(ctx context.Context) error {
	statement := "COMMIT"
	if s.dry {
		statement = "RELEASE flatfeed_load"
	}
	err := s.run(ctx, statement)
	if err != nil {
		err = errors.Join(err, s.rollback(ctx))
	}
	return err
}

func (s *session) rollback(ctx context.Context) error {
	// Another change of the schema may get the version that an undone one had.
	clear(s.schemas)
	switch {
	case !s.InTransaction():
		return nil
	case s.dry:
		return s.run(ctx, "ROLLBACK TO flatfeed_load", "RELEASE flatfeed_load")
	}
	return s.run(ctx, "ROLLBACK")
}

// rows returns all that a query gives.
func (s *session) rows(ctx context.Context, width int, query string, args ...any) (all [][]string, err error) {
	err = s.Query(ctx, query, args, func(scan func(...any) error) error {
		row := make([]string, width)
		targets := make([]any, width)
		for i := range row {
			targets[i] = &row[i]
		}
		all = append(all, row)
		return scan(targets...)
	})
	return all, err
}
