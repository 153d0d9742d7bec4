package sqlsink

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
)

// readyFor is how long pushed rows go by an earlier look at the flatfeed_* tables.
const readyFor = 250 * time.Millisecond

var errClosed = errors.New("the connection is closed")

// A Database is a job's destination, and gives its tables as sinks.
type Database struct {
	dialect Dialect
	readyAt atomic.Pointer[time.Time]
}

// NewDatabase returns the database that a dialect connects to.
func NewDatabase(dialect Dialect) *Database { return &Database{dialect: dialect} }

// capabilities are those of every database.
var capabilities = etl.Capabilities{Undo: true, Scope: true, Resolve: true, EmptyText: true}

// Capabilities implements [etl.Capable].
func (*Database) Capabilities() etl.Capabilities { return capabilities }

// Table returns the sink for a table, outside any job.
func (d *Database) Table(name string) etl.Sink {
	return &sink{name: name, syntax: d.dialect.Syntax(), connect: d.dialect.Connect, release: Session.Close}
}

// Open implements [etl.Destination].
func (d *Database) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	return d.OpenScope(ctx, job, "", access)
}

// OpenScope implements [etl.ScopeOpener].
func (d *Database) OpenScope(ctx context.Context, job, scope string, access etl.Access) (etl.Conn, error) {
	session, err := d.connect(ctx, job, scope, access)
	if err != nil {
		return nil, err
	}
	syntax := d.dialect.Syntax()
	c := &conn{Store: jobstore.Store{DB: session, Dialect: &syntax.Store, Job: job}, session: session, syntax: syntax, access: access}
	if at := d.readyAt.Load(); access == etl.Shared && at != nil && time.Since(*at) < readyFor {
		return c, nil
	}
	if err := c.prepare(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if access != etl.DryRun {
		d.readyAt.Store(new(time.Now()))
	}
	return c, nil
}

func (d *Database) connect(ctx context.Context, job, scope string, access etl.Access) (Session, error) {
	if access == etl.Shared {
		return d.dialect.Connect(ctx)
	}
	return d.dialect.ConnectJob(ctx, job, scope, access)
}

// A conn is a job's connection. Its store makes it an [etl.History] and an [etl.StateKeeper].
type conn struct {
	jobstore.Store
	session Session
	syntax  *Syntax
	access  etl.Access
	// removals are those that syncs have found, and that wait for the end of an atomic job.
	removals []*removal
	// origins are those of the table with the schema originsOf.
	origins   map[string]string
	originsOf *Schema
}

// prepare makes the flatfeed_* tables if need be. A dry run's transaction starts here, and closing the session ends it.
func (c *conn) prepare(ctx context.Context) error {
	if c.access == etl.DryRun {
		if _, err := c.session.Begin(ctx); err != nil {
			return err
		}
	}
	if ready, err := c.Ready(ctx); ready || err != nil {
		return err
	}
	return c.Atomically(ctx, func() error { return c.Create(ctx) })
}

// Atomically implements [etl.Transactor].
func (c *conn) Atomically(ctx context.Context, loads func() error) error {
	transaction, err := c.session.Begin(ctx)
	if err != nil {
		return err
	}
	defer func() {
		for len(c.removals) > 0 {
			c.removals[0].close()
		}
	}()
	if err := loads(); err != nil {
		return errors.Join(err, transaction.Rollback(context.WithoutCancel(ctx)))
	}
	return transaction.Commit(ctx)
}

// WritesWithinLoad says that what is stored in the history and the state while a load is open commits with that load.
func (*conn) WritesWithinLoad() {}

func (c *conn) Table(name string) etl.Sink {
	return &sink{name: name, syntax: c.syntax, connect: c.lend, release: func(Session) error { return nil }, job: c}
}

func (c *conn) lend(context.Context) (Session, error) {
	if c.session == nil {
		return nil, errClosed
	}
	return c.session, nil
}

// TableID implements [etl.TableResolver].
func (c *conn) TableID(ctx context.Context, name string) (string, error) {
	id, err := c.session.Resolve(ctx, name)
	return c.Dialect.LedgerName(id), err
}

// ReadLedger implements [etl.Ledger].
func (c *conn) ReadLedger(ctx context.Context, table string, keys []string) (map[string]string, error) {
	id, err := c.session.Resolve(ctx, table)
	if err != nil {
		return nil, err
	}
	return c.Read(ctx, id, keys)
}

// ScanLedger implements [etl.LedgerPruner].
func (c *conn) ScanLedger(ctx context.Context, table, prefix, after string, limit int) ([]etl.LedgerEntry, error) {
	id, err := c.session.Resolve(ctx, table)
	if err != nil {
		return nil, err
	}
	return c.Scan(ctx, id, prefix, after, limit)
}

// RemoveLedger implements [etl.LedgerPruner].
func (c *conn) RemoveLedger(ctx context.Context, table string, keys []string) error {
	id, err := c.session.Resolve(ctx, table)
	if err != nil {
		return err
	}
	return c.Remove(ctx, id, keys)
}

func (c *conn) Close() error {
	session := c.session
	if session == nil {
		return nil
	}
	c.session = nil
	c.DB = nil
	return session.Close()
}
