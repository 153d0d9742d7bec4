package sqlite

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/filelock"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
)

// File returns the destination in the SQLite file at a path. The file is open
// only while a job uses it, so there is nothing to close. It is made as by [Open]
// when first used, but not by a dry run.
func File(path string) etl.Destination { return file(path) }

type file string

// LocalFile tells a job which file is the database, without making it.
func (f file) LocalFile() string { return string(f) }

func (f file) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	path, err := absolute(string(f))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return nil, fmt.Errorf("sqlite: the folder for %s must be there: %w", filepath.Base(path), err)
	}
	return open(ctx, path, job, access, unpooled{path, access})
}

// unpooled makes a session when it is asked for one.
type unpooled struct {
	path   string
	access etl.Access
}

func (u unpooled) acquire(ctx context.Context) (*session, error) {
	if _, err := os.Stat(u.path); u.access == etl.DryRun && errors.Is(err, fs.ErrNotExist) {
		return connect(ctx, "")
	}
	return connect(ctx, u.path)
}

func (unpooled) release(s *session) error { return s.Close() }

// A conn is a job's connection. Its books make it an [etl.History] and an [etl.StateKeeper].
type conn struct {
	jobstore.Books
	session *session
	lender  sessions
	unlock  func() error
}

func open(ctx context.Context, path, job string, access etl.Access, lender sessions) (_ etl.Conn, err error) {
	c := &conn{lender: lender, unlock: func() error { return nil }}
	if access != etl.Shared {
		if c.unlock, err = filelock.ForJob(ctx, lockPath(path, job), access); err != nil {
			return nil, fmt.Errorf("waiting for the job's lock: %w", err)
		}
	}
	if c.session, err = lender.acquire(ctx); err != nil {
		return nil, errors.Join(err, c.unlock())
	}
	c.Books = c.session.books(job)
	if err := c.prepare(ctx, access); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// lockPath is the same for every link to a file, and safe for any name of a job.
func lockPath(path, job string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return fmt.Sprintf("%s-%.8x.lock", path, sha256.Sum256([]byte(job)))
}

func (c *conn) prepare(ctx context.Context, access etl.Access) error {
	s := c.session
	if access == etl.DryRun {
		if err := s.begin(ctx); err != nil {
			return err
		}
		s.dry = true
	}
	if ready, err := c.Ready(ctx); ready || err != nil {
		return err
	}
	if err := s.begin(ctx); err != nil {
		return err
	}
	if err := c.Create(ctx); err != nil {
		return err
	}
	return s.commit(ctx)
}

func (c *conn) Table(name string) etl.Sink { return &table{name: name, sessions: c, ledger: true} }

func (c *conn) ReadLedger(ctx context.Context, table string, keys []string) (map[string]string, error) {
	return c.Books.ReadLedger(ctx, jobstore.Table{Name: table}, keys)
}

func (c *conn) Close() error {
	s := c.session
	if s == nil {
		return nil
	}
	c.session = nil
	c.DB = nil
	s.dry = false
	return errors.Join(s.rollback(context.Background()), c.lender.release(s), c.unlock())
}

func (c *conn) acquire(context.Context) (*session, error) {
	if c.session == nil {
		return nil, errClosed
	}
	return c.session, nil
}

func (*conn) release(*session) error { return nil }
