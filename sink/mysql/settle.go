package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// tidyTimeout bounds the wait for a broken connection's locks, which the server holds until it has rolled back.
const tidyTimeout = time.Minute

// settleChanges finishes or undoes what a transaction that has ended did to the schema.
// Its errors do not change what became of the rows, and what it leaves the next load settles.
func (s *session) settleChanges() {
	ctx := context.Background()
	if len(s.temporaries) > 0 {
		_ = s.conn.exec(ctx, "DROP TEMPORARY TABLE IF EXISTS "+strings.Join(s.temporaries, ", "))
	}
	for _, c := range slices.Backward(s.changes) {
		if c.standIn == "" && settle(ctx, s.conn, c.id, !c.isUndone) != nil && s.conn.exec(ctx, "DO 0") != nil {
			s.conn.discard()
			s.dialect.tidy(c.id)
		}
	}
	for id, counter := range s.counters {
		_ = s.resetCounter(ctx, id, counter)
	}
	s.temporaries = nil
	s.changes = nil
	s.counters = nil
	s.used = nil
}

// tidy settles a table on a new connection, if there is one to be had.
func (d *dialect) tidy(id sqlsink.TableID) {
	ctx, cancel := context.WithTimeout(context.Background(), tidyTimeout)
	defer cancel()
	if s, err := d.connect(ctx); err == nil {
		_ = errors.Join(s.tidy(ctx, id), s.Close())
	}
}

// tidy waits for the load that has changed a table, and settles what that has left.
func (s *session) tidy(ctx context.Context, id sqlsink.TableID) error {
	held := len(s.locks.held)
	if err := s.locks.lock(ctx, gate(id.SQL())); err != nil {
		return err
	}
	// A table that stays unfinished can be loaded all the same.
	_ = s.aside(ctx, func(conn *connection) error { return settle(ctx, conn, id, false) })
	return s.locks.release(held)
}

// settle ends a table's unfinished change. Unless that is known to have committed, it drops
// the new table or columns, but never one that holds any value. The rest it finishes.
func settle(ctx context.Context, conn *connection, id sqlsink.TableID, committed bool) error {
	return withSchemaLock(ctx, conn, id, func() error { return settleLocked(ctx, conn, id, committed) })
}

func settleLocked(ctx context.Context, conn *connection, id sqlsink.TableID, committed bool) error {
	found, err := readEntry(ctx, conn, id)
	if found == nil || found.unfinished == "" {
		return err
	}
	isUnused := func(condition string) bool {
		if committed || err != nil {
			return false
		}
		var used string
		used, err = conn.text(ctx, "SELECT 1 FROM "+id.SQL()+" WHERE "+condition+" LIMIT 1 LOCK IN SHARE MODE")
		return used == "" && err == nil
	}
	attributes, err := readAttributes(ctx, conn, id, nil)
	isNew := found.unfinished == found.token
	if isNew && isUnused("true") {
		return alter(ctx, conn, "DROP TABLE "+id.SQL(), "1")
	}
	var steps []string
	var kept []*attribute
	for _, a := range attributes {
		name := sqlsink.Quote(a.name)
		if !isNew && strings.HasPrefix(a.comment, "flatfeed "+found.unfinished) && isUnused(name+" IS NOT NULL") {
			steps = append(steps, "DROP COLUMN "+name)
		} else {
			kept = append(kept, a)
		}
	}
	if err != nil {
		return err
	}
	for _, key := range pendingKeys(id, found, kept) {
		steps = append(steps, "ADD "+key.definition())
	}
	steps = append(steps, "COMMENT = "+literal(found.commentWith("")))
	// The loads have checked the references. To check them again, the server would copy the table.
	return alter(ctx, conn, "ALTER TABLE "+id.SQL()+" "+strings.Join(steps, ", "), "0")
}

// alter changes a table, but does not wait long for it: all its other users would queue up behind.
func alter(ctx context.Context, conn *connection, statement, checksKeys string) error {
	err := conn.exec(ctx, "SET @flatfeed = @@lock_wait_timeout, lock_wait_timeout = 3, foreign_key_checks = "+checksKeys)
	if err == nil {
		err = define(ctx, conn, statement)
	}
	return errors.Join(err, conn.exec(context.WithoutCancel(ctx), "SET lock_wait_timeout = @flatfeed, foreign_key_checks = 1"))
}
