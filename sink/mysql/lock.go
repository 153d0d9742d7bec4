package mysql

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// seats is how many scopes can load one table at a time.
const seats = 32

// A locker holds a connection's named locks, which the server releases when the connection ends.
//
// The server has no shared named lock. So a load of a whole table holds the table's gate, and waits
// until all its seats are free. A load of one scope passes the gate to take a seat, and holds that.
type locker struct {
	conn *connection
	job  string
	// held are the locks of loads, each as often as it was taken.
	held []string
}

// lockName returns a literal within the server's limit of 64 characters.
func lockName(parts ...string) string {
	return fmt.Sprintf("'flatfeed %.24x'", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func gate(table string) string { return lockName("table", table) }

func schemaLock(table string) string { return lockName("schema", table) }

// withSchemaLock runs statements that make, alter or drop a table. The server finishes such a statement
// although its connection is cut, and that may be a second one, which holds no other lock.
func withSchemaLock(ctx context.Context, conn *connection, id sqlsink.TableID, run func() error) error {
	l := locker{conn: conn}
	if err := l.lock(ctx, schemaLock(id.SQL())); err != nil {
		return err
	}
	return errors.Join(run(), l.release(0))
}

// lockJob does not wait.
func (l *locker) lockJob(ctx context.Context, job, scope string) (bool, error) {
	if l.conn.server.database == "" {
		return false, errNoDatabase
	}
	name := lockName("job", l.conn.server.database, job, scope)
	locked, err := l.conn.text(ctx, "SELECT GET_LOCK("+name+", 0)")
	if locked == "1" {
		l.job = name
	}
	return locked == "1", err
}

// lock waits a second at a time, so that the connection outlasts a context that ends.
func (l *locker) lock(ctx context.Context, name string) error {
	for {
		locked, err := l.conn.text(ctx, "SELECT GET_LOCK("+name+", 1)")
		if locked == "1" {
			l.held = append(l.held, name)
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// release lets go of all but the first locks of loads.
func (l *locker) release(keep int) error {
	names := l.held[keep:]
	l.held = l.held[:keep]
	return l.unlock(names...)
}

func (l *locker) unlock(names ...string) error {
	if len(names) == 0 {
		return nil
	}
	calls := sqlsink.Join(names, ", ", func(_ int, name string) string { return "RELEASE_LOCK(" + name + ")" })
	err := l.conn.exec(context.Background(), "DO "+calls)
	if err != nil {
		l.conn.discard()
	}
	return err
}

// takeTurn waits for the other loads of a table, whether or not it exists yet. With a scope, it does not wait for those of other scopes.
func (l *locker) takeTurn(ctx context.Context, table, scope string) error {
	scopeLock := lockName("scope", table, scope)
	if slices.Contains(l.held, gate(table)) || slices.Contains(l.held, scopeLock) {
		return nil
	}
	names := make([]string, seats)
	for i := range names {
		names[i] = lockName("seat", table, strconv.Itoa(i))
	}
	if scope == "" {
		return l.takeTable(ctx, table, append(names, schemaLock(table)))
	}
	if err := l.lock(ctx, scopeLock); err != nil {
		return err
	}
	if err := l.lock(ctx, gate(table)); err != nil {
		return err
	}
	l.held = l.held[:len(l.held)-1]
	return errors.Join(l.takeSeat(ctx, names), l.unlock(gate(table)))
}

// takeTable takes the gate, and waits until some other locks are free.
func (l *locker) takeTable(ctx context.Context, table string, others []string) error {
	if err := l.lock(ctx, gate(table)); err != nil {
		return err
	}
	held := len(l.held)
	free, err := l.conn.texts(ctx, "SELECT "+sqlsink.Join(others, ", ", func(_ int, name string) string { return "IS_FREE_LOCK(" + name + ")" }))
	for i := 0; err == nil && i < len(others); i++ {
		if free[0][i] != "1" {
			err = l.lock(ctx, others[i])
		}
	}
	return errors.Join(err, l.release(held))
}

func (l *locker) takeSeat(ctx context.Context, seats []string) error {
	// The last attempt waits, so that the loop is not a busy one.
	attempts := sqlsink.Join(seats, " ", func(i int, name string) string {
		return fmt.Sprintf("WHEN GET_LOCK(%s, %d) THEN %[1]s", name, (i+1)/len(seats))
	})
	for {
		taken, err := l.conn.text(ctx, "SELECT CASE "+attempts+" END")
		if taken != "" {
			l.held = append(l.held, literal(taken))
		}
		if taken != "" || err != nil {
			return err
		}
	}
}
