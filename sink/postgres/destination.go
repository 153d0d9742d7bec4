package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
)

const (
	// jobLock is the key of a job's advisory lock. Jobs of one name in different schemas are different jobs.
	jobLock = `hashtextextended('flatfeed job ' || coalesce(current_schema(), '') || '.' || $1::text, 0)`
	// booksTrusted is how long pushed rows go by an earlier look at the flatfeed_* tables.
	booksTrusted = 250 * time.Millisecond
)

type destination struct {
	// own is the pool of a [URL].
	own     *idlePool
	acquire func(context.Context) (*session, error)
	schemas sync.Map
	readyAt atomic.Pointer[time.Time]
}

// Close lets go of a URL's connections at once, unless they are in use.
func (d *destination) Close() error {
	if d.own != nil {
		d.own.expire()
	}
	return nil
}

// A conn is a job's connection. Its books make it an [etl.History] and an [etl.StateKeeper].
type conn struct {
	jobstore.Books
	session *session
	schemas *sync.Map
	pushes  bool
	// lock is the key of the lock that is held, or "".
	lock string
}

func (d *destination) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	c := &conn{schemas: &d.schemas, pushes: access == etl.Shared}
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 250*time.Millisecond) {
		s, err := d.acquire(ctx)
		if err != nil {
			return nil, err
		}
		c.session = s
		c.Books = s.books(job)
		if access == etl.Shared {
			break
		}
		// One that waited in the server would keep a connection from the holder's pool, and a snapshot from vacuum.
		c.lock, err = sqltable.Text(context.WithoutCancel(ctx), s, `SELECT k::text FROM `+jobLock+` k WHERE pg_try_advisory_lock(k)`, job)
		if err == nil && c.lock != "" {
			break
		}
		s.release()
		if err != nil {
			return nil, fmt.Errorf("postgres: taking the job's lock: %w", err)
		}
		if access == etl.NoWait {
			return nil, etl.ErrBusy
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the job's lock: %w", ctx.Err())
		case <-time.After(wait):
		}
	}
	if at := d.readyAt.Load(); access == etl.Shared && at != nil && time.Since(*at) < booksTrusted {
		return c, nil
	}
	if err := c.prepare(ctx, access); err != nil {
		return nil, errors.Join(fmt.Errorf("postgres: %w", err), c.Close())
	}
	if access != etl.DryRun {
		d.readyAt.Store(new(time.Now()))
	}
	return c, nil
}

func (c *conn) prepare(ctx context.Context, access etl.Access) error {
	s := c.session
	if s.dry = access == etl.DryRun; s.dry {
		if _, err := s.Exec(ctx, begin+"; SET CONSTRAINTS ALL IMMEDIATE"); err != nil {
			return err
		}
	}
	if ready, err := c.Ready(ctx); ready || err != nil {
		return err
	}
	if s.dry {
		return c.Create(ctx)
	}
	_, err := s.Exec(ctx, begin)
	if err == nil {
		err = c.Create(ctx)
	}
	if err == nil {
		_, err = s.Exec(ctx, "COMMIT")
	}
	return err
}

func (c *conn) Table(name string) etl.Sink {
	return &table{name: name, schemas: c.schemas, ledger: true, pushes: c.pushes, acquire: func(context.Context) (*session, error) {
		if c.session == nil {
			return nil, errors.New("postgres: the connection is closed")
		}
		lent := *c.session
		lent.release = func() {}
		return &lent, nil
	}}
}

func (c *conn) ReadLedger(ctx context.Context, table string, keys []string) (map[string]string, error) {
	name, err := parseName(table)
	if err != nil {
		return nil, err
	}
	var at place
	if _, err := c.session.send(ctx, []call{name.locate(&at)}); err != nil {
		return nil, err
	}
	return c.Books.ReadLedger(ctx, at.Table, keys)
}

func (c *conn) Close() (err error) {
	s := c.session
	if s == nil {
		return nil
	}
	var statements []string
	if s.inTransaction() {
		statements = append(statements, "ROLLBACK")
	}
	if c.lock != "" {
		statements = append(statements, "SELECT pg_advisory_unlock('"+c.lock+"'::bigint)")
	}
	if len(statements) > 0 {
		err = s.undo(context.Background(), strings.Join(statements, "; "))
	}
	s.release()
	c.session = nil
	c.DB = nil
	return err
}
