package etl

import (
	"context"
	"errors"
)

// A Destination is where a job writes: one database, with its tables, the job's
// lock, and usually the ledger and the history.
type Destination interface {
	// Open connects for one job. Unless access is [Shared], it waits for the job's
	// lock, which a killed process does not leave behind.
	Open(ctx context.Context, job string, access Access) (Conn, error)
}

// An Access says how a [Destination] is opened.
type Access uint8

const (
	// Exclusive holds the job's lock until Close, so that a job has one execution at a time.
	Exclusive Access = iota
	// DryRun is [Exclusive], and Close undoes all that was done. Until then, each
	// load sees those that committed before it.
	DryRun
	// Shared takes no lock. It is for pushed rows, and for reading the history.
	Shared
	// NoWait is [Exclusive], but Open returns [ErrBusy] rather than wait for the lock.
	NoWait
)

// ErrBusy is the error of a job whose lock another execution holds.
var ErrBusy = errors.New("another execution of the job is running")

// A Conn is an open [Destination]. It is used by one goroutine, for one load at a time.
type Conn interface {
	// Table returns the sink for the table of this name.
	Table(name string) Sink
	// Close releases the lock.
	Close() error
}

// A ScopeOpener is a [Destination] whose job lock goes by scope, so that tenants do not wait for each other.
type ScopeOpener interface {
	// OpenScope is Open with one lock for each scope of a job. The history and the state go by the job alone.
	OpenScope(ctx context.Context, job, scope string, access Access) (Conn, error)
}

// A TableResolver is a [Conn] whose tables can be spelled in several ways, such as t and public.t.
type TableResolver interface {
	// TableID returns the same text for every spelling of one table, whether or not it exists yet.
	TableID(ctx context.Context, name string) (string, error)
}

// A Transactor is a [Conn] that can commit several loads as one.
type Transactor interface {
	// Atomically calls loads. If that returns nil, all that its loads committed lasts,
	// ledger entries too, and otherwise none of it. Each load sees those before it.
	Atomically(ctx context.Context, loads func() error) error
}
