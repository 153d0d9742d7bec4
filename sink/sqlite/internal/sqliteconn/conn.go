// Package sqliteconn has the two ways to talk to SQLite: the built-in copy of it, and a driver of the host's.
package sqliteconn

import (
	"context"
	"errors"
	"time"

	lib "modernc.org/sqlite/lib"
)

// An Error is what SQLite said, with its extended result code.
type Error struct {
	Code    int32
	Message string
}

func (e *Error) Error() string { return "sqlite: " + e.Message }

// A Buffer is one of the places that [Conn.Pin] copies to.
type Buffer uint8

// The buffers.
const (
	Rows Buffer = iota
	Args
	buffers
)

// maxStatements is how many prepared statements a connection keeps between loads.
const maxStatements = 200

// A Conn is a connection, for one goroutine at a time.
type Conn interface {
	// Prepare returns the same statement for the same text, which is one statement.
	Prepare(sql string) (Stmt, error)
	// Trim closes every statement, if there are many.
	Trim()
	// Pin returns b as statements can be bound to it. That lasts until the next call for the same buffer.
	Pin(buffer Buffer, b []byte) ([]byte, error)
	// InTransaction reports whether a transaction is open. Some errors end one.
	InTransaction() bool
	// Changes returns the number of rows that the last statement wrote, without those of its triggers.
	Changes() int64
	// Watch ends whatever statement is running when ctx ends, until stop is called.
	// If that statement writes, SQLite rolls the whole transaction back.
	Watch(ctx context.Context) (stop func())
	Close() error
}

// A Stmt is a prepared statement. It lasts until it is closed, or its connection is trimmed.
type Stmt interface {
	// Bind gives cells to the parameters, counted from 1, starting at first. The cells
	// must lie in what [Conn.Pin] returned. Those that have no parameter are ignored.
	Bind(first int, cells []byte)
	// Run runs a statement to its end, or to its first row.
	Run() error
	// Step runs a query up to its next row. Once there is none, it is ready to run again.
	Step() (row bool, err error)
	// AppendRow appends the cells of the current row.
	AppendRow(b []byte) []byte
	// Reset abandons the rows that are left.
	Reset()
	Close()
}

// WhileBusy tries again for as long as another connection's lock is in the way.
// SQLite's own busy handler cannot be cancelled.
func WhileBusy(ctx context.Context, try func() error) error {
	const longest = 20 * time.Millisecond
	for wait := 200 * time.Microsecond; ; wait = min(2*wait, longest) {
		err := try()
		if e, ok := errors.AsType[*Error](err); !ok || e.Code&0xff != lib.SQLITE_BUSY {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(wait):
		}
	}
}
