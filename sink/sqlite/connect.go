package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

var errClosed = errors.New("sqlite: the database is closed")

// A connector is a way into one database.
type connector interface {
	// connect returns a session. For a dry run it makes no file.
	connect(ctx context.Context, dry bool) (*session, error)
	// locate returns the path beside which the locks of jobs are kept.
	locate(ctx context.Context) (string, error)
}

// files opens a file with the built-in SQLite, and keeps some connections for later loads.
type files struct {
	path     string
	unshared bool
	maxIdle  int

	mu     sync.Mutex
	idle   []*session
	closed bool
}

func newFiles(path string, options []Option) *files {
	f := &files{path: path}
	for _, option := range options {
		option(f)
	}
	return f
}

func (f *files) check() error {
	if f.path == "" || f.path == ":memory:" {
		return fmt.Errorf("sqlite: %q is not the path of a file; sink.Memory keeps rows in memory", f.path)
	}
	if _, err := os.Stat(filepath.Dir(f.path)); err != nil {
		return fmt.Errorf("sqlite: the folder for %s must be there: %w", filepath.Base(f.path), err)
	}
	if f.unshared {
		return nil
	}
	return checkDrivers(sql.Drivers())
}

// locate returns an absolute path, which SQLite does not read as a URI.
func (f *files) locate(context.Context) (string, error) {
	if err := f.check(); err != nil {
		return "", err
	}
	return filepath.Abs(f.path)
}

func (f *files) connect(ctx context.Context, dry bool) (*session, error) {
	if s, err := f.takeIdle(); s != nil || err != nil {
		return s, err
	}
	path, err := f.locate(ctx)
	if err != nil {
		return nil, err
	}
	release := f.release
	if _, err := os.Stat(path); dry && errors.Is(err, fs.ErrNotExist) {
		path = ""
		release = func(s *session) error { return s.conn.Close() }
	}
	conn, err := sqliteconn.Open(path)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, classified(err))
	}
	s := newSession(conn, release)
	s.native = conn
	if err := configure(ctx, s); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), conn.Close())
	}
	return s, nil
}

func configure(ctx context.Context, s *session) error {
	pages, err := jobstore.Text(ctx, s, "PRAGMA page_count")
	if err == nil && pages == "0" {
		err = s.execAll(ctx, "PRAGMA journal_mode = WAL")
	}
	if err != nil {
		return err
	}
	// The log of a large load is given back once it has been copied into the file.
	return s.execAll(ctx, "PRAGMA foreign_keys = ON", "PRAGMA synchronous = FULL", "PRAGMA journal_size_limit = 16777216")
}

func (f *files) takeIdle() (*session, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, errClosed
	}
	last := len(f.idle) - 1
	if last < 0 {
		return nil, nil
	}
	s := f.idle[last]
	f.idle = f.idle[:last]
	return s, nil
}

func (f *files) release(s *session) error {
	f.mu.Lock()
	keep := !f.closed && len(f.idle) < f.maxIdle && !s.conn.InTransaction()
	if keep {
		f.idle = append(f.idle, s)
	}
	f.mu.Unlock()
	if keep {
		return nil
	}
	return s.conn.Close()
}

func (f *files) close() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.idle {
		err = errors.Join(err, s.conn.Close())
	}
	f.idle = nil
	f.closed = true
	return err
}

// A host borrows the connections of the program's own pool.
type host struct{ db *sql.DB }

// connect turns foreign keys on for as long as it has the connection.
func (h host) connect(ctx context.Context, _ bool) (*session, error) {
	conn, err := sqliteconn.Borrow(ctx, h.db)
	if err != nil {
		return nil, classified(err)
	}
	var enforced string
	s := newSession(conn, func(s *session) error {
		return errors.Join(s.setPragma("foreign_keys", enforced), conn.Close())
	})
	if enforced, err = jobstore.Text(ctx, s, "PRAGMA foreign_keys"); err == nil {
		err = s.setPragma("foreign_keys", "1")
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return s, nil
}

func (h host) locate(ctx context.Context) (path string, err error) {
	err = h.db.QueryRowContext(ctx, "SELECT file FROM pragma_database_list WHERE name = 'main'").Scan(&path)
	if path == "" {
		// A database in memory is this process's alone.
		path = filepath.Join(os.TempDir(), fmt.Sprintf("flatfeed-%d-%p", os.Getpid(), h.db))
	}
	return path, err
}
