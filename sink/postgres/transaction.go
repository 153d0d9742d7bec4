package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

const (
	// Each statement must see what other writers have committed, whatever the database's default.
	begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
	// A table's statistics know nothing of the rows that this transaction has added, so
	// a plan that scans it, ours or a foreign key's, would take quadratic time.
	planSettings = "SELECT current_setting('enable_seqscan'), current_setting('jit'), set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"
	// An optimistic load stops waiting long before the server would look for a deadlock.
	giveWay = "SET LOCAL lock_timeout = '50ms'"
)

// A transaction is a whole one, or a savepoint in another.
type transaction struct {
	session *session
	// nested says that it is a savepoint, and saved that this has been set.
	nested, saved bool
	// restore undoes the settings that would outlast a savepoint.
	restore []call
	// deferred are the writes that go in the commit's round trip.
	deferred []call
	// shared is the table of a load that runs beside others, or nil.
	shared *knownTable
}

// ExecByCommit implements [jobstore.Deferrer].
func (s *session) ExecByCommit(ctx context.Context, query string, args ...string) error {
	if s.loading == nil {
		return s.run(ctx, textCall(query, args))
	}
	s.loading.deferred = append(s.loading.deferred, textCall(query, args))
	return nil
}

// begin starts a transaction, and makes further calls in the same round trip.
func (t *transaction) begin(ctx context.Context, calls ...call) error {
	s := t.session
	t.nested = s.inTransaction()
	opening := []call{{sql: "SAVEPOINT flatfeed_load", done: func(int64) { t.saved = true }}}
	if !t.nested {
		s.ownsTransaction = true
		// Each row is to be judged when it is written.
		opening = []call{{sql: begin}, {sql: "SET CONSTRAINTS ALL IMMEDIATE"}}
	}
	return s.run(ctx, append(opening, calls...)...)
}

// abandon rolls back after an error, and returns that.
func (t *transaction) abandon(ctx context.Context, err error) error {
	return errors.Join(err, t.Rollback(ctx))
}

func (s *session) Begin(ctx context.Context) (sqlsink.Transaction, error) {
	t := &transaction{session: s}
	if err := t.begin(ctx); err != nil {
		return nil, t.abandon(ctx, err)
	}
	return t, nil
}

func (s *session) BeginLoad(ctx context.Context, text string, turn sqlsink.Turn) (start sqlsink.Start, err error) {
	name, err := parseName(text)
	if err != nil {
		return start, err
	}
	t := &transaction{session: s}
	settings := call{sql: planSettings, reused: true, row: func(v [][]byte) {
		t.restore = []call{{sql: "SET LOCAL enable_seqscan = " + string(v[0])}, {sql: "SET LOCAL jit = " + string(v[1])}}
	}}
	var at place
	calls := []call{settings, name.lock(turn), name.locate(&at)}
	s.optimistic = false
	if turn.Optimistic {
		calls = append(calls, call{sql: giveWay, reused: true, done: func(int64) { s.optimistic = true }})
	}
	err = t.begin(ctx, calls...)
	if err == nil && turn.Deletes && at.oid != "" {
		err = s.run(ctx, at.lockReferrers(turn))
	}
	if err == nil {
		start.Table, err = s.table(ctx, at)
	}
	if err != nil {
		return start, t.abandon(ctx, err)
	}
	start.Transaction = t
	start.ID = at.id
	s.loading = t
	if found, ok := start.Table.(*table); ok && turn.Shared && !t.nested {
		t.shared = found.known
	}
	return start, nil
}

func (t *transaction) Commit(ctx context.Context) error {
	s := t.session
	s.loading = nil
	if s.conn.PgConn().TxStatus() == 'E' {
		return t.abandon(ctx, errors.New("postgres: the transaction had already failed"))
	}
	var err error
	if t.nested {
		err = s.run(ctx, slices.Concat(t.deferred, t.restore, []call{{sql: "RELEASE flatfeed_load"}})...)
	} else {
		err = s.lock.confirm(ctx, s)
	}
	switch {
	case err != nil:
		return t.abandon(ctx, err)
	case !t.nested:
		return t.settle(ctx, s.run(ctx, append(t.deferred, call{sql: "COMMIT"})...))
	case s.begun != nil:
		return t.settle(ctx, classified(s.begun.Commit(ctx)))
	}
	return nil
}

// settle returns the error of a commit, which may not tell whether that took place.
func (t *transaction) settle(ctx context.Context, err error) error {
	s := t.session
	if err != nil && !t.nested && !s.conn.IsClosed() && s.inTransaction() { // it was never sent, or a write before it failed
		return t.abandon(ctx, err)
	}
	// A backend that is told to end says so whether or not it has committed.
	if e, refused := errors.AsType[*pgconn.PgError](err); err == nil || (refused && e.SeverityUnlocalized == "ERROR") {
		return err
	}
	return fmt.Errorf("%w: %w", etl.ErrCommitUnknown, err)
}

func (t *transaction) Rollback(ctx context.Context) error {
	t.session.loading = nil
	switch {
	case !t.nested:
		return t.session.undo(ctx, "ROLLBACK")
	case t.saved:
		return t.session.undo(ctx, "ROLLBACK TO flatfeed_load; RELEASE flatfeed_load")
	}
	return nil
}
