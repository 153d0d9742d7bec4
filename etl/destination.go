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
