package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// startTransaction asks for READ COMMITTED, which sees what was committed while a lock was waited for, and locks no gaps.
var startTransaction = []string{"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "START TRANSACTION"}

// A session is a connection with its transactions, and all that must be done when the outermost ends.
type session struct {
	dialect *dialect
	conn    *connection
	locks   locker

	// depth counts the open transactions of ours.
	depth int
	// isFresh says that there is just one, and that it could be committed now and begun again.
	isFresh bool
	dry     bool
	// needsUTC says that the load reads or writes a TIMESTAMP.
	needsUTC bool
	// used are the tables that the transaction has loaded, or looked rows up in.
	used []sqlsink.TableID
	// buffer is the memory of the last statement of many rows.
	buffer []byte

	changes     []*change
	temporaries []string
	// keyTable is the temporary table of a removal's keys, if there has been one.
	keyTable string
	// counters has the AUTO_INCREMENT of each table as a dry run found it.
	counters map[sqlsink.TableID]string
	// tidied are the tables for which [session.tidy] has been tried.
	tidied []sqlsink.TableID
}

// isBorrowed reports whether the session is inside the caller's transaction.
func (s *session) isBorrowed() bool { return s.conn.pooled == nil }

// use is told of each column that a load reads or writes.
func (s *session) use(id sqlsink.TableID, a *attribute) {
	s.needsUTC = s.needsUTC || a.base == "timestamp"
	if !slices.Contains(s.used, id) {
		s.used = append(s.used, id)
	}
}

// A transaction is the server's, or a savepoint in that.
type transaction struct {
	session *session
	// savepoint is "" for the server's transaction.
	savepoint string
	// changes, locks and wasDry are the session's as the transaction found them.
	changes, locks int
	wasDry         bool
}

func (s *session) Begin(ctx context.Context) (sqlsink.Transaction, error) {
	return s.begin(ctx, len(s.locks.held))
}

// begin starts a transaction that owns all but the first locks.
func (s *session) begin(ctx context.Context, locks int) (sqlsink.Transaction, error) {
	t := &transaction{session: s, changes: len(s.changes), locks: locks, wasDry: s.dry}
	statements := startTransaction
	if s.depth > 0 || s.isBorrowed() {
		t.savepoint = "flatfeed_" + strconv.Itoa(s.depth)
		statements = []string{"SAVEPOINT " + t.savepoint}
	}
	if err := s.conn.exec(context.WithoutCancel(ctx), statements...); err != nil {
		return nil, err
	}
	s.depth++
	s.isFresh = t.savepoint == "" && !s.dry
	return t, nil
}

func (s *session) BeginLoad(ctx context.Context, name string, turn sqlsink.Turn) (start sqlsink.Start, err error) {
	held := len(s.locks.held)
	if start.ID, err = s.Resolve(ctx, name); err != nil {
		return start, err
	}
	found, err := s.takeTurn(ctx, start.ID, turn)
	if err == nil {
		start.Transaction, err = s.begin(ctx, held)
	}
	if err != nil {
		return start, errors.Join(err, s.locks.release(held))
	}
	if found != nil {
		start.Table = found
	}
	s.dry = s.dry || turn.Dry
	return start, nil
}

// takeTurn waits for a load's turn, and returns its table as it then is, or nil.
func (s *session) takeTurn(ctx context.Context, id sqlsink.TableID, turn sqlsink.Turn) (*table, error) {
	s.needsUTC = false
	if err := s.locks.takeTurn(ctx, id.SQL(), turn.Scope); err != nil {
		return nil, err
	}
	t, err := s.describe(ctx, id)
	if t == nil {
		return nil, err
	}
	if t.entry.engine != "InnoDB" {
		return nil, fmt.Errorf("%w: %s is %s, and only an InnoDB table can undo a load that fails", etl.ErrInvalid, id.SQL(), t.entry.kind())
	}
	if !turn.Deletes {
		return t, nil
	}
	if err := t.readReferrers(ctx); err != nil {
		return nil, err
	}
	// Their loads lock parents in their own order, and would deadlock with this one.
	for _, link := range t.schema.Referrers {
		if err := s.locks.takeTurn(ctx, link.Child, turn.Scope); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *transaction) Commit(ctx context.Context) error {
	s := t.session
	statement := "COMMIT"
	if t.savepoint != "" {
		statement = "RELEASE SAVEPOINT " + t.savepoint
	}
	err := errors.Join(ctx.Err(), s.conn.lost)
	if err == nil && t.savepoint == "" {
		err = s.checkPendingKeys(ctx)
	}
	if err != nil {
		return errors.Join(err, t.Rollback(ctx))
	}
	err = s.conn.exec(context.WithoutCancel(ctx), statement)
	if err == nil {
		t.end()
		return nil
	}
	// Only these say that the server has rolled back.
	isRefused := hasNumber(err, erLockTimeout) || string(serverError(err).SQLState[:2]) == "40"
	if t.savepoint == "" && !isRefused {
		err = fmt.Errorf("%w: %w", etl.ErrCommitUnknown, err)
	}
	return errors.Join(err, t.Rollback(ctx))
}

func (t *transaction) Rollback(ctx context.Context) error {
	s := t.session
	ctx = context.WithoutCancel(ctx)
	for _, change := range s.changes[min(t.changes, len(s.changes)):] {
		change.isUndone = true
	}
	defer t.end()
	if t.savepoint == "" {
		s.conn.lost = nil
		if s.conn.exec(ctx, "ROLLBACK") != nil {
			s.conn.discard()
		}
		return nil
	}
	if err := s.conn.exec(ctx, "ROLLBACK TO "+t.savepoint); err != nil {
		s.conn.lost = sqlsink.Temporary(errors.New("mysql: the server has rolled back the whole transaction, as it does after a deadlock or a lost connection"))
		return s.conn.lost
	}
	if len(s.changes) > t.changes {
		return nil // the table stays locked until it is settled
	}
	return s.locks.release(t.locks)
}

// end does what is left once the transaction is over.
func (t *transaction) end() {
	s := t.session
	s.dry = t.wasDry
	s.depth--
	if s.depth > 0 {
		return
	}
	s.isFresh = false
	s.conn.lost = nil
	s.settleChanges()
	_ = s.locks.release(0) // a connection that cannot is closed
}

func (s *session) Close() error {
	if s.depth > 0 {
		s.depth = 1
		_ = (&transaction{session: s}).Rollback(context.Background()) // that of the server's transaction cannot fail
	}
	if s.locks.job != "" {
		_ = s.locks.unlock(s.locks.job) // a connection that cannot is closed
	}
	return s.conn.close()
}

// aside gives statements that commit, as all changes of a schema do, a connection on which that does no harm.
func (s *session) aside(ctx context.Context, run func(*connection) error) error {
	switch {
	case s.isBorrowed():
		return fmt.Errorf("%w: making or altering a table would commit the *sql.Tx: do that first, or give the sink the *sql.DB", etl.ErrInvalid)
	case s.depth == 0:
		return run(s.conn)
	case s.isFresh:
		if err := s.conn.exec(ctx, "COMMIT"); err != nil {
			return err
		}
		return errors.Join(run(s.conn), s.conn.exec(context.WithoutCancel(ctx), startTransaction...))
	}
	limited, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	second, err := connect(limited, s.dialect.db)
	if err != nil {
		return fmt.Errorf("a second connection is needed, to change the schema beside the open transaction: %w", err)
	}
	return errors.Join(run(second), second.close())
}
